#include "TileGPU/Transforms/Mma/DotPlans.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/IR/TensorMemory.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// A step through the space of a product: what one lane bit or warp bit adds.
struct Step {
  uint32_t batch = 0, row = 0, column = 0;
};

/// A stored tile, seen as a batch of matrices.
struct MatrixView {
  Shape shape;
  bool transposed = false;

  AxisBits rows() const { return {shape, static_cast<unsigned>(shape.size() - 2 + transposed)}; }
  AxisBits columns() const { return {shape, static_cast<unsigned>(shape.size() - 1 - transposed)}; }
  uint32_t index(Step step) const {
    uint32_t batch = shape.size() == 3 ? AxisBits(shape, 0).index(step.batch) : 0;
    return batch | rows().index(step.row) | columns().index(step.column);
  }
  Layout layout(ArrayRef<Step> lanes, ArrayRef<Step> warps) const {
    Layout result{indexBitsOf(shape), {}, {}};
    for (Step step : lanes)
      result.lanes.append(index(step));
    for (Step step : warps)
      result.warps.append(index(step));
    return result;
  }
};

struct Product {
  MatrixView lhs, rhs, result;
};

using Steps = SmallVector<Step, 6>;

} // namespace

static Steps stepsOf(Fragment fragment, uint32_t rowScale = 1) {
  Steps steps;
  for (FragmentStep step : fragment)
    steps.push_back({0, step.row * rowScale, step.column});
  return steps;
}

/// Steps through the result, as they show in the left operand and in the right one.
static Steps lhsSteps(ArrayRef<Step> steps) {
  return llvm::map_to_vector<6>(steps, [](Step step) { return Step{step.batch, step.row, 0}; });
}
static Steps rhsSteps(ArrayRef<Step> steps) {
  return llvm::map_to_vector<6>(steps, [](Step step) { return Step{step.batch, 0, step.column}; });
}

/// Halves `whole` once for each of `count` bits, down to `least`: the batch first, then the rows if
/// `rowsFirst`, else the longer side. Bits that are left over make copies.
static Steps halve(Step whole, Step least, unsigned count, bool rowsFirst) {
  Steps steps;
  while (steps.size() < count) {
    bool rowsLeft = whole.row > least.row;
    bool columnsLeft = whole.column > least.column;
    if (whole.batch > 1)
      steps.push_back({whole.batch /= 2, 0, 0});
    else if (rowsLeft && (rowsFirst || !columnsLeft || whole.row >= whole.column))
      steps.push_back({0, whole.row /= 2, 0});
    else if (columnsLeft)
      steps.push_back({0, 0, whole.column /= 2});
    else
      steps.emplace_back();
  }
  std::reverse(steps.begin(), steps.end());
  return steps;
}

static Step extentOf(const MatrixView &view) {
  return {view.shape.size() == 3 ? static_cast<uint32_t>(view.shape[0]) : 1,
          1U << view.rows().count, 1U << view.columns().count};
}

static DotLayouts fragmentLayouts(const Product &product, const MatrixInstruction &instruction,
                                  ArrayRef<Step> warps, uint32_t rowScale = 1) {
  return {product.lhs.layout(stepsOf(instruction.lhs, rowScale), lhsSteps(warps)),
          product.rhs.layout(stepsOf(instruction.rhs), rhsSteps(warps)),
          product.result.layout(stepsOf(instruction.result, rowScale), warps)};
}

/// The warps of the layout that the product's author has given it, if none cuts up a tile of
/// `least`.
static std::optional<Steps> givenWarps(Operation *dot, const MatrixView &result, Step least) {
  std::optional<Layout> given = givenLayout(dot, result.shape);
  if (!given)
    return std::nullopt;
  Steps warps;
  for (uint32_t index : given->warps.columns()) {
    Step step{result.shape.size() == 3 ? AxisBits(result.shape, 0).coordinate(index) : 0,
              result.rows().coordinate(index), result.columns().coordinate(index)};
    if (step.row % least.row || step.column % least.column)
      return std::nullopt;
    warps.push_back(step);
  }
  return warps;
}

/// Each thread gets a patch that is close to square, which needs the fewest operands per sum.
static DotLayouts fmaLayouts(const Product &product, Threads threads) {
  unsigned laneBits = llvm::Log2_32(threads.warpSize);
  Step whole = extentOf(product.result);
  Steps steps = halve(whole, {1, 1, 1}, laneBits + llvm::Log2_32(threads.warps), false);
  // Copies go to the warps. Lanes take the low columns above one vector, so their reads coalesce.
  std::stable_partition(steps.begin(), steps.end(),
                        [](Step step) { return step.batch || step.row || step.column; });
  uint32_t owned = whole.column >> llvm::count_if(steps, [](Step step) { return step.column; });
  uint32_t column = std::min(owned, 4U);
  uint32_t row = 1;
  for (Step &step : steps) {
    if (step.column)
      step.column = std::exchange(column, column * 2);
    if (step.row)
      step.row = std::exchange(row, row * 2);
  }
  ArrayRef<Step> lanes = ArrayRef(steps).take_front(laneBits);
  ArrayRef<Step> warps = ArrayRef(steps).drop_front(laneBits);
  return {product.lhs.layout(lhsSteps(lanes), lhsSteps(warps)),
          product.rhs.layout(rhsSteps(lanes), rhsSteps(warps)),
          product.result.layout(lanes, warps)};
}

static std::optional<MatrixInput> inputFor(Type element) {
  if (element.isF16())
    return MatrixInput::F16;
  if (element.isBF16())
    return MatrixInput::BF16;
  if (element.isF32())
    return MatrixInput::TF32;
  if (element.isF64())
    return MatrixInput::F64;
  if (isa<Float8E4M3FNType, Float8E5M2Type>(element))
    return MatrixInput::F8;
  if (isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(element))
    return MatrixInput::F8FNUZ;
  return element.isInteger(8) ? std::optional(MatrixInput::I8) : std::nullopt;
}

const MatrixInstruction *instructionFor(Type element, const Chip &chip, IssuedBy issuer) {
  for (const MatrixInstruction &instruction : chip.mma(issuer).shapes)
    if (instruction.input == inputFor(element))
      return &instruction;
  return nullptr;
}

static bool canCompute(const MatrixInstruction &instruction, tile::DotOp dot) {
  if (dot.getDepth() < instruction.k)
    return false;
  if (dot.isScaled())
    return instruction.input == MatrixInput::Scaled;
  Type element = getElementTypeOrSelf(dot.getLhs());
  bool needsAllBits = element.isF32() && dot.getPrecision() != tile::Precision::TF32;
  return instruction.input == MatrixInput::F32
             ? element.isF32()
             : instruction.input == inputFor(element) && !needsAllBits;
}

const MatrixInstruction *instructionFor(tile::DotOp dot, const Chip &chip, IssuedBy issuer) {
  for (const MatrixInstruction &instruction : chip.mma(issuer).shapes)
    if (canCompute(instruction, dot))
      return &instruction;
  return nullptr;
}

bool fitsGroups(tile::DotOp dot, const Kernel &kernel, bool swapped) {
  unsigned group = kernel.chip.mmaGroupWarps();
  const MatrixInstruction *instruction = instructionFor(dot, kernel.chip, IssuedBy::WarpGroup);
  Shape shape = dot.getType().getShape();
  if (kernel.chip.tensorMemoryColumns && kernel.choices.tensorMemory == TmemUse::None)
    return false;
  // Scales lie by the lanes of tensor memory, so their rows must fill those.
  constexpr int64_t kScaledRows = 128;
  if (dot.isScaled() && (!kernel.choices.blockScales || swapped || shape[0] < kScaledRows ||
                         dot.getDepth() < 2 * tile::DotOp::kScaledRun))
    return false;
  return instruction && kernel.choices.warps >= group && shape.size() == 2 &&
         shape[swapped] >= group * instruction->m && shape[!swapped] >= instruction->n;
}

static bool comesFromDot(Value value) {
  return llvm::any_of(pointwiseSources(value),
                      [](Value source) { return isDot(source.getDefiningOp()); });
}

/// When one dot's result is another's left operand, all dots keep whole rows in a warp. Then the
/// result stays in its registers, and so do reductions along the rows.
static bool hasChainedDots(func::FuncOp function) {
  return function
      .walk([](Operation *op) {
        return isDot(op) && comesFromDot(op->getOperand(0)) ? WalkResult::interrupt()
                                                            : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The most rows that an instruction may have and leave no warp without work in any dot. All dots
/// take the same, so that their results have one layout.
static unsigned widestUsefulSide(const Kernel &kernel) {
  int64_t side = INT32_MAX, warps = kernel.choices.warps;
  bool warpsSplitRows = hasChainedDots(kernel.function);
  for (tile::DotOp dot : collect<tile::DotOp>(kernel.function)) {
    Shape sides = dot.getType().getShape().take_back(2);
    int64_t share = dot.getType().getNumElements() / warps;
    auto fair = warpsSplitRows ? share / sides[1] : static_cast<int64_t>(std::sqrt(share));
    side = std::min({side, sides[0], sides[1], fair});
  }
  return side;
}

unsigned chooseInstruction(tile::DotOp dot, const Kernel &kernel) {
  unsigned side = kernel.choices.matrixSide.value_or(widestUsefulSide(kernel));
  bool isChained = comesFromDot(dot.getLhs());
  auto isGiven = [&](Fragment fragment, Value tile, StringRef name) {
    MatrixView view{tile::shapeOf(tile.getType())};
    std::optional<Layout> given = givenLayout(dot, view.shape, name);
    return given && given->lanes == view.layout(stepsOf(fragment), {}).lanes;
  };
  auto merit = [&](const MatrixInstruction &instruction) {
    int rows = static_cast<int>(instruction.m);
    return std::tuple(
        canCompute(instruction, dot), isGiven(instruction.result, dot, kGivenLayoutAttr),
        isGiven(instruction.lhs, dot.getLhs(), kGivenLhsAttr), instruction.m <= side ? rows : -rows,
        isChained && instruction.lhs == instruction.result);
  };
  ArrayRef<MatrixInstruction> all = kernel.chip.warpMmaShapes();
  return std::ranges::max_element(all, {}, merit) - all.begin();
}

template <typename Op>
static Product productOf(Op dot) {
  return {{dot.getLhs().getType().getShape()},
          {dot.getRhs().getType().getShape()},
          {dot.getType().getShape()}};
}

DotLayouts layoutsOf(tile::DotOp dot, const Kernel &kernel) {
  return fmaLayouts(productOf(dot), kernel.threadsOf(dot));
}

DotLayouts layoutsOf(MmaOp dot, const Kernel &kernel) {
  Product product = productOf(dot);
  const MatrixInstruction *instruction = &kernel.chip.warpMmaShapes()[dot.getInstruction()];
  Step least{1, instruction->m, instruction->n};
  Steps warps = givenWarps(dot, product.result, least)
                    .value_or(halve(extentOf(product.result), least, llvm::Log2_32(warpsOf(dot)),
                                    hasChainedDots(kernel.function)));
  DotLayouts layouts = fragmentLayouts(product, *instruction, warps);
  if (!dot.getScales().empty()) {
    constexpr unsigned kRunBytes = 16;
    Steps lhs = stepsOf(instruction->lhs), rhs = stepsOf(instruction->rhs);
    for (auto [left, right] : llvm::zip_equal(lhs, rhs)) {
      left.column = instruction->copiesScales ? 0 : left.column / kRunBytes;
      right.row = instruction->copiesScales ? 0 : right.row / kRunBytes;
    }
    auto view = [&](unsigned side) {
      return MatrixView{tile::shapeOf(dot.getScales()[side].getType())};
    };
    layouts.lhsScale = view(0).layout(lhs, lhsSteps(warps));
    layouts.rhsScale = view(1).layout(rhs, rhsSteps(warps));
  }
  return layouts;
}

/// Whether a 16-bit left operand is unpacked from bytes whose lines run along its rows. A lane that
/// holds two neighbouring rows can then read pairs of them with transposing matrix loads.
static bool isUnpackedAlongRows(WarpGroupMmaOp dot) {
  if (isa<MemDescType>(dot.getLhs().getType()) || tile::elementBits(dot.getLhs().getType()) != 16)
    return false;
  return llvm::any_of(pointwiseSources(dot.getLhs()), [&](Value source) {
    auto read = source.getDefiningOp<LocalLoadOp>();
    if (!read)
      return false;
    MemDescType buffer = read.getSource().getType();
    return buffer.getElementBytes() == 1 && buffer.getInnerAxis() == dot.getLhsTransposed() &&
           buffer.getTile().getShape() == tile::shapeOf(dot.getLhs().getType());
  });
}

static Product productOf(WarpGroupMmaOp dot) {
  return {{tileIn(dot.getLhs()).getShape(), dot.getLhsTransposed()},
          {tileIn(dot.getRhs()).getShape(), dot.getRhsTransposed()},
          {dot.getType().getShape(), dot.getResultTransposed()}};
}

static const MatrixInstruction *instructionOf(WarpGroupMmaOp dot, const Chip &chip) {
  Type element = dot.getRhs().getType().getTile().getElementType();
  return instructionFor(element, chip, IssuedBy::WarpGroup);
}

static Steps stepsWithinGroup(const MatrixInstruction &instruction, const Chip &chip) {
  Steps warps;
  for (unsigned warp = 1; warp < chip.mmaGroupWarps(); warp *= 2)
    warps.push_back({0, warp * instruction.m, 0});
  return warps;
}

DotLayouts layoutsOf(WarpGroupMmaOp dot, const Kernel &kernel) {
  if (kernel.chip.tensorMemoryColumns) {
    auto layoutOf = [&](Value tile, bool transposed) {
      return layoutByLanes(tmemForMatrix(tileIn(tile), transposed), warpsOf(dot));
    };
    return {layoutOf(dot.getLhs(), dot.getLhsTransposed()),
            {},
            layoutOf(dot, dot.getResultTransposed())};
  }
  Product product = productOf(dot);
  const MatrixInstruction &instruction = *instructionOf(dot, kernel.chip);
  unsigned group = kernel.chip.mmaGroupWarps();
  Steps warps = stepsWithinGroup(instruction, kernel.chip);
  // The front end has checked that an author's groups are the instruction's.
  if (std::optional<Steps> given =
          givenWarps(dot, product.result, {1, instruction.m, instruction.n}))
    return fragmentLayouts(product, instruction, *given);
  warps.append(halve(extentOf(product.result), {1, group * instruction.m, 2 * instruction.n},
                     llvm::Log2_32(warpsOf(dot) / group), true));
  return fragmentLayouts(product, instruction, warps, isUnpackedAlongRows(dot) ? 2 : 1);
}

/// Whether `operand` is in shared memory, or has the lanes and the first warps of `fragment`.
static bool follows(Value operand, const Layout &fragment) {
  if (isa<MemDescType>(operand.getType()))
    return true;
  Layout layout = layoutOf(operand.getType());
  return layout.lanes == fragment.lanes &&
         layout.warps.columns().take_front(fragment.warps.size()) == fragment.warps.columns();
}

template <typename Op>
static bool follows(Op dot, const DotLayouts &fragments) {
  return follows(dot.getLhs(), fragments.lhs) && follows(dot.getRhs(), fragments.rhs) &&
         follows(dot.getResult(), fragments.result);
}

bool holdsFragments(MmaOp dot, const Chip &chip) {
  return follows(dot,
                 fragmentLayouts(productOf(dot), chip.warpMmaShapes()[dot.getInstruction()], {}));
}

bool holdsFragments(WarpGroupMmaOp dot, const Chip &chip) {
  const MatrixInstruction *instruction = instructionOf(dot, chip);
  return instruction && llvm::any_of(std::array{1U, 2U}, [&](uint32_t rowScale) {
           return follows(dot, fragmentLayouts(productOf(dot), *instruction,
                                               stepsWithinGroup(*instruction, chip), rowScale));
         });
}

unsigned depthOf(Operation *dot) {
  DenseMap<Operation *, unsigned> depths;
  auto depthAfter = [&](ValueRange values) {
    unsigned depth = 0;
    for (Value value : values)
      depth = std::max(depth, depths.lookup(value.getDefiningOp()));
    return depth;
  };
  for (Operation &op : llvm::make_range(dot->getBlock()->begin(), dot->getIterator())) {
    unsigned depth = depthAfter(op.getOperands());
    if (isDot(&op))
      depth = std::max(depth, depthAfter(op.getOperands().take_front(2)) + 1);
    depths[&op] = depth;
  }
  return depthAfter(dot->getOperands().take_front(2));
}

MemDescType bufferFor(RankedTensorType tile, unsigned innerAxis) {
  constexpr unsigned kSwizzleRows = 8;
  constexpr unsigned kSwizzleBytes = 128;
  constexpr unsigned kMaxBoxSide = 256;
  unsigned bytes = llvm::divideCeil(tile::elementBits(tile), 8);
  unsigned line = tile.getDimSize(innerAxis);
  // Too few lines to conflict, so a long one stays in one piece.
  bool isFlat = tile.getNumElements() / line < kSwizzleRows;
  unsigned panel = std::min(line * bytes, isFlat ? kMaxBoxSide * bytes : kSwizzleBytes);
  return MemDescType::get(tile.getContext(), tile.dropEncoding(), innerAxis, panel, /*slots=*/0);
}

} // namespace tritonc::tilegpu
