#ifndef TRITONC_SUPPORT_LLVMBACKEND_H
#define TRITONC_SUPPORT_LLVMBACKEND_H

#include "llvm/Support/Error.h"

#include <memory>
#include <mutex>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace tritonc {

/// Held while anything changes LLVM's list of back ends or its global options.
std::mutex &llvmRegistryMutex();

/// One of LLVM's back ends, set up for one chip. Not to be shared between threads.
class LlvmBackend {
public:
  struct Description {
    /// Registers the back end. It runs once for each triple.
    void (*initialize)();
    llvm::StringRef triple;
    llvm::StringRef processor;
    llvm::StringRef features;
    bool isPositionIndependent = false;
  };

  explicit LlvmBackend(const Description &description);
  ~LlvmBackend();

  const llvm::TargetMachine &targetMachine() const { return *machine; }
  std::unique_ptr<llvm::Module> createModule(llvm::StringRef name,
                                             llvm::LLVMContext &context) const;
  /// Runs passes, named as `opt` names them. Fails if the module is not valid.
  llvm::Error optimize(llvm::Module &module, llvm::StringRef pipeline) const;
  llvm::Expected<std::string> emitAssembly(llvm::Module &module) const;
  llvm::Expected<std::string> emitObject(llvm::Module &module) const;

private:
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace tritonc

#endif
