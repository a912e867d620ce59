#ifndef TRITONC_TILEGPU_LOWERING_GLOBALACCESSES_H
#define TRITONC_TILEGPU_LOWERING_GLOBALACCESSES_H

#include "TileGPU/Lowering/RegisterOrder.h"
#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::tilegpu {

/// A thread's share of a global access, cut into the widest vectors that its layout and its
/// `tilegpu.access` allow. A vector is named by the position of its first element in `order()`.
class GlobalVectors {
public:
  /// `mask` may be null. No vector has more than `maxWidth` elements, or more than 16 bytes.
  GlobalVectors(ThreadEmitter &emitter, mlir::Operation *op, mlir::Value pointer, mlir::Value mask,
                unsigned maxWidth = 16);

  const RegisterOrder &order() const { return registerOrder; }
  /// The elements in a vector.
  unsigned width() const { return vectorWidth; }
  unsigned elementBytes() const { return bytesEach; }
  llvm::Value *pointerAt(unsigned position) const;
  std::optional<BufferAddress> bufferAddressAt(unsigned position) const;
  llvm::Value *maskAt(unsigned position) const;

private:
  /// The register that has the address of a run, and the bytes from there.
  std::pair<unsigned, unsigned> runAt(unsigned position) const;

  ThreadEmitter &emitter;
  Layout layout;
  AccessAttr access;
  AxisBits axis;
  RegisterOrder registerOrder;
  Registers pointers, masks;
  llvm::Value *bufferBase = nullptr;
  Registers bufferOffsets;
  unsigned bytesEach;
  unsigned vectorWidth;
};

/// `a && b` for two i1, with no instruction if either is the constant true.
llvm::Value *conjoin(llvm::IRBuilderBase &builder, llvm::Value *a, llvm::Value *b);

} // namespace tritonc::tilegpu

#endif
