#ifndef TRITONC_SUPPORT_BITCODELIBRARY_H
#define TRITONC_SUPPORT_BITCODELIBRARY_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

#include <functional>

namespace tritonc {

/// A vendor's device library, for one module. Its file is looked for at the first call, and only
/// the functions called are parsed.
class BitcodeLibrary {
public:
  BitcodeLibrary(llvm::Module &module, std::function<llvm::Expected<std::string>()> findFile)
      : module(module), findFile(std::move(findFile)) {}

  /// Declares a function in the module. Null if there is no such function, or no library.
  llvm::Function *declare(const llvm::Twine &name);
  /// Calls a function, converting integers to and from its widths. Null if it has other types.
  llvm::Value *call(llvm::IRBuilderBase &builder, const llvm::Twine &name, llvm::Type *result,
                    llvm::ArrayRef<llvm::Value *> operands);
  /// Defines what was declared, to be inlined. Fails if the library could not be read.
  llvm::Error link();

private:
  llvm::Error open();

  llvm::Module &module;
  std::function<llvm::Expected<std::string>()> findFile;
  std::unique_ptr<llvm::Module> library;
  std::string failure;
};

} // namespace tritonc

#endif
