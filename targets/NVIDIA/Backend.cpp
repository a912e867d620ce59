// ptxas is an optimizing compiler itself, and the lowering emits code that is unrolled and free of
// memory variables already. So LLVM only has to remove what is redundant, and a short list of
// passes does that in a fraction of the time of -O3.

#include "NVIDIA/Backend.h"

#include "NVIDIA/Portability.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace tritonc::nvidia {

/// That of CUDA 12.8, or of the first toolkit to know the chip.
static StringRef ptxVersionFor(const Chip &chip) {
  unsigned capability = computeCapability(chip);
  if (capability == 110)
    return "+ptx90";
  return capability == 103 || capability == 121 ? "+ptx88" : "+ptx87";
}

static constexpr StringLiteral kPasses =
    "nvvm-reflect,"
    "function(simplifycfg),always-inline,globaldce,"
    "function(sroa,early-cse,simplifycfg,adce,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),early-cse,adce,simplifycfg)";

static void initializeBackEnd() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // Makes shared pointers 32 bits wide. LLVM offers no other way to ask for it. It has to become
  // the option's default, since lld resets every option when it runs.
  static_cast<cl::opt<bool> *>(cl::getRegisteredOptions()["nvptx-short-ptr"])
      ->setInitialValue(true);
}

Backend::Backend(const Chip &chip)
    : LlvmBackend({initializeBackEnd, "nvptx64-nvidia-cuda",
                   architectureOf(chip, reachesOf(chip).back()), ptxVersionFor(chip)}) {}

/// Several modules are joined into one PTX file, so each needs its own private names.
static void prefixPrivateNames(Module &module) {
  for (GlobalValue &value : module.global_values())
    if (value.hasLocalLinkage())
      value.setName(module.getName() + "_" + value.getName());
}

Error Backend::optimize(Module &module) const {
  if (Error error = LlvmBackend::optimize(module, kPasses))
    return error;
  prefixPrivateNames(module);
  return Error::success();
}

} // namespace tritonc::nvidia
