// A kernel switches threads at every shuffle. `swapcontext` makes a system call each time, so the
// switch is written out here: a context is a stack pointer, with the callee-saved registers and
// the address to resume at on top of that stack.

#include "Fiber.h"

#include "llvm/Support/Compiler.h"
#include "llvm/Support/MathExtras.h"

#ifndef __x86_64__
#error "the emulator's fibers are written for x86-64"
#endif

namespace tritonc::emulator {

constexpr size_t savedRegisters = 6;

__attribute__((naked, noinline)) void switchContext(void ** /*from*/, void * /*to*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

void *makeContext(llvm::MutableArrayRef<char> stack, void (*start)()) {
  // The stack's last user never returned from its frames.
  __asan_unpoison_memory_region(stack.data(), stack.size());
  auto *top = reinterpret_cast<void (**)()>(stack.end());
  top[-1] = nullptr; // Where `start` would return to.
  top[-2] = start;
  return static_cast<void *>(top - 2 - savedRegisters);
}

/// An odd number of cache lines keeps the tops of the stacks out of each other's cache sets.
StackPool::StackPool(size_t stackBytes) : stackBytes(llvm::alignTo(stackBytes, 4096) + 5 * 64) {}

llvm::Error StackPool::reserve(size_t count) {
  if (unused.size() >= count)
    return llvm::Error::success();
  using llvm::sys::Memory;
  std::error_code error;
  llvm::sys::MemoryBlock slab = Memory::allocateMappedMemory(
      count * stackBytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error);
  if (error)
    return llvm::createStringError("error: no memory for the emulated threads: " + error.message());
  slabs.emplace_back(slab);
  for (size_t i = 0; i < count; ++i)
    unused.emplace_back(static_cast<char *>(slab.base()) + i * stackBytes, stackBytes);
  return llvm::Error::success();
}

StackPool::Stack StackPool::take() {
  Stack stack = unused.back();
  unused.pop_back();
  return stack;
}

} // namespace tritonc::emulator
