#ifndef TRITONC_FRONTEND_TRACING_H
#define TRITONC_FRONTEND_TRACING_H

#include "LaunchValue.h"
#include "Paths.h"
#include "ProgramState.h"

#include "Frontend/LaunchTracer.h"

namespace tritonc::frontend {

/// Runs one piece of launch code in its scope, along each of its paths.
class Tracing : public LaunchContext {
public:
  Tracing(Evaluator &evaluator, const LaunchScope &scope);

  bool decide(const HostExpr &condition) override { return paths.decide(condition); }
  std::optional<int64_t> pin(const HostExpr &expr) override;

  /// Calls `body` with the number of each path. It fails if Python would raise on all of them.
  void explore(SourceRange range, llvm::function_ref<void(size_t)> body);
  /// The arguments for which `isWanted` holds, by name.
  Value makeArguments(llvm::function_ref<bool(StringRef)> isWanted = {});
  /// Adds the results of heuristics. One that fails is an error only to code that reads it.
  void addHeuristics(const Value &arguments, const Dict &heuristics);
  /// Evaluates an expression of the config file, in which arguments are plain names.
  Value evaluate(const ast::Expr &expr, const Value &arguments,
                 const std::shared_ptr<Scope> &names);

  Evaluator &evaluator;
  const LaunchScope &scope;
  Paths paths;

private:
  bool isRaisedByLaunch(const Error &error) const;
  Value pick(ArrayRef<ConditionalConstant> options);
  Value showArgument(const std::string &name);
  Value showDescriptor(const std::string &name, const ArgumentType &type);
  Value show(const std::string &name, const Binding &binding);
};

/// Where an error about a hook as a whole goes.
SourceRange locate(const Value &function, const Kernel &kernel);

} // namespace tritonc::frontend

#endif
