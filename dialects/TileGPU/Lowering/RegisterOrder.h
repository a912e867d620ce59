#ifndef TRITONC_TILEGPU_LOWERING_REGISTERORDER_H
#define TRITONC_TILEGPU_LOWERING_REGISTERORDER_H

#include "Layout/Layout.h"
#include "TileGPU/Lowering/Packing.h"

#include "mlir/IR/Value.h"

namespace tritonc::tilegpu {

/// Bits of a flat index, each as a mask.
using IndexBits = llvm::SmallVector<uint32_t, 8>;

/// The set bits of `mask`, lowest first.
IndexBits bitsOf(uint32_t mask);

/// A renumbering of a thread's registers that makes chosen ones neighbours, so that they can share
/// a word or an instruction.
class RegisterOrder {
public:
  /// The bits `first` count fastest. Those that are not register bits of `layout` are skipped.
  RegisterOrder(const Layout &layout, llvm::ArrayRef<uint32_t> first);
  /// The order in which the users of `value` will want its elements packed: along the summed axis
  /// for a dot, along the addresses for a store.
  static RegisterOrder wantedFor(mlir::Value value, const Layout &layout);

  unsigned size() const { return 1U << indices.size(); }
  /// The register bits, fastest first.
  llvm::ArrayRef<uint32_t> bits() const { return indices.columns(); }
  /// The flat index of the register at a position, in thread 0.
  uint32_t indexAt(unsigned position) const { return indices(position); }
  unsigned registerAt(unsigned position) const { return numbers(position); }

  Registers arrange(llvm::ArrayRef<llvm::Value *> registers) const;
  /// Undoes `arrange`.
  Registers restore(llvm::ArrayRef<llvm::Value *> arranged) const;

private:
  BitMatrix indices;
  BitMatrix numbers;
};

} // namespace tritonc::tilegpu

#endif
