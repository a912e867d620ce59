#ifndef TRITONC_EMULATOR_FIBER_H
#define TRITONC_EMULATOR_FIBER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/Memory.h"

#include <vector>

namespace tritonc::emulator {

/// A context that calls `start`, which must not return, on `stack`.
void *makeContext(llvm::MutableArrayRef<char> stack, void (*start)());
/// Saves the running context in `from` and resumes `to`.
void switchContext(void **from, void *to);

/// Stacks of one size. They are reused, since touching new pages costs more than a small block.
class StackPool {
public:
  using Stack = llvm::MutableArrayRef<char>;

  explicit StackPool(size_t stackBytes);

  /// Makes sure that `count` stacks are free.
  llvm::Error reserve(size_t count);
  Stack take();
  void giveBack(Stack stack) { unused.push_back(stack); }

private:
  size_t stackBytes;
  std::vector<llvm::sys::OwningMemoryBlock> slabs;
  std::vector<Stack> unused;
};

} // namespace tritonc::emulator

#endif
