#ifndef TRITONC_TILEGPU_LOWERING_LINKFUNCTION_H
#define TRITONC_TILEGPU_LOWERING_LINKFUNCTION_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace tritonc::tilegpu {

/// Brings a user's function into `module`, with all that it needs, to be inlined. `library` is the
/// text of a module of LLVM IR.
llvm::Expected<llvm::Function *> linkFunction(llvm::Module &module, llvm::StringRef library,
                                              llvm::StringRef name, llvm::FunctionType *type);

} // namespace tritonc::tilegpu

#endif
