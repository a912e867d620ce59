#ifndef TRITONC_SYNTAX_IDENTIFIER_H
#define TRITONC_SYNTAX_IDENTIFIER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace tritonc::ast {

/// The name that Python reads for a word with bytes beyond ASCII: its NFKC form, in which the micro
/// sign is the Greek mu, and a ligature its letters. Fails if a character cannot be in a name.
llvm::Expected<std::string> normalizeIdentifier(llvm::StringRef word);

} // namespace tritonc::ast

#endif
