// `tcgen05.cp` moves 16 or 32 bytes of each of 128 rows from shared memory to the lanes of tensor
// memory, or 16 bytes of 32 rows to each quarter of them. Its descriptor is that of a product's
// left operand, but the rows and the columns here are those of tensor memory, whatever the tile's
// axes.

#include "NVIDIA/Matrix/Fragments.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Cluster.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

void lowerTmemCopy(ThreadEmitter &emitter, TmemCopyOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType source = op.getSource().getType();
  TmemType target = op.getTarget().getType();
  BitMatrix offsets = source.getPlainOffsets();
  auto chunksAt = [&](uint32_t index) { return offsets(index) * source.getElementBytes() / 16; };

  ArrayRef<int32_t> columns =
      target.getColumns().asArrayRef().drop_front(llvm::Log2_32(16 / source.getElementBytes()));
  bool toQuarters = !target.getLanes().asArrayRef().back();
  bool isWide = !toQuarters && !columns.empty() && columns.front() &&
                (!source.getSwizzleBytes() || chunksAt(columns.front()) == 1);
  uint64_t fields = uint64_t{isWide ? chunksAt(columns.front()) : 0} << 16 |
                    uint64_t{chunksAt(target.getLanes()[3])} << 32 | uint64_t{1} << 46;
  if (unsigned swizzle = source.getSwizzleBytes())
    fields |= uint64_t{8U - llvm::Log2_32(swizzle)} << 62;
  BitMatrix corners;
  for (int32_t index : columns.drop_front(isWide))
    if (index)
      corners.append(index);

  onFirstOfPair(emitter, op, [&] {
    llvm::Value *address =
        builder.CreatePtrToInt(emitter.offsetBy(emitter.getScalar(op.getSource()),
                                                source.getPlainOrigin() * source.getElementBytes()),
                               builder.getInt32Ty());
    llvm::Value *first = builder.CreateZExt(
        builder.CreateAnd(builder.CreateLShr(address, 4), 0x3fff), builder.getInt64Ty());
    const char *shape = toQuarters ? "warpx4.32x128b" : isWide ? "128x256b" : "128x128b";
    emitFenceAfterSync(builder);
    for (unsigned number = 0; number < 1U << corners.size(); ++number) {
      InlinePtx ptx(builder);
      std::string to = ptx.input(emitter.getScalar(op.getTarget()));
      ptx.emit(fmt::format("tcgen05.cp.cta_group::{}.{} [{} + {}], {};", tmemBlocksOf(op), shape,
                           to, target.getAddressOf(corners(number)),
                           ptx.input(builder.CreateAdd(
                               first, builder.getInt64(fields + chunksAt(corners(number)))))));
    }
  });
}

} // namespace tritonc::nvidia
