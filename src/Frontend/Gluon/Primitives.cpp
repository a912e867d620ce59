// What the prelude builds Gluon from. It has checked the author's arguments by now. A view of
// shared memory or a tensor map passes for a scalar, and never leaves the prelude's function that
// asks for it.

#include "../Builtins/Builtin.h"
#include "GluonKernel.h"

#include "TileGPU/IR/TileGPUDialect.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using namespace tilegpu;

/// For the ops that only a GPU has.
static TileBuilder &gpuBuilder(Call &call) {
  GluonKernel::enter(call.evaluator);
  if (call.evaluator.getOptions().backend == "cpu")
    fail("only a GPU has shared memory and warps; to run this kernel without one, use "
         "`--device emulate:CHIP`");
  call.builder().ops.getContext()->loadDialect<TileGPUDialect>();
  return call.builder();
}

static SmallVector<int32_t> narrowIntegers(Call &call, StringRef parameter) {
  return llvm::to_vector_of<int32_t>(call.integers(parameter));
}

static Value label(Call &call) {
  GluonKernel &kernel = GluonKernel::enter(call.evaluator);
  Tensor tile = call.tile("tile");
  // The first simplification drops this, and layout assignment puts a conversion where one is due.
  if (call.flag("copies"))
    tile.handle = call.builder().create<tile::ReshapeOp>(tile.handle.getType(), tile.handle);
  kernel.setLayout(tile.handle, call["described"]);
  return makeTensor(tile);
}

static Value markBuffer(Call &call) {
  GluonKernel::enter(call.evaluator);
  if (auto sum = call.tile("pointers").handle.getDefiningOp<tile::AddPtrOp>())
    sum->setAttr(kBufferAddressingAttr, call.builder().ops.getUnitAttr());
  return call["pointers"];
}

static Value getLayout(Call &call) {
  return GluonKernel::enter(call.evaluator).layoutOf(call.tensor("tile").handle).object;
}

static Value getWarps(Call &call) {
  return makeInteger(GluonKernel::enter(call.evaluator)
                         .partitionWarps.value_or(call.evaluator.getOptions().numWarps));
}

/// Gives a string, which no branch or loop can turn into a run-time value.
static Value allocate(Call &call) {
  TileBuilder &builder = gpuBuilder(call);
  SmallVector<mlir::Value> &allocations = GluonKernel::enter(call.evaluator).allocations;
  auto type = MemDescType::getPlain(builder.ops.getContext(), 8, call.integer("bytes"), 0);
  allocations.push_back(builder.create<AllocOp>(type, /*synchronized=*/false, /*alignment=*/8));
  return makeString(std::to_string(allocations.size() - 1));
}

static Value view(Call &call) {
  TileBuilder &builder = gpuBuilder(call);
  mlir::MLIRContext *context = builder.ops.getContext();
  auto alloc = GluonKernel::enter(call.evaluator)
                   .allocations[std::stoul(call.string("memory").str())]
                   .getDefiningOp<AllocOp>();
  alloc.setAlignment(std::max<int64_t>(*alloc.getAlignment(), call.integer("alignment")));
  PlacementAttr placement;
  if (call.has("offsets")) {
    SmallVector<int32_t> padding = narrowIntegers(call, "padding");
    placement = PlacementAttr::get(
        context, builder.ops.getDenseI32ArrayAttr(narrowIntegers(call, "offsets")),
        call.integer("origin"), call.integer("swizzle"),
        padding.empty() ? nullptr : builder.ops.getDenseI32ArrayAttr(padding));
  }
  auto tile = mlir::cast<mlir::RankedTensorType>(
      builder.lower(call.dtype("dtype"), call.integers("shape")));
  auto type = MemDescType::get(context, tile, call.integer("inner"), call.integer("panel"),
                               /*slots=*/0, placement);
  mlir::Value offset = builder.cast(call.tensor("offset"), DType::Int32).handle;
  return makeTensor({builder.create<SubviewOp>(type, alloc, offset), DType::Int32});
}

static TmemType tmemType(Call &call) {
  TileBuilder &builder = gpuBuilder(call);
  return TmemType::get(builder.ops.getContext(),
                       mlir::cast<mlir::RankedTensorType>(
                           builder.lower(call.dtype("dtype"), call.integers("shape"))),
                       builder.ops.getDenseI32ArrayAttr(narrowIntegers(call, "lanes")),
                       builder.ops.getDenseI32ArrayAttr(narrowIntegers(call, "columns")));
}

static Value allocateTensorMemory(Call &call) {
  auto alloc = gpuBuilder(call).create<TmemAllocOp>(tmemType(call));
  alloc.setSlots(call.integer("slots"));
  SmallVector<mlir::Value> &allocations = GluonKernel::enter(call.evaluator).allocations;
  allocations.push_back(alloc);
  return makeString(std::to_string(allocations.size() - 1));
}

static Value viewTensorMemory(Call &call) {
  TileBuilder &builder = gpuBuilder(call);
  mlir::Value alloc =
      GluonKernel::enter(call.evaluator).allocations[std::stoul(call.string("memory").str())];
  mlir::Value offset = builder.cast(call.tensor("offset"), DType::Int32).handle;
  return makeTensor({builder.create<TmemViewOp>(tmemType(call), alloc, offset), DType::Int32});
}

static SmallVector<mlir::Value> handlesOf(Call &call, StringRef parameter) {
  return llvm::map_to_vector(call.items(parameter), [&](const Value &operand) {
    return call.builder().toTensor(operand).handle;
  });
}

/// Any op of the tilegpu dialect that has no region, and one result or none. `result` is a tile's
/// type, a scalar's, "map" for a tensor map, or "same" for the first operand's.
static Value emit(Call &call) {
  TileBuilder &builder = gpuBuilder(call);
  mlir::OpBuilder &ops = builder.ops;
  mlir::OperationState state(builder.getLocation(), ("tilegpu." + call.string("op")).str());
  state.addOperands(handlesOf(call, "operands"));
  for (const auto &[key, value] : call["attributes"].as<Dict>()->getItems()) {
    SmallVector<int32_t> numbers;
    for (const Value &item : value.is<Sequence>() ? getParts(value) : Values{value})
      numbers.push_back(static_cast<int32_t>(asInt64(item).value_or(0)));
    if (value.is<Sequence>())
      state.addAttribute(toString(key), ops.getDenseI32ArrayAttr(numbers));
    else if (value.is<std::string>())
      state.addAttribute(toString(key), ops.getStringAttr(toString(value)));
    else if (!value.is<bool>() && !value.isNone())
      state.addAttribute(toString(key), ops.getI32IntegerAttr(numbers[0]));
    else if (isTrue(value))
      state.addAttribute(toString(key), ops.getUnitAttr());
  }
  if (state.name.getTypeID() == mlir::TypeID::get<TmaLoadOp>())
    state.addRegion();
  if (auto *type = call["result"].as<BlockType>()) {
    state.addTypes(builder.lower(type->element, type->shape));
    return makeTensor({ops.create(state)->getResult(0), type->element});
  }
  if (auto *type = call["result"].as<DType>()) {
    state.addTypes(builder.lower(*type, {}));
    return makeTensor({ops.create(state)->getResult(0), *type});
  }
  if (call.has("result")) {
    state.addTypes(call.string("result") == "map" ? TensorMapType::get(ops.getContext())
                                                  : state.operands.front().getType());
    return makeTensor({ops.create(state)->getResult(0), DType::Int32});
  }
  if (!call.flag("elected")) {
    ops.create(state);
    return {};
  }
  auto elect = builder.create<ElectOp>();
  mlir::OpBuilder::InsertionGuard guard(ops);
  ops.createBlock(&elect.getRegion());
  ops.create(state);
  return {};
}

/// `own` and each of `workers` are functions without parameters.
static Value specializeWarps(Call &call) {
  TileBuilder &builder = gpuBuilder(call);
  GluonKernel &kernel = GluonKernel::enter(call.evaluator);
  if (kernel.partitionWarps)
    fail("`warp_specialize` cannot be called within a partition");
  Values workers = call.items("workers");
  SmallVector<int32_t> warps = narrowIntegers(call, "warps");
  auto start =
      builder.create<StartWorkersOp>(warps, narrowIntegers(call, "registers"), workers.size());
  auto trace = [&](const Value &function, int64_t count) {
    llvm::SaveAndRestore<std::optional<int64_t>> partition(kernel.partitionWarps, count);
    return call.evaluator.call(function, {});
  };
  for (auto [worker, count, region] : llvm::zip(workers, warps, start.getWorkers())) {
    mlir::OpBuilder::InsertionGuard guard(builder.ops);
    builder.ops.createBlock(&region);
    trace(worker, count);
  }
  Value result = trace(call["own"], call.evaluator.getOptions().numWarps);
  builder.create<AwaitWorkersOp>();
  return result;
}

ArrayRef<Builtin> getGluonBuiltins() {
  static constexpr Builtin table[] = {
      {"_label", "tile, described, copies=False", label},
      {"_as_buffer", "pointers", markBuffer},
      {"_layout_of", "tile", getLayout},
      {"_once", "function, *arguments",
       [](Call &call) {
         return GluonKernel::enter(call.evaluator)
             .callOnce(call["function"], call.items("arguments"));
       }},
      {"_warps", "", getWarps},
      {"_blocks_of_program", "",
       [](Call &call) { return makeInteger(call.evaluator.getOptions().programBlocks); }},
      {"_allocate", "bytes", allocate},
      {"_view",
       "memory, offset, alignment, dtype, shape, offsets=None, origin=0, padding=(), inner=0, "
       "panel=0, swizzle=0",
       view},
      {"_allocate_tmem", "dtype, shape, lanes, columns, slots", allocateTensorMemory},
      {"_view_tmem", "memory, offset, dtype, shape, lanes, columns", viewTensorMemory},
      {"_emit", "op, *operands, result=None, elected=False, **attributes", emit},
      {"_specialize_warps", "own, workers, warps, registers", specializeWarps},
  };
  return table;
}

} // namespace tritonc::frontend
