// Runs kernels as the front end gives them and again after the transforms, with every access that
// `matchBox` accepts replaced by what TMA would do. The results must be the same.

#include "Frontend/Frontend.h"
#include "Interpreter/Interpreter.h"
#include "Tile/Analysis/Access.h"
#include "Tile/Analysis/BoxAccess.h"
#include "Tile/Transforms/Passes.h"
#include "Tile/Transforms/Specialize.h"

#include "mlir/IR/Verifier.h"

#include <catch2/catch.hpp>

using namespace mlir;
using namespace tritonc;
using namespace tritonc::tile;

namespace {

struct alignas(64) Arrays {
  static constexpr size_t kSize = 1 << 14;
  /// Kernels get a pointer to this element, so that negative offsets are valid too.
  static constexpr size_t kOrigin = 1 << 12;
  std::array<std::array<float, kSize>, 3> data;
};

/// Builds the addresses and the mask of a box, with the host's part already evaluated.
class BoxBuilder {
public:
  BoxBuilder(const Access &access, const HostValues &values)
      : access(access), values(values), builder(access.op->getLoc(), access.op),
        wide(withElementType(access.pointer.getType(), builder.getI64Type())) {}

  void replace(const BoxAccess &box) {
    using P = arith::CmpIPredicate;
    REQUIRE(box.base.evaluate(values) % 16 == 0);
    Value address = constant(box.base);
    Value inside = compare(P::eq, address, address);
    SmallVector<Value> starts = box.materializeStarts(builder, builder.getLoc());
    for (auto [index, dim] : llvm::enumerate(box.dims)) {
      Value start = SplatOp::create(
          builder, wide, arith::ExtSIOp::create(builder, builder.getI64Type(), starts[index]));
      checkLimits(dim, start, index == 0);
      Value coordinate =
          dim.axis < 0 ? start : arith::AddIOp::create(builder, start, lanes(dim.axis));
      inside =
          arith::AndIOp::create(builder, inside, compare(P::ult, coordinate, constant(dim.extent)));
      address = arith::AddIOp::create(
          builder, address, arith::MulIOp::create(builder, coordinate, constant(dim.strideBytes)));
    }
    access.op->setOperand(0, PtrCastOp::create(builder, access.pointer.getType(), address));
    if (auto load = dyn_cast<LoadOp>(access.op))
      load.getMaskMutable().assign(inside);
    else
      cast<StoreOp>(access.op).getMaskMutable().assign(inside);
  }

private:
  Value constant(const HostExpr &expr) {
    return SplatOp::create(builder, wide,
                           arith::ConstantIntOp::create(builder, expr.evaluate(values), 64));
  }

  Value compare(arith::CmpIPredicate predicate, Value a, Value b) {
    return arith::CmpIOp::create(builder, predicate, a, b);
  }

  Value lanes(int axis) {
    SmallVector<int64_t> shape(shapeOf(wide).size(), 1);
    shape[axis] = shapeOf(wide)[axis];
    Type i32 = builder.getI32Type();
    Value range = RangeOp::create(builder, RankedTensorType::get(shape[axis], i32), 0);
    range = ReshapeOp::create(builder, RankedTensorType::get(shape, i32), range);
    range = BroadcastOp::create(builder, withElementType(wide, i32), range);
    return arith::ExtSIOp::create(builder, wide, range);
  }

  void checkLimits(const BoxDim &dim, Value start, bool isInnermost) {
    int64_t extent = dim.extent.evaluate(values), stride = dim.strideBytes.evaluate(values);
    bool isStore = isa<StoreOp>(access.op);
    REQUIRE((extent >= 1 && llvm::isInt<32>(extent) && stride > 0 && llvm::isUInt<40>(stride)));
    REQUIRE((isInnermost ? stride == 4 && (!isStore || extent % 4 == 0) : stride % 16 == 0));
    if (isStore)
      AssertOp::create(builder, compare(arith::CmpIPredicate::sge, start, constant(0)), "negative");
    if (isInnermost) {
      Value excess = arith::AndIOp::create(builder, start, constant(3));
      AssertOp::create(builder, compare(arith::CmpIPredicate::eq, excess, constant(0)),
                       "misaligned");
    }
  }

  Access access;
  const HostValues &values;
  ImplicitLocOpBuilder builder;
  Type wide;
};

/// One kernel of styles.tri, with no hints.
class Style {
public:
  explicit Style(StringRef name) {
    program = Program::open(TRITONC_STYLES, {}, sources, diagnostics);
    REQUIRE(program);
    const Kernel &kernel = *program->findKernel(name);
    std::vector<Binding> bindings(kernel.parameters.size(), ArgumentType{DType::Int32});
    std::fill_n(bindings.begin(), 3, ArgumentType{DType(DType::Fp32).getPointer()});
    std::optional<Instance> instance =
        program->instantiate(kernel, bindings, {}, context, diagnostics);
    REQUIRE(instance);
    original = std::move(instance->module);
    variants = specialize(*original);
    PassManager passes(&context);
    addSplitMaskedLoopsPasses(passes);
    for (const Specialization &variant : variants)
      REQUIRE(succeeded(passes.run(variant.module.get())));
  }

  /// Checks each variant that the launch allows. The result describes the first: each access of
  /// rank 2 or more is `B` if it is a box, `F` if a floating one, `g` if the box's guard fails, and
  /// `-` if it is none.
  std::string launch(std::array<int64_t, 3> grid, ArrayRef<int64_t> integers) {
    std::vector<float> expected = runOriginal(grid, integers);
    REQUIRE(llvm::count(expected, kUnwritten) < std::ssize(expected));
    return checkVariants(expected);
  }

  /// The same for small, huge and negative arguments and any grid, where the original does not
  /// fault. Counts the boxes that were used.
  int64_t launchAtRandom(int launches) {
    static constexpr std::array<int64_t, 20> choices = {
        1,  1,  4,  4,  7,  8,   12,      16,      16,      20,
        32, 36, 48, -1, -4, -16, 1 << 28, 1 << 30, INT_MAX, INT_MIN};
    std::mt19937 random(1);
    int64_t boxes = 0;
    for (int count = 0; count < launches; ++count) {
      std::vector<int64_t> integers(kernelOf(*original).getNumArguments() - 3);
      for (int64_t &integer : integers)
        integer = choices[random() % (random() % 3 ? 13 : choices.size())];
      std::array<int64_t, 3> grid{};
      for (int64_t &side : grid)
        side = static_cast<int64_t>(1 + random() % (&side == grid.data() ? 4 : 2));
      INFO(fmt::format("grid {}, arguments {}", grid, integers));
      if (std::vector<float> expected = runOriginal(grid, integers); !expected.empty())
        boxes += llvm::count_if(checkVariants(expected), llvm::isUpper);
    }
    return boxes;
  }

  std::vector<Specialization> &getVariants() { return variants; }

private:
  static constexpr float kUnwritten = 0.5F;

  std::vector<float> runOriginal(std::array<int64_t, 3> grid, ArrayRef<int64_t> integers) {
    values.grid = grid;
    values.arguments.clear();
    for (const auto &array : arrays->data)
      values.arguments.push_back(reinterpret_cast<int64_t>(&array[Arrays::kOrigin]));
    llvm::append_range(values.arguments, integers);
    return run(*original);
  }

  std::string checkVariants(const std::vector<float> &expected) {
    std::vector<std::string> outcomes;
    for (const Specialization &variant : variants) {
      if (!variant.guard.evaluate(values))
        continue;
      OwningOpRef<ModuleOp> module = variant.module.get().clone();
      outcomes.push_back(useBoxes(kernelOf(*module)));
      INFO(variant.label << ": " << outcomes.back());
      REQUIRE((run(*module) == expected));
    }
    return outcomes.at(0);
  }

  std::string useBoxes(func::FuncOp kernel) {
    IndexAnalysis indices(kernel);
    std::string outcome;
    std::vector<std::pair<Access, BoxAccess>> boxes;
    for (const Access &access : collectAccesses(kernel)) {
      if (shapeOf(access.pointer.getType()).size() < 2)
        continue;
      auto box =
          llvm::expectedToOptional(matchBox(access.pointer, access.mask, access.op, indices));
      char kind = box ? 'B' : 'F';
      if (!box)
        box = llvm::expectedToOptional(
            matchFloatingBox(access.pointer, access.mask, access.op, indices));
      outcome += !box ? '-' : box->guard.evaluate(values) ? kind : 'g';
      if (outcome.back() == kind)
        boxes.emplace_back(access, *box);
    }
    for (const auto &[access, box] : boxes)
      BoxBuilder(access, values).replace(box);
    REQUIRE(succeeded(verify(kernel)));
    return outcome;
  }

  /// Small integers keep every sum exact. Empty after a fault.
  std::vector<float> run(ModuleOp module) {
    std::mt19937 random(1);
    interpreter::Launch launch{values, {}};
    for (auto &array : arrays->data) {
      for (float &element : array)
        element = static_cast<float>(random() % 7) - 3;
      launch.buffers.push_back({"array", array.data(), sizeof array});
    }
    arrays->data[2].fill(kUnwritten);
    tritonc::DiagnosticEngine faults;
    if (failed(interpreter::run(module, launch, sources, faults)))
      return {};
    return {arrays->data[2].begin(), arrays->data[2].end()};
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  SourceManager sources;
  tritonc::DiagnosticEngine diagnostics{&llvm::errs()};
  std::unique_ptr<Program> program;
  OwningOpRef<ModuleOp> original;
  std::vector<Specialization> variants;
  std::unique_ptr<Arrays> arrays = std::make_unique<Arrays>();
  HostValues values;
};

} // namespace

TEST_CASE("wrapped and clamped rows that are never stored read as zeros") {
  Style wrapped("wrapped");
  CHECK(wrapped.launch({6 * 3, 1, 1}, {83, 36, 40, 40, 1, 36, 1}) == "BBB");
  CHECK(wrapped.launch({6 * 3, 1, 1}, {83, 36, 40, 40, 1, 1, 40}) == "BBB");
  CHECK(wrapped.launch({2 * 3, 1, 1}, {20, 36, 7, 1, 20, 36, 1}) == "BBB");
  CHECK(wrapped.launch({2 * 3, 1, 1}, {20, 35, 7, 7, 1, 35, 1}) == "--g");
  CHECK(Style("persistent").launch({3, 1, 1}, {70, 20, 24}) == "BBB");
  CHECK(Style("clamped").launch({5 * 2, 1, 1}, {70, 20, 24}) == "BBB");
}

TEST_CASE("wrapped rows that are observed are a box only if they do not wrap") {
  Style summed("wrapped_rows_summed");
  CHECK(summed.launch({2, 2, 1}, {20, 20, 16}) == "gBB");
  CHECK(summed.launch({2, 2, 1}, {32, 20, 16}) == "BBB");
  CHECK(Style("wrapped_store").launch({2, 1, 1}, {20, 16}) == "gg");
  CHECK(Style("wrapped_and_carried").launch({1, 1, 1}, {20, 16}) == "gB");
}

TEST_CASE("batches, splits, block pointers and descriptors are boxes") {
  CHECK(Style("batched_split_k").launch({2, 2, 6}, {17, 20, 44, 800, 900}) == "BBB");
  Style blocks("block_pointers");
  CHECK(blocks.launch({5 * 2, 1, 1}, {70, 20, 36}) == "BBB");
  CHECK(blocks.launch({5 * 2, 1, 1}, {70, 20, 35}) == "ggB");
  CHECK(Style("descriptor_at_loaded_offsets").launch({40, 1, 1}, {3, 20, 24}) == "BB");
}

TEST_CASE("a loop's own limit drops out of a mask only if the tile divides it") {
  Style split("split_in_stretches");
  CHECK(split.launch({4, 1, 1}, {16, 75, 32}) == "BBB");
  CHECK(split.launch({4, 1, 1}, {16, 75, 20}) == "ggB");
  CHECK(Style("causal_up_to_limit").launch({5, 1, 1}, {300, 200}) == "BBBBB");
}

TEST_CASE("only loads start at negative coordinates") {
  Style padded("padded");
  for (int64_t shift : {-20, 0, 3})
    CHECK(padded.launch({3, 1, 1}, {40, 12, shift}) == "BB");
  Style stored("stored_above");
  CHECK(stored.launch({3, 1, 1}, {40, 16, 3}) == "g");
  CHECK(stored.launch({3, 1, 1}, {40, 16, -3}) == "B");
}

TEST_CASE("boxes that only the program can place float") {
  for (int64_t scale : {1, 5, 16}) {
    CHECK(Style("packed_rows").launch({12, 1, 1}, {20, scale}) == "FF");
    CHECK(Style("packed_blocks").launch({12, 1, 1}, {20, scale}) == "FFB");
    CHECK(Style("chosen_weights").launch({12, 2, 1}, {20, 12, scale * 16}) == "FB");
  }
  // Strides are taken to be positive, under a guard.
  CHECK(Style("packed_rows").launch({12, 1, 1}, {20, -7}) == "gF");
  CHECK(Style("loaded_pointer").launch({12, 1, 1}, {20}) == "FB");
}

TEST_CASE("a floating box has one bound on an axis, aligned lines and wide offsets") {
  CHECK(Style("unfit_to_float").launch({12, 1, 1}, {20}) == "----B");
}

TEST_CASE("overflow, odd strides and other masks are not boxes") {
  Style overflowing("overflowing");
  CHECK(overflowing.launch({1, 1, 1}, {5}) == "BB");
  CHECK(overflowing.launch({1, 1, 1}, {1 << 30}) == "gB");
  CHECK(overflowing.launch({1, 1, 1}, {0}) == "gB");
  CHECK(Style("triangle").launch({1, 1, 1}, {16}) == "-B");
}

TEST_CASE("advances and unrolling keep every trip count") {
  Style nested("nested_advances");
  for (auto [first, last] :
       {std::pair(0, 0), {5, -5}, {-7, 9}, {0, 1}, {3, 21}, {INT_MAX, INT_MIN}})
    for (int64_t step : {1, 2, 5})
      nested.launch({1, 1, 1}, {first, last, step});
}

TEST_CASE("a masked loop splits into a head, an interior with no selects, and a tail") {
  Style windowed("windowed");
  std::vector<size_t> selects;
  for (scf::ForOp loop : kernelOf(*windowed.getVariants()[0].module).getOps<scf::ForOp>())
    selects.push_back(llvm::range_size(loop.getOps<arith::SelectOp>()));
  CHECK(selects == std::vector<size_t>{2, 0, 2});

  for (int64_t length : {0, 300, 320})
    for (int64_t window : {1, 191, INT_MAX})
      for (int64_t offset : {-70, 0, 127, INT_MAX - 100, INT_MIN + 100})
        CHECK(windowed.launch({3, 1, 1}, {length, window, offset}) == (length ? "BBBBB" : "BgggB"));
}

TEST_CASE("guards hold only where boxes are right") {
  const char *name = GENERATE("padded", "overflowing", "wrapped_store", "wrapped_and_carried",
                              "descriptor_at_loaded_offsets", "packed_rows", "packed_blocks");
  INFO(name);
  CHECK(Style(name).launchAtRandom(60) > 0);
}
