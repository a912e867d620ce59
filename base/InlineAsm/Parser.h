#ifndef TRITONC_INLINEASM_PARSER_H
#define TRITONC_INLINEASM_PARSER_H

#include "InlineAsm/Statement.h"

#include "llvm/Support/Error.h"

#include <vector>

namespace tritonc::ptx {

/// Inline PTX with its scopes flattened and its names resolved.
struct Listing {
  std::vector<Statement> statements;
  std::vector<std::pair<Slot, uint64_t>> literals;
  unsigned slots = 0;
};

/// Parses the text of an LLVM inline assembly call that has `operands` operands.
llvm::Expected<Listing> parse(llvm::StringRef text, unsigned operands);

} // namespace tritonc::ptx

#endif
