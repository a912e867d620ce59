#ifndef TRITONC_TARGETS_TARGET_H
#define TRITONC_TARGETS_TARGET_H

#include "TileGPU/IR/Chip.h"

#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace tritonc {

struct CodegenOptions {
  /// Lets a multiply and an add become one rounding.
  bool fpFusion = true;
  /// Attaches source lines, for profilers and the emulator's reports.
  bool lineInfo = false;
  /// The kernel may be launched before the previous one has ended, and waits for it itself.
  bool dependentLaunch = false;
  /// A wait in the source's own assembly then stands in for the compiler's.
  bool sourceMayWait = false;
  /// Where to find the vendor's assembler and math library; empty to search.
  std::string assemblerPath;
  std::string mathLibraryPath;
  /// The same for a vendor whose libraries are several files.
  std::string deviceLibraryFolder;
};

/// What the assembler says about one entry point.
struct ResourceUse {
  std::string symbol;
  unsigned registers = 0;
  unsigned spillBytes = 0;
  /// Warnings about speed, such as serialized matrix instructions.
  std::vector<std::string> remarks;
};

/// Machine code for one chip.
struct DeviceImage {
  const Chip *chip = nullptr;
  std::string assembly;
  std::string binary;
  std::vector<ResourceUse> resources;
};

/// One chip's code generator. Its methods may be called from several threads at once.
class Target {
public:
  virtual ~Target() = default;
  virtual const Chip &chip() const = 0;
  /// The paths of the programs and libraries that the output depends on. Fails if one is missing.
  virtual llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &) const {
    return std::vector<std::string>();
  }

  /// Lowers a finished tilegpu module to optimized per-thread LLVM IR with the math library linked
  /// in: what the emulator runs. The function keeps the kernel's name.
  virtual llvm::Expected<std::unique_ptr<llvm::Module>>
  lower(mlir::ModuleOp module, llvm::LLVMContext &context, const CodegenOptions &options) const = 0;
  /// Selects instructions for one module from `lower`.
  virtual llvm::Expected<std::string> emitAssembly(llvm::Module &module,
                                                   const CodegenOptions &options) const = 0;
  /// Makes one image of several results of `emitAssembly`.
  virtual llvm::Expected<DeviceImage> assemble(llvm::ArrayRef<std::string> assemblies,
                                               const CodegenOptions &options) const = 0;
};

} // namespace tritonc

#endif
