#ifndef TRITONC_EMULATOR_HOSTKERNEL_H
#define TRITONC_EMULATOR_HOSTKERNEL_H

#include "Instrument.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace tritonc::emulator {

/// A GPU kernel, instrumented and compiled for this machine.
class HostKernel {
public:
  static llvm::Expected<std::unique_ptr<HostKernel>> compile(const llvm::Module &module,
                                                             const EntryPoint &entryPoint,
                                                             const InstructionSet &instructions);
  ~HostKernel();

  bool readsFlags() const { return table.readsFlags; }

  /// Runs one thread.
  void (*entry)(const uint64_t *parameters) = nullptr;
  size_t parameterCount = 0;
  size_t staticSharedBytes = 0;
  size_t stackBytes = 0;

private:
  HostKernel();
  llvm::Error translate(llvm::Module &module, const EntryPoint &entryPoint,
                        const InstructionSet &instructions);

  InstructionTable table;
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

/// Makes a function that has no GPU instructions left mean the same on the host.
void adaptToHost(llvm::Function &function);

} // namespace tritonc::emulator

#endif
