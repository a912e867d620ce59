// What the prelude's `torch` and its launches need of the host function that is being traced.

#include "Builtin.h"

#include "../Host/HostPath.h"
#include "../KernelLayers.h"
#include "../ProgramState.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using Kind = LaunchValue::Kind;

static HostExpr toCondition(const Value &value) {
  std::optional<HostExpr> truth = asHostInteger(value);
  return truth ? *truth : isTrue(value);
}

static Value isKnown(Call &call) {
  HostExpr condition = toCondition(call["condition"]);
  return makeBool(condition.asConstant() ? condition != 0 : HostPath::get().isKnown(condition));
}

static Value check(Call &call) {
  HostExpr condition = toCondition(call["condition"]);
  if (condition != 1)
    HostPath::get().require(condition, Refusal::Kind::Raised, call.string("message"));
  return {};
}

static Value select(Call &call) {
  return makeLaunchNumber(
      Kind::Integer,
      choose(toCondition(call["condition"]), toHostInteger(call["a"]), toHostInteger(call["b"])));
}

static Value exposeAddress(Call &call) {
  Allocation &allocation = HostPath::get().getAllocation(call["storage"]);
  allocation.hasEscaped = true;
  return makeLaunchNumber(Kind::Integer, allocation.address);
}

/// Whether all of an allocation is free to become a result of this size.
static Value isWholeAllocation(Call &call) {
  HostPath &path = HostPath::get();
  const Allocation &allocation = path.getAllocation(call["storage"]);
  return makeBool(allocation.bytes && !allocation.result &&
                  path.isKnown(equal(*allocation.bytes, toHostInteger(call["bytes"]))));
}

/// The copy is skipped if the caller wants no such result, or has it where it is already.
static Value returnCopy(Call &call) {
  HostPath &path = HostPath::get();
  path.addResult(call["copy"]);
  path.results.back().isCopy = true;
  if (const Allocation &viewed = path.getAllocation(getField(call["source"], "_storage"));
      !viewed.bytes)
    path.results.back().viewOf = viewed.address.value();
  HostExpr target = path.getAddress(call["copy"]);
  HostExpr isNeeded = logicalNot(equal(target, 0));
  if (isTrue(call["is_dense"]))
    isNeeded = both(isNeeded, logicalNot(equal(target, path.getAddress(call["source"]))));
  llvm::SaveAndRestore condition(path.stepCondition, isNeeded);
  return call.evaluator.callWith(call["fill"], {});
}

static bool anyPart(const Value &value, llvm::function_ref<bool(const Value &)> matches,
                    unsigned depth = 0) {
  spendItems(1);
  auto search = [&](const Value &part) { return depth < 8 && anyPart(part, matches, depth + 1); };
  if (value.is<Dict>())
    return llvm::any_of(llvm::make_second_range(value.as<Dict>()->getItems()), search);
  return matches(value) ||
         ((value.is<Sequence>() || value.is<Record>()) && llvm::any_of(getParts(value), search));
}

/// A cached function runs anew in each call, which only a new tensor could show.
static Value checkCached(Call &call) {
  HostPath *path = HostPath::find();
  auto isNew = [&](const Value &part) {
    return isHostTensor(part) && path->getAllocation(getField(part, "_storage")).bytes;
  };
  if (path && anyPart(call["result"], isNew))
    fail("`{}` keeps a tensor from one call to the next; make it a parameter",
         toRepr(call["function"]));
  return call["result"];
}

static const InstanceOptions &getTarget(Call &call) {
  if (!call.evaluator.isForHost())
    HostPath::get();
  return *call.evaluator.getTarget();
}

static Value countMultiprocessors(Call &call) {
  // Enough programs for most CPUs, and a fixed number, so that results do not depend on the
  // machine.
  constexpr int64_t onCpu = 32;
  if (getTarget(call).backend == "cpu")
    return makeInteger(onCpu);
  return Value::of(LaunchValue{Kind::Integer, HostExpr::argument(multiprocessorsSlot)});
}

static Value launch(Call &call) {
  Arguments arguments;
  for (const Value &value : call.items("args"))
    arguments.push_back({value});
  for (const auto &[name, value] : call["named"].as<Dict>()->getItems())
    arguments.push_back({value, toString(name)});
  launchKernel(HostPath::get(), call["kernel"], std::move(arguments), *call["options"].as<Dict>(),
               call["grid"]);
  return {};
}

/// As in Triton, a key is the values that the decorator names, and the type of every tensor.
static Value pickConfig(Call &call) {
  HostPath &path = HostPath::get();
  auto describeOpen = [&](const Value &value) {
    auto *open = value.as<LaunchValue>();
    return open ? makeString(path.facts.simplify(open->expr).str()) : value;
  };
  std::string key;
  for (const Value &value : call.items("key"))
    key += isHostTensor(value) ? "" : toRepr(mapLeaves(value, describeOpen)) + " ";
  for (const Value &value : call.items("arguments"))
    key += isHostTensor(value) ? toRepr(getField(value, "dtype")) : "";
  std::vector<std::string> configs;
  for (const Value &config : call.items("configs")) {
    std::vector<std::string> entries;
    for (const auto &[name, value] : config.as<Dict>()->getItems())
      entries.push_back(toString(name) + "=" + toRepr(mapLeaves(value, describeOpen)));
    configs.push_back(llvm::join(entries, " "));
  }
  return makeInteger(
      static_cast<int64_t>(path.pickConfig(*call["kernel"].as<Function>(), key, configs)));
}

static const Function::Decorator &getDecorator(Call &call) {
  return call["kernel"].as<Function>()->decorators[call.integer("index")];
}

/// An argument of a decorator, or without a keyword the decorator itself.
static Value readDecorator(Call &call) {
  Evaluator &evaluator = call.evaluator;
  const Function::Decorator &decorator = getDecorator(call);
  if (call.has("keyword"))
    return readDecoratorArgument(evaluator, decorator, call.string("keyword"),
                                 call.integer("position"));
  Value value = evaluator.attempt(decorator.scope, decorator.expr->range,
                                  [&] { return evaluator.evaluate(*decorator.expr); });
  rejectUnknown(value);
  return value;
}

/// A tuple of the value, which is empty if there is none.
static Value readAssigned(Call &call) {
  std::optional<Value> value =
      findAssigned(call["kernel"], getDecorator(call), call.string("setting"));
  return makeTuple(value ? Values{*value} : Values());
}

/// What a function returns, or `fallback` if it cannot be evaluated.
static Value callOr(Call &call) {
  Evaluator &evaluator = call.evaluator;
  Value result =
      evaluator.attempt(call["function"].as<Function>()->closure, evaluator.getPosition(),
                        [&] { return evaluator.callWith(call["function"], {}); });
  return result.is<Error>() ? call["fallback"] : result;
}

/// The index and the kind of each decorator that bears on a launch, from the innermost out.
static Value listDecorators(Call &call) {
  Values listed;
  ArrayRef<Function::Decorator> decorators = call["kernel"].as<Function>()->decorators;
  for (size_t index = decorators.size(); index-- > 0;) {
    StringRef name = getFinalName(*decorators[index].expr);
    StringRef kind = name == "heuristics"                                    ? name
                     : name.ends_with("autotune") && name != "user_autotune" ? "autotune"
                                                                             : "other";
    if (!name.contains("jit") && name != "staticmethod" && !decorators[index].returnsKernel)
      listed.push_back(
          makeTuple({makeInteger(static_cast<int64_t>(index)), makeString(kind.str())}));
  }
  return makeList(std::move(listed));
}

static Value listParameters(Call &call) {
  Value function = call["function"];
  while (function.is<Function>() &&
         function.as<Function>()->attributes.find(makeString("__wrapped__")))
    function = Value(*function.as<Function>()->attributes.find(makeString("__wrapped__")));
  if (!function.is<Function>())
    call.reject("function", "a function");
  Values names;
  for (const ast::Parameter &parameter : function.as<Function>()->parameters)
    names.push_back(makeString(parameter.name.str()));
  return makeList(std::move(names));
}

[[noreturn]] static Value rejectUnsupported(Call &call) {
  throwError(
      Error::Kind::NeedsHost,
      fmt::format(
          "{} is not supported in a host function; pass its result in, or compute it in a kernel",
          call.string("what")));
}

[[noreturn]] static Value rejectWait(Call &call) {
  fail("{} waits for the device, which a host function cannot do; pass in the value, or what is "
       "made from it",
       call.string("what"));
}

ArrayRef<Builtin> getTraceBuiltins() {
  static constexpr Builtin table[] = {
      {"_known", "condition", isKnown},
      {"_check", "condition, message", check},
      {"_select", "condition, a, b", select},
      {"_unsupported", "what", rejectUnsupported},
      {"_wait", "what", rejectWait},
      {"_requires_grad", "",
       [](Call &) { return makeBool(HostPath::get().exploration.signature.savesForBackward); }},
      {"_multiprocessors", "", countMultiprocessors},
      {"_shared_memory", "", [](Call &call) { return makeInteger(getTarget(call).sharedBytes); }},
      {"_allocate", "bytes",
       [](Call &call) {
         return makeInteger(
             static_cast<int64_t>(HostPath::get().allocate(toHostInteger(call["bytes"]))));
       }},
      {"_address", "storage", exposeAddress},
      {"_check_cached", "function, result", checkCached},
      {"_is_whole_allocation", "storage, bytes", isWholeAllocation},
      {"_return", "value",
       [](Call &call) { return HostPath::get().addResult(call["value"]), Value(); }},
      {"_return_copy", "copy, source, is_dense, fill", returnCopy},
      {"_parameters", "function", listParameters},
      {"_decorators", "kernel", listDecorators},
      {"_decorator", "kernel, index, keyword=None, position=-1", readDecorator},
      {"_assigned", "kernel, index, setting", readAssigned},
      {"_pre_run_hooks", "kernel",
       [](Call &call) { return makeList(listPreRunHooks(call["kernel"])); }},
      {"_call_or", "function, fallback", callOr},
      {"_is_open", "value", [](Call &call) { return makeBool(call["value"].is<LaunchValue>()); }},
      {"_state", "kernel",
       [](Call &call) {
         return HostPath::get()
             .kernelStates
             .try_emplace(call["kernel"].as<Function>()->body.data(), Value::of(Dict()))
             .first->second;
       }},
      {"_pick_config", "kernel, key, arguments, configs", pickConfig},
      {"_launch", "kernel, args, named, options, grid", launch},
      {"_load_source", "name, text",
       [](Call &call) {
         return Value::of(&call.evaluator.loadText(call.string("name"), call.string("text")));
       }},
  };
  return table;
}

} // namespace tritonc::frontend
