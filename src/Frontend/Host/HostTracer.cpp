// Running a host function along each of its paths.

#include "HostPath.h"

#include "../ProgramState.h"

#include <fmt/ranges.h>

namespace tritonc {

using namespace frontend;

std::string LaunchedKernel::getIdentity() const {
  std::string text =
      fmt::format("{} {} {} {} {} {} {} {}", fmt::ptr(kernel), numWarps, numStages, choices,
                  allocations, flags.cooperative, flags.dependent.has_value(), mayFuse);
  for (const Binding &binding : bindings)
    text += std::visit([](const auto &each) { return " " + each.str(); }, binding);
  return text;
}

bool LaunchedKernel::isSame(const LaunchedKernel &other) const {
  // The texts tell 0.0 from -0.0.
  return kernel == other.kernel && bindings == other.bindings &&
         getIdentity() == other.getIdentity();
}

std::vector<RuntimeParameter> LaunchedKernel::listParameters() const {
  std::vector<RuntimeParameter> parameters;
  for (auto [parameter, binding] : llvm::zip(kernel->parameters, bindings))
    if (const auto *type = std::get_if<ArgumentType>(&binding))
      llvm::append_range(parameters, expandParameter({parameter.name, *type}));
  return parameters;
}

namespace {

constexpr size_t maxCases = 512;
constexpr size_t maxPaths = 8 * maxCases;

/// The Python values of one call's arguments.
class ArgumentMaker {
public:
  explicit ArgumentMaker(HostPath &path)
      : path(path), evaluator(path.evaluator), signature(path.exploration.signature) {}

  /// By the names of the signature.
  Value run() {
    Dict values;
    for (const auto &[name, constant] : signature.constants)
      values.set(makeString(name), convert(constant));
    for (const HostParameter &parameter : signature.parameters)
      values.set(makeString(parameter.name), make(parameter));
    return Value::of(std::move(values));
  }

private:
  /// A config file spells a dtype as PyTorch does, or as Triton does.
  Value convert(const Constant &constant) {
    const auto *text = constant.getIf<std::string>();
    if (text && text->starts_with("torch."))
      return evaluator.getAttribute(Value::of(&evaluator.getLibraryModule("_torch")),
                                    StringRef(*text).split('.').second);
    return toValue(evaluator, constant);
  }

  size_t pick(std::optional<unsigned> slot) {
    return slot ? *path.pin(HostExpr::argument(*slot)) : 0;
  }

  Value make(const HostParameter &parameter) {
    if (parameter.kind == HostParameter::Kind::Listed)
      return convert(parameter.listed[pick(parameter.slot)]);
    if (parameter.kind == HostParameter::Kind::Scalar) {
      Value value = makeLaunchValue(asStubParameter(parameter));
      return makeLaunchNumber(value.as<LaunchValue>()->kind, value.as<LaunchValue>()->expr);
    }
    if (parameter.givenSlot && !pick(parameter.givenSlot))
      return {};
    Values shape, strides;
    for (auto [axis, size] : llvm::enumerate(parameter.shape)) {
      path.require(lessEqual(0, size), Refusal::Kind::Raised, "a size is negative");
      shape.push_back(makeLaunchNumber(LaunchValue::Kind::Integer, size));
      if (parameter.strideSlot)
        strides.push_back(makeLaunchNumber(LaunchValue::Kind::Integer,
                                           HostExpr::argument(*parameter.strideSlot + axis)));
    }
    return evaluator.callWith(*evaluator.getLibraryModule("_calls").find("make_tensor"),
                              {makeInteger(static_cast<int64_t>(path.addArgument(parameter.slot))),
                               Value::of(parameter.types[pick(parameter.typeSlot)]),
                               makeTuple(shape),
                               parameter.strideSlot ? makeTuple(strides) : Value()});
  }

  HostPath &path;
  Evaluator &evaluator;
  const HostSignature &signature;
};

class Explorer {
public:
  Explorer(Evaluator &evaluator, Exploration &exploration, DiagnosticEngine &diagnostics)
      : evaluator(evaluator), exploration(exploration), function(exploration.function),
        program(exploration.trace.program), diagnostics(diagnostics) {}

  void run() {
    do {
      exploration.trace = {};
      exploration.answers.clear();
      program.slots = exploration.signature.slots;
      refuseOtherDevices();
      size_t paths = 0;
      do {
        followPath();
        checkLimits(++paths);
      } while (!exploration.options.call && turn());
    } while (std::exchange(exploration.isStale, false));

    if (!exploration.options.call &&
        llvm::all_of(program.cases, [](auto &each) { return each.refusal; })) {
      Refusal last =
          program.cases.empty() ? Refusal{.range = function.range} : *program.cases.back().refusal;
      for (const HostCase &each : program.cases)
        last = each.conditions.size() == longestRefusal ? *each.refusal : last;
      failAt(last.range, "no call of `{}` can succeed: {}", function.name, last.message);
    }
    if (program.cases.empty() || !program.cases.back().conditions.empty())
      program.cases.push_back(
          {{}, Refusal{Refusal::Kind::NotBuilt, "no case was built for these sizes"}});
  }

private:
  /// The other slots are checked against the signature, but a plan tries many values of this one.
  void refuseOtherDevices() {
    const HostSlot &limits = program.slots[multiprocessorsSlot];
    const HostValues *call = exploration.options.call;
    HostExpr isOther = equal(limits.test(HostExpr::argument(multiprocessorsSlot)), 0);
    if (limits.isBounded && (!call || isOther.evaluate(*call)))
      program.cases.push_back({{isOther},
                               Refusal{Refusal::Kind::NotBuilt,
                                       "it was built for devices whose multiprocessors number " +
                                           limits.describeLimits()}});
  }

  /// Sets the answers for the next path, if there is one.
  bool turn() {
    std::vector<bool> &answers = exploration.answers;
    while (!answers.empty() && !answers.back())
      answers.pop_back();
    if (!answers.empty())
      answers.back() = false;
    return !answers.empty();
  }

  void checkLimits(size_t paths) const {
    if (paths <= maxPaths && static_cast<size_t>(llvm::count_if(program.cases, [](auto &each) {
                               return !each.refusal;
                             })) <= maxCases)
      return;
    std::vector<std::set<std::string>> tests(program.slots.size());
    for (const HostCase &each : program.cases)
      for (const HostExpr &condition : each.refusal ? std::vector<HostExpr>() : each.conditions)
        for (unsigned slot : collectSlots(condition))
          tests[slot].insert(condition.str());
    auto most = llvm::max_element(tests, [](auto &a, auto &b) { return a.size() < b.size(); });
    failAt(function.range,
           "`{}` has more than the limit of 512 cases; most depend on `{}`, so give that a short "
           "list of values",
           function.name, program.slots[most - tests.begin()].name);
  }

  Value findCallee(Value &owner) {
    Value callee = Value::of(&evaluator.getMainModule());
    for (StringRef part : llvm::split(function.name, '.'))
      callee = evaluator.getAttribute(owner = callee, part);
    return callee;
  }

  void call(HostPath &path) {
    using Convention = HostFunction::Convention;
    Value owner;
    Value callee = findCallee(owner);
    Values parameters;
    for (const HostFunction::Parameter &parameter : function.parameters)
      parameters.push_back(makeTuple({makeString(parameter.name), makeBool(parameter.isStarred),
                                      makeBool(parameter.isKeywordOnly)}));
    Namespace &calls = evaluator.getLibraryModule("_calls");
    Value receiver;
    if (function.convention == Convention::Method)
      receiver = Value::of(Record{owner});
    else if (function.convention == Convention::Autograd)
      receiver = evaluator.callWith(
          *calls.find("Context"),
          makeBool(exploration.signature.savesForBackward || function.name.ends_with(".backward")));
    evaluator.callWith(*calls.find("call"),
                       {callee, makeList(parameters), ArgumentMaker(path).run(), receiver,
                        makeBool(function.convention == Convention::List)});
  }

  /// A call of the C function always starts from the modules as their import left them.
  void rejectState(const Journal::Trial &trial, SourceRange where) {
    std::string what = !trial.names.empty() ? "`" + trial.names.front().first.second.str() + "`"
                       : !trial.variables.empty()
                           ? "`" + trial.variables.front().first.second.str() + "`"
                       : !trial.objects.empty() ? describe(trial.objects.front().second.first)
                                                : "";
    if (!what.empty())
      failAt(where,
             "`{}` changes {}, which outlives the call; a host function can keep nothing, so make "
             "that a parameter",
             function.name, what);
  }

  void followPath() {
    HostPath path(evaluator, exploration);
    evaluator.begin(diagnostics);
    bool wasStale = exploration.isStale;
    std::shared_ptr<Scope> globals = evaluator.getMainModule().getScope();
    exploration.isStale = wasStale;
    Journal &journal = evaluator.getJournal();
    journal.begin();
    Value outcome = evaluator.attempt(globals, function.range, [&] { return call(path), Value(); });
    Journal::Trial trial = journal.end();
    journal.undo(trial);
    Value failure = evaluator.attempt(globals, function.range, [&] {
      if (!outcome.is<Error>())
        rejectState(trial, function.range);
      size_t known = program.cases.size();
      path.finish(outcome.as<Error>());
      if (program.cases.size() > known && program.cases.back().refusal)
        longestRefusal = std::max(longestRefusal, program.cases.back().conditions.size());
      return Value();
    });
    if (auto *error = failure.as<Error>())
      throw *error;
  }

  Evaluator &evaluator;
  Exploration &exploration;
  const HostFunction &function;
  HostProgram &program;
  DiagnosticEngine &diagnostics;
  /// The conditions of the exception that comes furthest, which is the one worth reporting.
  size_t longestRefusal = 0;
};

/// Two snapshots of one kernel with the same variables.
bool isSameKernel(const Function &a, const Function &b) {
  return a.body.data() == b.body.data() &&
         std::ranges::equal(a.closure->variables, b.closure->variables, [](auto &x, auto &y) {
           return x.first == y.first && areIdentical(x.second, y.second);
         });
}

} // namespace

std::optional<HostTrace> HostTracer::trace(const HostFunction &function,
                                           const HostSignature &signature,
                                           const HostTraceOptions &options,
                                           DiagnosticEngine &diagnostics) {
  std::scoped_lock lock(impl.mutex);
  Evaluator &evaluator = impl.getEvaluator(&options.target, /*isForHost=*/true);
  auto findKernel = [&](const Value &launched, bool debug) -> const Kernel & {
    for (const Program::Impl::Launched &known : impl.launched)
      if (known.evaluator == &evaluator && known.debug == debug &&
          isSameKernel(*known.function.as<Function>(), *launched.as<Function>()))
        return known.kernel;
    return impl.launched
        .emplace_back(describeKernel(evaluator, launched), launched, &evaluator, debug)
        .kernel;
  };
  Exploration exploration{function, signature, options, findKernel};
  bool succeeded = true;
  runOnLargeStack([&] {
    try {
      Explorer(evaluator, exploration, diagnostics).run();
    } catch (Error &error) {
      diagnostics.report(std::move(error.diagnostic));
      succeeded = false;
    }
  });
  return succeeded ? std::optional(std::move(exploration.trace)) : std::nullopt;
}

} // namespace tritonc
