#include "Config/LaunchScopes.h"

namespace tritonc {

using Kind = ParameterSpec::Kind;

static llvm::ArrayRef<BufferEntry> getWorkspace(const FunctionSpec &function) {
  if (!function.entry || !function.entry->workspace)
    return {};
  return *function.entry->workspace;
}

const StubParameter *findStubParameter(const FunctionSpec &function, llvm::StringRef name) {
  auto found = llvm::find_if(function.stub, [&](const StubParameter &p) { return p.name == name; });
  return found == function.stub.end() ? nullptr : &*found;
}

HostFacts getSignatureFacts(const FunctionSpec &function) {
  HostFacts facts;
  for (const StubParameter &parameter : function.stub) {
    HostExpr argument = HostExpr::argument(parameter.slot);
    DType type = parameter.type.type;
    if (!parameter.listed.empty())
      facts.bound(argument, {0, std::ssize(parameter.listed) - 1});
    else if (type.isSigned())
      facts.bound(argument, {llvm::minIntN(type.getBitWidth()), llvm::maxIntN(type.getBitWidth())});
    else if (type.isUnsigned() && type != DType::UInt64)
      facts.bound(argument, {0, llvm::maxIntN(type.getBitWidth() + 1)});
  }
  for (const BufferEntry &scratch : getWorkspace(function))
    facts.assume(HostExpr::argument(findStubParameter(function, scratch.name.getText())->slot));
  return facts;
}

std::optional<LaunchSize> traceSize(Program &program, SourceRange text, const LaunchScope &scope,
                                    DiagnosticEngine &diagnostics) {
  auto sizes = LaunchTracer(program, diagnostics).traceSizes(text, scope);
  if (sizes && sizes->size() == 1)
    return sizes->front();
  if (sizes)
    diagnostics.error(text, "expected one expression");
  return std::nullopt;
}

LaunchScope makeScope(Program &program, const FunctionSpec &function,
                      const NamedConstants &constants) {
  LaunchScope scope{.kernel = *function.kernel,
                    .stub = function.stub,
                    .arguments = {constants.begin(), constants.end()},
                    .facts = getSignatureFacts(function)};
  auto parameters = llvm::zip(function.kernel->parameters, function.parameters);
  for (auto [parameter, spec] : parameters) {
    if (spec.kind == Kind::Runtime)
      scope.arguments.insert_or_assign(parameter.name, spec.type);
    else if (spec.kind == Kind::Fixed)
      scope.arguments.try_emplace(parameter.name, spec.values.front());
    else if (spec.kind == Kind::Listed && !constants.contains(parameter.name))
      for (auto [index, value] : llvm::enumerate(spec.values))
        scope.picked[parameter.name].push_back(
            {equal(HostExpr::argument(findStubParameter(function, parameter.name)->slot),
                   static_cast<int64_t>(index)),
             value});
  }

  // These may name constants that have no value yet. `specialize` reports their mistakes.
  DiagnosticEngine ignored;
  for (auto [parameter, spec] : parameters)
    if (spec.kind == Kind::AtLeast && !constants.contains(parameter.name))
      if (std::optional<LaunchSize> needed = traceSize(program, spec.atLeast, scope, ignored))
        for (const Constant &value : spec.values)
          scope.picked[parameter.name].push_back(
              {lessEqual(needed->value, *value.getIf<int64_t>()), value});
  if (function.entry)
    for (const BufferEntry &buffer : function.entry->buffers)
      if (std::optional<LaunchSize> count = traceSize(program, buffer.elements, scope, ignored))
        scope.elements[findStubParameter(function, buffer.name.getText())->slot] = count->value;
  return scope;
}

LaunchScope makeScope(Program &program, const FunctionSpec &function, const TuningConfig &config,
                      NamedConstants constants) {
  constants.insert(config.constants.begin(), config.constants.end());
  constants.try_emplace("num_warps", int64_t{config.numWarps});
  constants.try_emplace("num_stages", int64_t{config.numStages});
  constants.try_emplace("num_ctas", int64_t{config.programBlocks()});
  return makeScope(program, function, constants);
}

} // namespace tritonc
