// `wgmma` multiplies 64 rows by up to 256 columns on four warps, which go on while it runs.

#include "NVIDIA/Matrix/Descriptors.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Lowering/Packing.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

constexpr unsigned kGroupRows = 64;

/// How many sums share a word. fp16 ones of neighbouring columns do, and are neighbouring
/// registers.
static unsigned sumsPerWord(ThreadEmitter &emitter, Value tile) {
  return getElementTypeOrSelf(tile).isF16() && emitter.layoutOf(tile).registerCount() > 1 ? 2 : 1;
}

/// A pair is a vector, because LLVM would take an integer apart by arithmetic, which must wait.
static llvm::Type *wordType(ThreadEmitter &emitter, Value tile) {
  llvm::Type *element = emitter.registerType(tile.getType());
  return sumsPerWord(emitter, tile) > 1 ? llvm::FixedVectorType::get(element, 2) : element;
}

static Registers getWords(ThreadEmitter &emitter, Value tile) {
  Registers elements = emitter.get(tile), words;
  if (sumsPerWord(emitter, tile) == 1)
    return elements;
  for (size_t first = 0; first < elements.size(); first += 2)
    words.push_back(packVector(emitter.builder, ArrayRef(elements).slice(first, 2)));
  return words;
}

static void setWords(ThreadEmitter &emitter, Value tile, ArrayRef<llvm::Value *> words) {
  if (sumsPerWord(emitter, tile) == 1)
    return emitter.set(tile, Registers(words));
  Registers elements;
  for (llvm::Value *word : words)
    elements.append(unpackVector(emitter.builder, word));
  emitter.set(tile, elements);
}

/// `wgmma.fence` must come after all ordinary writes to the registers that the products read.
/// The sums pass through it, so that any copy of them is made before it too.
static Registers emitFence(llvm::IRBuilder<> &builder, ArrayRef<llvm::Value *> sums,
                           ArrayRef<llvm::Value *> factors) {
  InlinePtx ptx(builder);
  ptx.updates(sums);
  ptx.inputs(factors);
  return ptx.emit("wgmma.fence.sync.aligned;");
}

static std::string instructionName(WarpGroupMmaOp op, unsigned columns, unsigned step) {
  auto lhsBuffer = dyn_cast<MemDescType>(op.getLhs().getType());
  Type lhs = getElementTypeOrSelf(lhsBuffer ? lhsBuffer.getTile() : op.getLhs().getType());
  return fmt::format("wgmma.mma_async.sync.aligned.m{}n{}k{}.{}.{}.{}", kGroupRows, columns, step,
                     typeName(op.getType().getElementType(), true), typeName(lhs, false),
                     typeName(op.getRhs().getType().getTile().getElementType(), false));
}

/// Floats have a sign for each factor, and 16-bit ones say which buffers to transpose.
static std::string immediates(Type element, const std::optional<Descriptors> &lhs,
                              const Descriptors &rhs) {
  if (element.isInteger())
    return "";
  std::string text = ", 1, 1";
  if (element.getIntOrFloatBitWidth() != 16)
    return text;
  if (lhs)
    text += lhs->linesCrossDepth ? ", 1" : ", 0";
  return text + (rhs.linesCrossDepth ? ", 1" : ", 0");
}

/// ptxas can spill between instructions, but each one's sums must fit in a thread's registers.
static uint32_t widestInstruction(WarpGroupMmaOp op, const Chip &chip) {
  constexpr unsigned kOtherRegisters = 32;
  return std::min(std::bit_floor(2 * (registersAtLaunch(op) - kOtherRegisters)),
                  chip.mma(IssuedBy::WarpGroup).maxColumns);
}

void lowerWgmma(ThreadEmitter &emitter, WarpGroupMmaOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Fragments result(emitter, op, op.getResultTransposed());
  SmallVector<Position> groups;
  uint32_t columns = std::min(1U << result.axes.columns.count, widestInstruction(op, emitter.chip));
  for (uint32_t bit : result.layout.warps.columns().drop_front(kGroupWarpBits)) {
    groups.push_back(result.axes.positionOf(bit));
    if (groups.back().column)
      columns = std::min(columns, groups.back().column);
  }
  RankedTensorType rhsTile = op.getRhs().getType().getTile();
  uint32_t step = kDepthBytes * 8 / tile::elementBits(rhsTile);
  uint32_t totalDepth = rhsTile.getDimSize(op.getRhsTransposed());
  SmallVector<Position> corners = result.corners(columns);

  Descriptors rhs(emitter, op.getRhs(), op.getRhsTransposed(), /*isLhs=*/false, groups);
  std::optional<Descriptors> lhs;
  std::map<std::pair<uint32_t, uint32_t>, Registers> lhsWords;
  Registers written;
  if (isa<MemDescType>(op.getLhs().getType())) {
    lhs.emplace(emitter, op.getLhs(), op.getLhsTransposed(), /*isLhs=*/true, groups);
  } else {
    Fragments fragments(emitter, op.getLhs(), op.getLhsTransposed());
    for (uint32_t depth = 0; depth < totalDepth; depth += step)
      for (Position corner : corners)
        written.append(lhsWords[{corner.row, depth}] = fragments.lhsWords({0, corner.row, depth}));
  }
  arith::SelectOp reset = resetOf(op);
  Value accumulator = reset ? reset.getTrueValue() : op.getAccumulator();
  unsigned perWord = sumsPerWord(emitter, op);
  Registers sums = accumulator ? getWords(emitter, accumulator)
                               : Registers(result.layout.registerCount() / perWord);
  if (accumulator && !accumulator.getDefiningOp<WarpGroupMmaOp>() &&
      !isa<BlockArgument>(accumulator))
    sums = emitFence(builder, sums, written);
  else
    emitFence(builder, {}, written);

  std::string name = instructionName(op, columns, step);
  std::string flags = immediates(rhsTile.getElementType(), lhs, rhs);
  for (uint32_t depth = 0; depth < totalDepth; depth += step) {
    for (Position corner : corners) {
      SmallVector<unsigned> numbers;
      for (unsigned number : result.sumRegisters(corner, columns))
        if (number % perWord == 0)
          numbers.push_back(number / perWord);
      bool adds = accumulator || depth > 0;
      InlinePtx ptx(builder);
      std::string d = adds ? ptx.updates(llvm::map_to_vector(
                                 numbers, [&](unsigned number) { return sums[number]; }))
                           : ptx.outputs(wordType(emitter, op), numbers.size());
      std::string a = lhs ? ptx.input(lhs->at({0, corner.row, depth}))
                          : ptx.inputs(lhsWords[{corner.row, depth}]);
      std::string b = ptx.input(rhs.at({0, depth, corner.column}));
      std::string keeps = reset && depth == 0 ? ptx.input(emitter.getScalar(reset.getCondition()))
                                              : fmt::format("{:d}", adds);
      Registers outputs =
          ptx.emit(fmt::format("{} {}, {}, {}, {}{};", name, d, a, b, keeps, flags));
      for (auto [number, output] : llvm::zip(numbers, outputs))
        sums[number] = output;
    }
  }
  InlinePtx(builder).emit("wgmma.commit_group.sync.aligned;");
  setWords(emitter, op, sums);
}

void lowerMmaWait(ThreadEmitter &emitter, MmaWaitOp op) {
  InlinePtx ptx(emitter.builder);
  for (Value sum : op.getInputs())
    ptx.updates(getWords(emitter, sum));
  Registers all = ptx.emit(fmt::format("wgmma.wait_group.sync.aligned {};", op.getPending()));
  ArrayRef<llvm::Value *> left = all;
  for (Value output : op.getOutputs()) {
    unsigned count = emitter.layoutOf(output).registerCount() / sumsPerWord(emitter, output);
    setWords(emitter, output, left.take_front(count));
    left = left.drop_front(count);
  }
}

} // namespace tritonc::nvidia
