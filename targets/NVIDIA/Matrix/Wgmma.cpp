// `wgmma` multiplies 64 rows by up to 256 columns on four warps, which go on while it runs. It
// finds an operand in shared memory through a 64-bit descriptor, whose fields count 16 bytes:
//
//   bits 0-13    the address of the first element, before the swizzle
//   bits 16-29   for lines across the depth: the distance between panels
//   bits 32-45   the distance between groups of 8 lines
//   bits 62-63   the panel's width: 1 for 128 bytes, 2 for 64, 3 for 32, 0 for 16
//
// Panels of 16 bytes have no swizzle. For them, bits 16-29 have the distance along the depth, and
// bits 32-45 the other one.

#include "NVIDIA/Matrix/Fragments.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Explicit.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {
namespace {

constexpr unsigned kGroupRows = 64;
constexpr unsigned kGroupWarpBits = 2;

/// A factor in shared memory.
class Descriptors {
public:
  /// `groups` gives the position at which each group of warps starts.
  Descriptors(ThreadEmitter &emitter, Value buffer, bool transposed, bool isLhs,
              ArrayRef<Position> groups);
  llvm::Value *at(Position corner) const;

  bool linesCrossDepth;

private:
  llvm::IRBuilder<> &builder;
  MemDescType type;
  MatrixAxes axes;
  BitMatrix offsets;
  llvm::Value *low;
  uint64_t high;
};

} // namespace

Descriptors::Descriptors(ThreadEmitter &emitter, Value buffer, bool transposed, bool isLhs,
                         ArrayRef<Position> groups)
    : builder(emitter.builder), type(cast<MemDescType>(buffer.getType())),
      axes(type.getTile().getShape(), transposed), offsets(type.getPlainOffsets()) {
  unsigned depthAxis = isLhs != transposed;
  linesCrossDepth = type.getInnerAxis() != depthAxis;
  uint32_t panelDistance =
      type.getTile().getDimSize(1 - type.getInnerAxis()) * type.getPanelBytes();
  // A slice keeps the distance of the whole.
  if (uint32_t next = AxisBits(type.getTile().getShape(), type.getInnerAxis())
                          .index(type.getPanelBytes() / type.getElementBytes()))
    panelDistance = offsets(next) * type.getElementBytes();
  uint32_t leading = linesCrossDepth ? panelDistance / 16 : 1;
  uint32_t stride = 8 * type.getPanelBytes() / 16;
  if (!type.getSwizzleBytes() && linesCrossDepth)
    std::swap(leading, stride);
  else if (!type.getSwizzleBytes())
    leading = panelDistance / 16;
  high = uint64_t{stride} << 32 | uint64_t{8U - llvm::Log2_32(type.getPanelBytes())} << 62;

  BitMatrix warps(SmallVector<uint32_t>(kGroupWarpBits, 0));
  for (Position group : groups) {
    (isLhs ? group.column : group.row) = 0;
    warps.append(offsets(axes.indexOf(group)) * type.getElementBytes() / 16);
  }
  llvm::Value *first =
      emitter.offsetBy(emitter.getScalar(buffer), type.getPlainOrigin() * type.getElementBytes());
  llvm::Value *address = builder.CreatePtrToInt(first, builder.getInt32Ty());
  low = builder.CreateAnd(builder.CreateLShr(address, 4), 0x3fff);
  low = builder.CreateAdd(low, emitter.apply(warps, emitter.uniformWarpId()));
  low = builder.CreateAdd(low, builder.getInt32((leading & 0x3fff) << 16));
}

llvm::Value *Descriptors::at(Position corner) const {
  uint32_t offset = offsets(axes.indexOf(corner)) * type.getElementBytes() / 16;
  // As assembly, so that LLVM does not keep every descriptor of a loop in registers.
  InlinePtx ptx(builder);
  std::string descriptor = ptx.output(builder.getInt64Ty());
  return ptx
      .emit(fmt::format("{{ .reg .b32 low; add.u32 low, {}, {}; mov.b64 {}, {{low, {}}}; }}",
                        ptx.input(low), offset, descriptor, high >> 32),
            InlinePtx::Effects::Ordered)
      .front();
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
  LaunchShape launch = launchOf(op);
  unsigned registers = launch.registers
                           ? launch.registers
                           : chip.registersPerMultiprocessor / (launch.warps * chip.warpSize);
  return std::min(std::bit_floor(2 * (registers - kOtherRegisters)),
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
  Registers sums =
      accumulator ? emitter.get(accumulator) : Registers(result.layout.registerCount());
  if (accumulator && !accumulator.getDefiningOp<WarpGroupMmaOp>() &&
      !isa<BlockArgument>(accumulator))
    sums = emitFence(builder, sums, written);
  else
    emitFence(builder, {}, written);

  std::string name = instructionName(op, columns, step);
  std::string flags = immediates(rhsTile.getElementType(), lhs, rhs);
  for (uint32_t depth = 0; depth < totalDepth; depth += step) {
    for (Position corner : corners) {
      SmallVector<unsigned> numbers = result.sumRegisters(corner, columns);
      bool adds = accumulator || depth > 0;
      InlinePtx ptx(builder);
      std::string d = adds ? ptx.updates(llvm::map_to_vector(
                                 numbers, [&](unsigned number) { return sums[number]; }))
                           : ptx.outputs(emitter.registerType(op.getType()), numbers.size());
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
  emitter.set(op, sums);
}

void lowerMmaWait(ThreadEmitter &emitter, MmaWaitOp op) {
  InlinePtx ptx(emitter.builder);
  for (Value sum : op.getInputs())
    ptx.updates(emitter.get(sum));
  Registers all = ptx.emit(fmt::format("wgmma.wait_group.sync.aligned {};", op.getPending()));
  ArrayRef<llvm::Value *> left = all;
  for (Value output : op.getOutputs()) {
    unsigned count = emitter.layoutOf(output).registerCount();
    emitter.set(output, Registers(left.take_front(count)));
    left = left.drop_front(count);
  }
}

} // namespace tritonc::nvidia
