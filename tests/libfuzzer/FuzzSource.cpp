// Feeds source text to the parser and the evaluator. Any text may be rejected, but none may crash
// them, run without end, or fail without a message.

#include "Frontend/Frontend.h"

using namespace tritonc;

/// A signature that gets most kernels well into their bodies.
static Binding guessBinding(const KernelParameter &parameter) {
  if (parameter.isConstexpr)
    return parameter.defaultValue.value_or(Constant{int64_t{16}});
  llvm::StringRef name = parameter.name;
  bool isCount = name.size() == 1 ? llvm::StringRef("kmn").contains_insensitive(name)
                                  : name.starts_with("n_") || name.contains("stride");
  return ArgumentType{isCount ? DType(DType::Int32) : DType(DType::Fp32).getPointer()};
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  SourceManager sources;
  DiagnosticEngine diagnostics;
  const SourceFile *file = sources.add("fuzz.tri", {reinterpret_cast<const char *>(data), size});
  std::unique_ptr<Program> program = Program::open(*file, {}, sources, diagnostics);
  if (!program)
    return 0;
  program->check(diagnostics);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (const Kernel &kernel : program->getKernels()) {
    DiagnosticEngine errors;
    auto bindings = llvm::map_to_vector(kernel.parameters, guessBinding);
    if (!program->instantiate(kernel, bindings, {}, context, errors) && !errors.hasErrors())
      __builtin_trap();
    program->getFingerprint(kernel);
    if (program->hasAutotune(kernel))
      program->getAutotune(kernel, errors);
  }
  return 0;
}
