// Decides which functions a command builds, and where each of their parameters gets its type.

#include "TuningSpace.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/GlobPattern.h"

#include <fmt/format.h>

namespace tritonc {
namespace {

using Kind = ParameterSpec::Kind;

ParameterSpec toSpec(const Binding &binding) {
  if (const auto *type = std::get_if<ArgumentType>(&binding))
    return {.kind = Kind::Runtime, .type = *type};
  return {.kind = Kind::Fixed, .values = {std::get<Constant>(binding)}};
}

/// None, a string or a type can only be a constant, whatever the annotation.
bool hasConstantDefault(const KernelParameter &parameter) {
  const std::optional<Constant> &value = parameter.defaultValue;
  return value && (parameter.isConstexpr || value->getIf<Constant::None>() ||
                   value->getIf<std::string>() || value->getIf<DType>());
}

/// Merges what is said about one function, from the lowest priority to the highest.
class FunctionResolver {
public:
  FunctionResolver(Program &program, const Kernel &kernel, const ConfigEntry *entry,
                   const KernelFlags &flags, DiagnosticEngine &diagnostics)
      : program(program), kernel(kernel), flags(flags), diagnostics(diagnostics) {
    function.kernel = &kernel;
    function.entry = entry;
    function.range = entry ? entry->name : kernel.range;
    function.name = entry ? entry->name.getText().str() : kernel.name;
    function.parameters.resize(kernel.parameters.size());
  }

  std::optional<FunctionSpec> resolve() {
    unsigned errorsBefore = diagnostics.getErrorCount();
    auto failed = [&] { return diagnostics.getErrorCount() != errorsBefore; };
    if (function.entry)
      applyEntry(*function.entry);
    if (flags.signature)
      applyPositional(*flags.signature);
    if (flags.grid)
      function.grid = {*flags.grid};
    function.launch.cooperative |= flags.launch.cooperative;
    if (flags.launch.dependent)
      function.launch.dependent = flags.launch.dependent;
    if (failed())
      return std::nullopt;

    TuningSpace space(program, function, flags, diagnostics);
    space.expand();
    if (failed())
      return std::nullopt;
    applySource();
    if (!failed())
      reportUnknown();
    if (failed())
      return std::nullopt;

    buildStub();
    if (!failed())
      space.applyHooks();
    function.name = flags.prefix + (flags.outName.empty() ? function.name : flags.outName);
    return failed() ? std::nullopt : std::optional(std::move(function));
  }

private:
  std::optional<size_t> findParameter(SourceRange name) {
    std::vector<llvm::StringRef> names;
    for (const KernelParameter &parameter : kernel.parameters)
      names.emplace_back(parameter.name);
    if (auto found = llvm::find(names, name.getText()); found != names.end())
      return found - names.begin();
    diagnostics.error(name, "`" + kernel.name + "` has no parameter `" + name.getText() + "`" +
                                didYouMean(name.getText(), names));
    return std::nullopt;
  }

  void bind(size_t index, const Binding &binding, SourceRange where) {
    const KernelParameter &parameter = kernel.parameters[index];
    if (const auto *type = std::get_if<ArgumentType>(&binding);
        type && parameter.isConstexpr && type->needsArgument())
      diagnostics.error(where,
                        fmt::format("`{}` is a tl.constexpr, so it needs a value and not the "
                                    "type {}",
                                    parameter.name, type->str()));
    function.parameters[index] = toSpec(binding);
  }

  void applyPositional(SourceRange text) {
    std::optional<std::vector<Binding>> bindings = parseSignature(text, diagnostics);
    if (!bindings)
      return;
    if (bindings->size() > kernel.parameters.size()) {
      diagnostics.report(
          Diagnostic{Severity::Error, text,
                     fmt::format("the signature has {} entries, but `{}` has {} "
                                 "parameters",
                                 bindings->size(), kernel.name, kernel.parameters.size())}
              .addNote(kernel.range, "the kernel is defined here"));
      return;
    }
    for (auto [index, binding] : llvm::enumerate(*bindings))
      bind(index, binding, text);
  }

  void applyPattern(const SignatureEntry &entry) {
    llvm::StringRef text = entry.pattern.getText();
    llvm::Expected<llvm::GlobPattern> pattern = llvm::GlobPattern::create(text);
    if (!pattern) {
      diagnostics.error(entry.pattern, llvm::toString(pattern.takeError()));
      return;
    }
    bool isType = std::holds_alternative<ArgumentType>(entry.binding);
    bool matched = false;
    for (auto [index, parameter] : llvm::enumerate(kernel.parameters)) {
      if (!pattern->match(parameter.name) || (isType && parameter.isConstexpr))
        continue;
      bind(index, entry.binding, entry.pattern);
      matched = true;
    }
    if (!matched)
      diagnostics.warning(entry.pattern,
                          "no parameter of `" + kernel.name + "` matches `" + text + "`");
  }

  /// A name wins over a pattern, and a longer pattern over a shorter one.
  void applySignature(std::vector<SignatureEntry> signature) {
    auto isPattern = [](const SignatureEntry &entry) {
      return entry.pattern.getText().find_first_of("*?[") != llvm::StringRef::npos;
    };
    llvm::stable_sort(signature, [&](const SignatureEntry &a, const SignatureEntry &b) {
      return std::pair(!isPattern(a), a.pattern.getText().size()) <
             std::pair(!isPattern(b), b.pattern.getText().size());
    });
    for (const SignatureEntry &entry : signature) {
      if (isPattern(entry))
        applyPattern(entry);
      else if (std::optional<size_t> index = findParameter(entry.pattern))
        bind(*index, entry.binding, entry.pattern);
    }
  }

  void applyConstant(const ConstantEntry &constant) {
    if (isLaunchOption(constant.name.getText())) {
      if (constant.isList || constant.atLeast)
        diagnostics.error(constant.name, "several values of `" + constant.name.getText() +
                                             "` belong in `configs`");
      return;
    }
    std::optional<size_t> index = findParameter(constant.name);
    if (!index)
      return;
    ParameterSpec &spec = function.parameters[*index];
    spec = {.kind = constant.isList ? Kind::Listed : Kind::Fixed};
    for (const Constant &value : constant.values) {
      auto same = llvm::find(spec.values, value);
      if (same == spec.values.end())
        spec.values.push_back(value);
      else if (same->str() != value.str())
        diagnostics.error(constant.name,
                          fmt::format("a launch cannot tell {} from {}; list only one", same->str(),
                                      value.str()));
    }
    if (!constant.atLeast)
      return;
    spec.kind = Kind::AtLeast;
    spec.atLeast = *constant.atLeast;
    llvm::sort(spec.values, [](const Constant &a, const Constant &b) {
      return *a.getIf<int64_t>() < *b.getIf<int64_t>();
    });
  }

  /// Frees a parameter that `configs` sets from any pattern that matched it.
  void applyTuned(const ConstantEntry &axis, const ConfigEntry &entry) {
    llvm::StringRef name = axis.name.getText();
    bool isParameter =
        llvm::any_of(kernel.parameters, [&](auto &known) { return known.name == name; });
    if (isLaunchOption(name) || (!isParameter && flags.knownChoices.contains(name.str())))
      return;
    for (const ConstantEntry &constant : entry.constants)
      if (constant.name.getText() == name)
        diagnostics.error(axis.name, "`" + name + "` is in both `constants` and `configs`");
    if (std::optional<size_t> index = findParameter(axis.name))
      function.parameters[*index] = {};
  }

  void applyEntry(const ConfigEntry &entry) {
    if (entry.positionalSignature)
      applyPositional(*entry.positionalSignature);
    applySignature(entry.signature);
    for (const ConstantEntry &constant : entry.constants)
      applyConstant(constant);
    for (const std::vector<ConstantEntry> &axes : entry.configs)
      for (const ConstantEntry &axis : axes)
        applyTuned(axis, entry);
    for (SourceRange name : entry.key)
      findParameter(name);
    function.grid = entry.grid;
    function.launch = entry.launch;
  }

  /// What is still open comes from the tuning configs, the decorators and the annotations.
  void applySource() {
    findHeuristics();
    for (auto [parameter, spec] : llvm::zip(kernel.parameters, function.parameters)) {
      if (spec.kind != Kind::Unknown)
        continue;
      if (llvm::is_contained(function.heuristics, parameter.name))
        spec.kind = Kind::Heuristic;
      else if (isTuned(parameter))
        spec.kind = Kind::Tuned;
      else if (parameter.annotatedType)
        spec = toSpec(*parameter.annotatedType);
      else if (hasConstantDefault(parameter))
        spec = toSpec(*parameter.defaultValue);
    }
  }

  bool isTuned(const KernelParameter &parameter) const {
    return llvm::any_of(function.configs, [&](const TuningConfig &config) {
      return config.constants.contains(parameter.name);
    });
  }

  /// Whether a flag or the config file sets a constant or a launch option.
  bool isSetByUser(llvm::StringRef name) const {
    auto names = [&](llvm::ArrayRef<ConstantEntry> constants) {
      return llvm::any_of(constants, [&](auto &each) { return each.name.getText() == name; });
    };
    const ConfigEntry *entry = function.entry;
    return (name == "num_warps" && flags.numWarps) || (name == "num_stages" && flags.numStages) ||
           flags.choices.contains(name.str()) ||
           (entry && (names(entry->constants) || llvm::any_of(entry->configs, names)));
  }

  /// As in Triton, a heuristic wins over the decorator's configs. A value that the user sets wins
  /// over it. A type does not: the caller must then pass what the heuristic gives.
  void findHeuristics() {
    std::vector<std::string> open;
    bool needsAny = false;
    for (auto [parameter, spec] : llvm::zip(kernel.parameters, function.parameters))
      if (spec.kind == Kind::Unknown) {
        open.push_back(parameter.name);
        needsAny |= !isTuned(parameter) && !parameter.annotatedType;
      } else if (spec.kind == Kind::Runtime && !flags.skipsHooks) {
        open.push_back(parameter.name);
      }
    DiagnosticEngine attempt;
    auto names = LaunchTracer(program, attempt).listHeuristics(kernel);
    if (!names && needsAny)
      reportWithAdvice(attempt,
                       "give every constant of the kernel a value, in the signature or in "
                       "the config file's `constants`",
                       diagnostics);
    for (const std::string &name : names.value_or(std::vector<std::string>()))
      if ((llvm::is_contained(open, name) || isLaunchOption(name)) && !isSetByUser(name))
        function.heuristics.push_back(name);
  }

  void reportUnknown() {
    std::vector<std::string> names, types, values;
    for (auto [parameter, spec] : llvm::zip(kernel.parameters, function.parameters)) {
      if (spec.kind != Kind::Unknown)
        continue;
      names.push_back("`" + parameter.name + "`");
      bool looksLikePointer = llvm::StringRef(parameter.name).contains_insensitive("ptr");
      if (parameter.isConstexpr)
        values.push_back(fmt::format(R"("{}": 128)", parameter.name));
      else
        types.push_back(
            fmt::format(R"("{}": "{}")", parameter.name, looksLikePointer ? "*fp32" : "i32"));
    }
    if (names.empty())
      return;
    std::vector<std::string> members;
    if (!types.empty())
      members.push_back(R"("signature": {)" + llvm::join(types, ", ") + "}");
    if (!values.empty())
      members.push_back(R"("constants": {)" + llvm::join(values, ", ") + "}");
    Diagnostic error{
        Severity::Error, kernel.range,
        fmt::format("`{}` has no type or value for {}", kernel.name, llvm::join(names, ", "))};
    error.addNote({}, fmt::format("annotate them, pass --signature, or paste this into the config "
                                  "file and correct it:\n{{\n  \"{}\": {{\n    {}\n  }}\n}}",
                                  function.name, llvm::join(members, ",\n    ")));
    diagnostics.report(std::move(error));
  }

  void addGridArgument(const GridArgument &argument) {
    std::string name = argument.name.getText().str();
    if (llvm::any_of(kernel.parameters, [&](const KernelParameter &p) { return p.name == name; }))
      diagnostics.error(argument.name,
                        "`" + name + "` is already a parameter of `" + kernel.name + "`");
    else
      function.stub.push_back({name, static_cast<unsigned>(function.stub.size()), argument.type});
  }

  void buildStub() {
    std::vector<StubParameter> &stub = function.stub;
    for (auto [parameter, spec] : llvm::zip(kernel.parameters, function.parameters)) {
      if (spec.kind == Kind::Listed)
        stub.push_back({.name = parameter.name, .type = {}, .listed = spec.values});
      if (spec.kind != Kind::Runtime)
        continue;
      for (const auto &[name, type] : expandParameter({parameter.name, spec.type}))
        stub.push_back({.name = name, .type = type});
    }
    size_t ownCount = stub.size();
    if (function.entry)
      for (const GridArgument &argument : function.entry->gridArguments)
        addGridArgument(argument);
    llvm::StringSet<> names;
    for (const StubParameter &parameter : stub)
      if (!names.insert(parameter.name).second)
        diagnostics.error(kernel.range, "two arguments would be named `" + parameter.name +
                                            "`; rename a parameter or a field");
    unsigned slots = 0;
    for (bool listed : {false, true})
      for (StubParameter &parameter : llvm::MutableArrayRef(stub).take_front(ownCount))
        if (parameter.listed.empty() != listed)
          parameter.slot = slots++;

    if (function.entry)
      for (const BufferEntry &buffer : function.entry->buffers)
        if (const StubParameter *pointer = findStubParameter(function, buffer.name.getText());
            !pointer || !pointer->type.type.isPointer())
          diagnostics.error(buffer.name, "`" + function.name + "` has no pointer parameter `" +
                                             buffer.name.getText() + "`");

    if (function.entry && function.entry->workspace)
      for (const BufferEntry &scratch : *function.entry->workspace)
        if (std::optional<size_t> index = findParameter(scratch.name))
          if (const ArgumentType &type = function.parameters[*index].type;
              !type.type.isPointer() || !type.isScalar())
            diagnostics.error(scratch.name, "only a pointer can point into the workspace");
  }

  Program &program;
  const Kernel &kernel;
  const KernelFlags &flags;
  DiagnosticEngine &diagnostics;
  FunctionSpec function;
};

struct Selection {
  const Kernel *kernel;
  const ConfigEntry *entry = nullptr;
};

/// Whether annotations give every run-time parameter a type. Constants may come from decorators.
bool isAnnotated(const Kernel &kernel) {
  return llvm::all_of(kernel.parameters, [](const KernelParameter &parameter) {
    return parameter.isConstexpr || parameter.annotatedType || hasConstantDefault(parameter);
  });
}

class Selector {
public:
  Selector(Program &program, llvm::ArrayRef<ConfigEntry> entries, DiagnosticEngine &diagnostics)
      : program(program), entries(entries), diagnostics(diagnostics) {}

  /// The entry of that name, else the entries of that kernel, else the kernel alone.
  std::vector<Selection> selectNamed(llvm::StringRef name) {
    for (SourceRange ConfigEntry::*field : {&ConfigEntry::name, &ConfigEntry::kernel}) {
      for (const ConfigEntry &entry : entries)
        if ((entry.*field).getText() == name)
          add(entry.kernel.getText(), entry.kernel, &entry);
      if (!selected.empty() || diagnostics.hasErrors())
        return selected;
    }
    add(name, {}, nullptr);
    return selected;
  }

  /// Every kernel that has a signature. If none has, all of them, so that each says what it lacks.
  std::vector<Selection> selectAll(const KernelFlags &flags) {
    for (const ConfigEntry &entry : entries)
      add(entry.kernel.getText(), entry.kernel, &entry);
    std::vector<Selection> untyped;
    for (const Kernel &kernel : program.getKernels()) {
      auto isSame = [&](const Selection &other) { return other.kernel == &kernel; };
      if (!kernel.isHelper && llvm::none_of(selected, isSame))
        (isAnnotated(kernel) || flags.signature ? selected : untyped).push_back({&kernel});
    }
    if (flags.hasHostFunctions)
      return selected;
    if (selected.empty() && !diagnostics.hasErrors())
      return untyped;
    if (entries.empty())
      for (const Selection &skipped : untyped)
        diagnostics.warning(skipped.kernel->range,
                            "`" + skipped.kernel->name + "` is not compiled: it has no signature");
    return selected;
  }

private:
  void add(llvm::StringRef name, SourceRange where, const ConfigEntry *entry) {
    if (const Kernel *kernel = program.findKernel(name)) {
      selected.push_back({kernel, entry});
      return;
    }
    std::vector<llvm::StringRef> names;
    for (const Kernel &kernel : program.getKernels())
      names.emplace_back(kernel.name);
    std::string advice = didYouMean(name, names);
    if (advice.empty() && !names.empty())
      advice = "; it has " + llvm::join(names, ", ");
    diagnostics.error(where, "the source has no kernel named `" + name + "`" + advice);
  }

  Program &program;
  llvm::ArrayRef<ConfigEntry> entries;
  DiagnosticEngine &diagnostics;
  std::vector<Selection> selected;
};

} // namespace

std::optional<std::vector<FunctionSpec>> resolveFunctions(Program &program,
                                                          llvm::ArrayRef<ConfigEntry> entries,
                                                          const KernelFlags &flags,
                                                          DiagnosticEngine &diagnostics) {
  Selector selector(program, entries, diagnostics);
  std::vector<Selection> selected =
      flags.kernelName.empty() ? selector.selectAll(flags) : selector.selectNamed(flags.kernelName);
  if (selected.empty() && !flags.hasHostFunctions && !diagnostics.hasErrors())
    diagnostics.error("the source has no @triton.jit kernel");
  if (selected.size() > 1 && (flags.signature || !flags.outName.empty())) {
    std::vector<llvm::StringRef> names;
    for (auto [kernel, entry] : selected)
      names.push_back(entry ? entry->name.getText() : kernel->name);
    diagnostics.error(fmt::format("{} is for one kernel; pick one of {} with --kernel-name",
                                  flags.signature ? "--signature" : "--out-name",
                                  llvm::join(names, ", ")));
  }
  if (diagnostics.hasErrors())
    return std::nullopt;

  std::vector<FunctionSpec> functions;
  for (auto [kernel, entry] : selected)
    if (auto function = FunctionResolver(program, *kernel, entry, flags, diagnostics).resolve())
      functions.push_back(std::move(*function));
  return diagnostics.hasErrors() ? std::nullopt : std::optional(std::move(functions));
}

} // namespace tritonc
