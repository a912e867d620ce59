// `wgmma` and `tcgen05.mma` find an operand in shared memory through a 64-bit descriptor, whose
// fields count 16 bytes:
//
//   bits 0-13    the address of the first element, before the swizzle
//   bits 16-29   for lines across the depth: the distance between panels
//   bits 32-45   the distance between groups of 8 lines
//   bit 46       set for `tcgen05.mma`
//   bits 62-63   the panel's width: 1 for 128 bytes, 2 for 64, 3 for 32, 0 for 16
//
// Panels of 16 bytes have no swizzle. For them, bits 16-29 have the distance along the depth, and
// bits 32-45 the other one.

#include "NVIDIA/Matrix/Descriptors.h"

#include "NVIDIA/Ptx/InlinePtx.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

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
  if (emitter.chip.tensorMemoryColumns)
    high |= uint64_t{1} << 46;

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

} // namespace tritonc::nvidia
