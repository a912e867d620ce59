// Feeds text to the parser alone, which gets through far more inputs than with the evaluator behind
// it. The tree and the errors must be printable, which reads every range.

#include "Syntax/Parser.h"

using namespace tritonc;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  SourceManager sources;
  DiagnosticEngine diagnostics(&llvm::nulls());
  ast::Arena arena;
  const SourceFile *file = sources.add("fuzz.tri", {reinterpret_cast<const char *>(data), size});
  ast::print(parseModule(*file, arena, diagnostics), llvm::nulls());
  parseExpression(*file, arena, diagnostics);
  return 0;
}
