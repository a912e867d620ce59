#ifndef TRITONC_CPU_CPUTARGET_H
#define TRITONC_CPU_CPUTARGET_H

#include "CPU/InstructionSet.h"

#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace tritonc::cpu {

/// Registers LLVM's back end for this processor, once.
void initializeLlvm();

struct LoweringOptions {
  llvm::StringRef symbol;
  const Architecture &architecture;
  /// If set, the code is for this instruction set alone, and does not ask what the processor has.
  const InstructionSet *only = nullptr;
  /// Lets a multiply and an add become one rounding.
  bool fpFusion = true;
  /// All programs run at once.
  bool cooperative = false;
  bool lineInfo = false;
};

/// On a module: the kernel's constants, as in `BLOCK=128 RELU=True`. A profiler shows them, since
/// they become part of the names of the functions that do the work.
inline constexpr llvm::StringLiteral kConstantsAttr = "cpu.constants";

/// Lowers a simplified kernel in the tile dialect to optimized LLVM IR. Its one external function
///
///     Status symbol(const int64_t *arguments, uint32_t x, uint32_t y, uint32_t z);
///
/// runs the whole grid. An argument is an integer, an address or the bit pattern of a float. Faults
/// in the kernel go to its context's diagnostic handler.
llvm::Expected<std::unique_ptr<llvm::Module>>
lower(mlir::ModuleOp kernel, llvm::LLVMContext &context, const LoweringOptions &options);

/// Makes a position-independent object of one or more linked results of `lower`. It needs only the
/// C library, and uses OpenMP if that is there.
llvm::Expected<std::string> emitObject(llvm::Module &module);

} // namespace tritonc::cpu

#endif
