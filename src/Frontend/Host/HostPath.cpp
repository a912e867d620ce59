#include "HostPath.h"

#include <fmt/ranges.h>

#include <bit>

namespace tritonc::frontend {

using Op = HostExpr::Kind;
using SlotKind = HostSlot::Kind;

/// The slots from here on stand in for the addresses of allocations.
static constexpr unsigned firstPlaceholder = 1U << 24;
/// The most values that are built for a number that has no list.
static constexpr int64_t maxPinnedValues = 256;
static constexpr size_t maxLaunches = 20'000;
/// The configs of one launch that may fail to compile before the failure is reported.
static constexpr size_t maxExcluded = 8;

unsigned Exploration::findSlot(HostSlot slot) {
  std::vector<HostSlot> &slots = trace.program.slots;
  auto own = llvm::drop_begin(slots, signature.slots.size());
  auto found = llvm::find_if(own, [&](const HostSlot &each) { return each.name == slot.name; });
  if (found != own.end())
    return found - slots.begin();
  slots.push_back(std::move(slot));
  return slots.size() - 1;
}

bool isHostTensor(const Value &value) {
  return value.is<Record>() && value.as<Record>()->find("_storage");
}

const Value &getField(const Value &object, StringRef name) {
  return *object.as<Record>()->find(name);
}

HostExpr toHostInteger(const Value &value) {
  if (isHostTensor(value))
    callSpecial(value, "__index__");
  std::optional<HostExpr> integer = asHostInteger(value);
  if (!integer)
    fail("expected an integer, but this is {}", describe(value));
  return *integer;
}

HostPath::HostPath(Evaluator &evaluator, Exploration &exploration)
    : evaluator(evaluator), exploration(exploration), facts(exploration.trace.program.slots),
      repeatedAnswers(exploration.answers.size()) {}

HostPath *HostPath::find() {
  LaunchContext *context = LaunchContext::getCurrent();
  auto *path = context && context->isOfHostFunction() ? static_cast<HostPath *>(context) : nullptr;
  return path && !path->evaluator.isImporting() ? path : nullptr;
}

HostPath &HostPath::get() {
  if (HostPath *path = find())
    return *path;
  throwError(Error::Kind::NeedsHost, "this needs the device, which only a host function has");
}

std::string HostPath::describe(const HostExpr &expr) const {
  return expr.str(exploration.trace.program.getSlotNames());
}

//===--- Branches ---------------------------------------------------------===//

HostExpr HostPath::normalize(const HostExpr &expr) {
  // What a module computes outlives the path.
  return evaluator.isImporting() ? expr : facts.simplify(expr);
}

bool HostPath::isKnown(const HostExpr &condition) const {
  return facts.prove(facts.toTruth(facts.simplify(condition))) == true;
}

void HostPath::rejectAddresses(const HostExpr &expr) const {
  if (llvm::any_of(collectSlots(expr), [](unsigned slot) { return slot >= firstPlaceholder; }))
    fail("this depends on where a new tensor lies, which is not known when the call is planned");
}

void HostPath::learn(const HostExpr &condition) {
  isImpossible = !facts.learn(condition);
  if (isImpossible)
    throwError(Error::Kind::Fatal, "");
}

bool HostPath::decide(const HostExpr &given) {
  if (evaluator.isImporting()) {
    Facts declared(exploration.signature.slots);
    std::optional<bool> truth = declared.prove(declared.toTruth(declared.simplify(given)));
    return truth ? *truth : get().decide(given);
  }
  HostExpr condition = facts.toTruth(facts.simplify(given));
  if (std::optional<bool> truth = facts.prove(condition))
    return *truth;
  rejectAddresses(condition);
  std::vector<bool> &answers = exploration.answers;
  if (const HostValues *call = exploration.options.call) {
    HostValues values = *call;
    exploration.trace.program.callLibrary(values);
    answers.push_back(condition.evaluate(values) != 0);
  } else if (answered == answers.size()) {
    answers.push_back(true);
  }
  bool holds = answers[answered++];
  if (holds)
    conditions.push_back(condition);
  assumptions.push_back(holds ? condition : facts.negate(condition));
  learn(assumptions.back());
  return holds;
}

void HostPath::require(const HostExpr &given, Refusal::Kind kind, const llvm::Twine &message) {
  HostExpr condition = facts.toTruth(facts.simplify(given));
  std::optional<bool> truth = facts.prove(condition);
  if (truth == true)
    return;
  rejectAddresses(condition);
  Refusal refusal{kind, message.str(), evaluator.getPosition()};
  if (const HostValues *call = exploration.options.call; call && !truth) {
    HostValues values = *call;
    exploration.trace.program.callLibrary(values);
    truth = condition.evaluate(values) != 0;
  }
  if (truth == false) {
    refused = kind;
    raise("RuntimeError", refusal.message);
  }
  // An earlier path has come this far, and added the case.
  if (!truth && answered >= repeatedAnswers) {
    HostCase refusing{conditions, std::move(refusal)};
    refusing.conditions.push_back(facts.negate(condition));
    exploration.trace.program.cases.push_back(std::move(refusing));
  }
  learn(condition);
}

void HostPath::raiseIf(const HostExpr &condition, StringRef exception, const char *message) {
  if (evaluator.isImporting() || isKnown(condition))
    return LaunchContext::raiseIf(condition, exception, message);
  require(equal(condition, 0), Refusal::Kind::Raised, exception + ": " + message);
}

//===--- Constants from sizes ---------------------------------------------===//

bool HostPath::isBounded(const HostExpr &expr) const {
  const std::vector<HostSlot> &slots = exploration.trace.program.slots;
  return llvm::all_of(collectSlots(expr),
                      [&](unsigned slot) { return slot < slots.size() && slots[slot].isBounded; });
}

bool HostPath::isListed(const HostExpr &expr) const {
  const std::vector<HostSlot> &slots = exploration.trace.program.slots;
  return llvm::all_of(collectSlots(expr), [&](unsigned slot) {
    return slot < slots.size() && !slots[slot].values.empty();
  });
}

bool HostPath::decideOne(const HostExpr &number) {
  bool isOne = decide(equal(number, 1));
  // With the constant a kernel may not compile, as for `1 / (n - 1)`. Other calls are not to blame.
  isOfRange |= isOne && !isListed(number);
  return isOne;
}

void HostPath::rejectUnpinned(const HostExpr &expr, bool needsList) const {
  rejectAddresses(expr);
  const std::vector<HostSlot> &slots = exploration.trace.program.slots;
  auto read = collectSlots(expr).takeVector();
  const HostSlot &slot = slots[*llvm::max_element(read, [&](unsigned a, unsigned b) {
    return facts.getRange(HostExpr::argument(a)).max < facts.getRange(HostExpr::argument(b)).max;
  })];
  if (slot.kind == SlotKind::Stride || slot.kind == SlotKind::Address)
    fail("`{}` decides a constant here, but only a call knows it; leave `strided` out of the "
         "tensor's type, or let the kernel take it at run time",
         slot.name);
  needsList |= slot.isBounded || slot.kind == SlotKind::Real;
  Error error =
      makeError(Error::Kind::Invalid,
                fmt::format("`{}` decides a constant here, so it needs a list of values{}",
                            slot.name, needsList ? "" : " or a `max`"));
  std::string entry = slot.kind == SlotKind::Real
                          ? fmt::format(R"("constants": {{"{}": [1.0]}})", slot.name)
                          : fmt::format(R"("sizes": {{"{}": {}}})", slot.name,
                                        needsList ? "[64, 128]" : R"({"max": 4096})");
  error.diagnostic.addNote({}, "paste this into the entry of `" + exploration.function.name +
                                   "` in the config file, and correct it:\n  " + entry);
  throw error;
}

static bool hasPowerOfTwo(const HostExpr &expr) {
  return expr.kind() == Op::ShiftLeft || llvm::any_of(expr.operands(), hasPowerOfTwo);
}

/// Takes a path on which less of an expression is open. It goes by the expression's structure, so
/// that `min(next_power_of_2(n), 1024)` costs twelve cases, and not one for each `n`.
void HostPath::pinPart(const HostExpr &expr) {
  const std::vector<HostExpr> &operands = expr.operands();
  HostFacts::Range range = facts.getRange(expr);
  // What only a search has proven must be learnt, for the expression to get simpler.
  auto settle = [&](const HostExpr &test) { learn(decide(test) ? test : equal(test, 0)); };
  auto takeLeast = [&](const HostExpr &part) {
    isOfRange |= !isListed(part);
    settle(lessEqual(part, facts.getRange(part).min));
  };
  for (unsigned slot : collectSlots(expr))
    if (isListed(HostExpr::argument(slot)))
      return takeLeast(HostExpr::argument(slot));
  if (isTruth(expr) || expr.kind() == Op::Select)
    return settle(isTruth(expr) ? expr : operands[0]);
  if (expr.kind() == Op::Min || expr.kind() == Op::Max)
    return settle(lessEqual(operands[0], operands[1]));
  // Even 32 bits of a size would be too many cases to have been meant.
  if (expr.kind() == Op::BitLength && range.max > 30 && !isBounded(expr) &&
      !exploration.options.call)
    rejectUnpinned(expr, /*needsList=*/false);
  if (range.min > range.max - maxPinnedValues && range.min >= INT32_MIN &&
      (!hasPowerOfTwo(expr) || expr.kind() == Op::BitLength))
    return takeLeast(expr);
  if (expr.kind() == Op::Argument) {
    for (const LibraryCall &call : exploration.trace.program.libraryCalls)
      if (call.slot == expr.value()) {
        LibraryCall known = call;
        for (HostExpr &operand : known.operands)
          operand = pinValue(operand);
        return learn(equal(expr, known.evaluate({})));
      }
    if (const HostValues *call = exploration.options.call; call && expr.value() < firstPlaceholder)
      return learn(equal(expr, expr.evaluate(*call)));
    rejectUnpinned(expr, /*needsList=*/true);
  }
  auto open = llvm::find_if(operands, isTruth);
  pinValue(open != operands.end() ? *open : operands[operands[0].asConstant() ? 1 : 0]);
}

int64_t HostPath::pinValue(const HostExpr &given) {
  HostExpr expr = facts.simplify(given);
  for (; !expr.asConstant(); expr = facts.simplify(expr)) {
    spendOperations(100);
    pinPart(expr);
  }
  return expr.value();
}

std::optional<int64_t> HostPath::pin(const HostExpr &expr) {
  int64_t value = get().pinValue(expr);
  isOfEmptySize |= value == 0 && hasPowerOfTwo(expr);
  return value;
}

std::optional<std::string> HostPath::print(const LaunchValue &value) {
  if (exploration.options.call || isListed(facts.simplify(value.expr)) || evaluator.isImporting())
    return std::nullopt;
  // A message may name the number, but nothing may depend on that text.
  if (!inexactText)
    inexactText = makeError(
        Error::Kind::Invalid,
        fmt::format("this needs `{}` as text, so it needs a list of values", describe(value.expr)),
        evaluator.getPosition());
  return describe(value.expr);
}

std::optional<HostExpr> HostPath::callLibrary(StringRef name, std::vector<HostExpr> operands) {
  LibraryCall call{name.str(), std::move(operands)};
  for (HostExpr &operand : call.operands)
    operand = get().isListed(operand) ? pinValue(operand) : facts.simplify(operand);
  HostExpr result;
  if (llvm::all_of(call.operands, [](const HostExpr &operand) { return operand.asConstant(); })) {
    result = call.evaluate({});
  } else {
    auto texts = llvm::map_range(call.operands, [&](const HostExpr &e) { return describe(e); });
    size_t known = exploration.trace.program.slots.size();
    call.slot = exploration.findSlot(
        {SlotKind::Derived, fmt::format("{}({})", name, llvm::join(texts, ", ")), INT64_MIN});
    if (call.slot == known)
      exploration.trace.program.libraryCalls.push_back(call);
    result = HostExpr::argument(call.slot);
  }
  HostExpr isFinite =
      HostExpr::make(Op::FloatEqual, {HostExpr::make(Op::FloatSub, {result, result}), 0});
  raiseIf(equal(isFinite, 0), "ValueError", "math domain error");
  return result;
}

//===--- Memory -----------------------------------------------------------===//

size_t HostPath::addArgument(unsigned slot) {
  allocations.push_back({std::nullopt, HostExpr::argument(slot)});
  return allocations.size() - 1;
}

size_t HostPath::allocate(const HostExpr &bytes) {
  rejectAddresses(bytes);
  allocations.push_back({bytes, HostExpr::argument(firstPlaceholder + allocations.size())});
  return allocations.size() - 1;
}

Allocation &HostPath::getAllocation(const Value &number) {
  return allocations.at(*asInt64(number));
}

HostExpr HostPath::getAddress(const Value &tensor) {
  int64_t width = getField(tensor, "dtype").as<DType>()->getByteWidth();
  return getAllocation(getField(tensor, "_storage")).address +
         toHostInteger(getField(tensor, "_offset")) * width;
}

void HostPath::addResult(const Value &value) {
  using Kind = HostResult::Kind;
  HostResult &result = results.emplace_back();
  auto *open = value.as<LaunchValue>();
  if (std::optional<HostExpr> integer = asHostInteger(value)) {
    bool isBool = value.is<bool>() || (open && open->kind == LaunchValue::Kind::Bool);
    result = {isBool ? Kind::Boolean : Kind::Integer, *integer};
  } else if (std::optional<HostExpr> real = asHostFloat(value)) {
    result = {Kind::Real, *real};
  } else if (isHostTensor(value)) {
    result.kind = Kind::Tensor;
    result.type = *getField(value, "dtype").as<DType>();
    result.slot =
        exploration.findSlot({SlotKind::Address, fmt::format("result{}", results.size() - 1)});
    for (const Value &size : iterate(getField(value, "shape")))
      result.shape.push_back(toHostInteger(size));
    for (const Value &stride : iterate(getField(value, "_strides")))
      result.strides.push_back(toHostInteger(stride));
    getAllocation(getField(value, "_storage")).result = results.size() - 1;
  } else if (!value.isNone() && !value.is<DType>() && !value.is<std::string>()) {
    failAt(exploration.function.range, "`{}` returns {}, which C has no type for",
           exploration.function.name, frontend::describe(value));
  }
  rejectAddresses(result.value);
  for (const HostExpr &number :
       llvm::concat<const HostExpr>(result.shape, result.strides, ArrayRef(result.value)))
    if (exploration.trace.program.dependsOn(facts.simplify(number), multiprocessorsSlot))
      failAt(exploration.function.range,
             "a result of `{}` depends on the number of multiprocessors, which a plan cannot know; "
             "fix it with \"sizes\": {{\"device.multiprocessors\": 132}}",
             exploration.function.name);
}

//===--- Launches ---------------------------------------------------------===//

/// The sum over the sizes in which the tuned calls differ of the larger by the smaller.
static HostExpr measureDistance(const TunedCall &call, ArrayRef<TunedCall> all,
                                ArrayRef<HostSlot> slots) {
  constexpr int64_t unit = 64;
  HostExpr distance = 0;
  for (auto [number, slot] : llvm::enumerate(slots)) {
    int64_t own = call.values[number];
    HostExpr value = HostExpr::argument(number);
    if (llvm::all_of(all, [&](const TunedCall &other) { return other.values[number] == own; }))
      continue;
    if (slot.kind == SlotKind::Choice)
      distance = distance + (1 - equal(value, own)) * INT32_MAX;
    else if (slot.kind == SlotKind::Size || slot.kind == SlotKind::Integer)
      distance = distance + maximum(value, own) * unit / maximum(minimum(value, own), 1);
  }
  return distance;
}

const TunedCall *HostPath::findNearest(const std::string &site, ArrayRef<std::string> configs) {
  ArrayRef<TunedCall> all = exploration.options.tuned;
  std::vector<const TunedCall *> usable;
  for (const TunedCall &call : all)
    if (call.configs.contains(site) && llvm::is_contained(configs, call.configs.at(site).text))
      usable.push_back(&call);
  auto distance = [&](const TunedCall *call) {
    return measureDistance(*call, all, exploration.signature.slots);
  };
  for (ArrayRef<const TunedCall *> rest = usable; !rest.empty(); rest = rest.drop_front()) {
    auto agrees = [&](const TunedCall *other) {
      return other->configs.at(site) == rest[0]->configs.at(site);
    };
    auto isNoNearer = [&](const TunedCall *other) {
      return decide(lessEqual(distance(rest[0]), distance(other)));
    };
    if (llvm::all_of(rest, agrees) || llvm::all_of(rest.drop_front(), isNoNearer))
      return rest[0];
  }
  return nullptr;
}

size_t HostPath::pickConfig(const Function &kernel, const std::string &key,
                            ArrayRef<std::string> configs) {
  std::vector<std::string> &known = keys[kernel.name.str()];
  size_t number = llvm::find(known, key) - known.begin();
  if (number == known.size())
    known.push_back(key);
  std::string site = kernel.name.str() + (number ? fmt::format("#{}", number + 1) : "");
  std::vector<TuningSite> &sites = exploration.trace.sites;
  if (llvm::none_of(sites, [&](const TuningSite &each) { return each.name == site; })) {
    TuningSite &added = sites.emplace_back(site, "", configs);
    llvm::raw_string_ostream text(added.source);
    ast::print(kernel.body, text);
  }

  const TunedCall *nearest = findNearest(site, configs);
  ConfigPick &pick = picks[kernel.body.data()];
  pick = {site,
          {},
          {exploration.answers.begin(),
           exploration.answers.begin() + static_cast<ptrdiff_t>(answered)}};
  const std::set<std::string> &excluded = exploration.excluded[{pick.answers, site}];
  auto left =
      llvm::filter_to_vector(configs, [&](auto &config) { return !excluded.contains(config); });
  bool takesWinner = nearest && !excluded.contains(nearest->configs.at(site).text);
  pick.config =
      takesWinner ? nearest->configs.at(site) : TunedConfig{left.empty() ? configs[0] : left[0]};
  pick.hasAlternative = left.size() > 1 && excluded.size() < maxExcluded;
  return llvm::find(configs, pick.config.text) - configs.begin();
}

void HostPath::addLaunch(PendingLaunch launch) {
  if (launches.size() == maxLaunches)
    throwError(Error::Kind::Fatal, "a call makes more than the limit of 20,000 launches");
  // Each launch may be worth as much work as a kernel is.
  resetBudget();
  launch.step.condition = stepCondition;
  launches.push_back(std::move(launch));
}

//===--- The case ---------------------------------------------------------===//

static HostExpr replaceSlots(const HostExpr &expr, const std::map<unsigned, unsigned> &slots) {
  if (expr.kind() == Op::Argument && slots.contains(expr.value()))
    return HostExpr::argument(slots.at(expr.value()));
  std::vector<HostExpr> operands;
  for (const HostExpr &operand : expr.operands())
    operands.push_back(replaceSlots(operand, slots));
  return operands.empty() ? expr : HostExpr::make(expr.kind(), std::move(operands));
}

/// An allocation whose address the function has seen gets no number: an offset may lead to it.
std::vector<unsigned> HostPath::numberAllocations(const PendingLaunch &launch) const {
  std::vector<unsigned> numbers;
  std::map<unsigned, unsigned> seen;
  for (const HostExpr &argument : launch.step.arguments) {
    numbers.push_back(0);
    for (unsigned slot : collectSlots(argument))
      if (slot >= firstPlaceholder && !allocations[slot - firstPlaceholder].hasEscaped)
        numbers.back() = seen.try_emplace(slot, seen.size() + 1).first->second;
  }
  return numbers;
}

/// Gives each allocation that is no result a region, and says which slot holds each one's address.
std::map<unsigned, unsigned> HostPath::placeAllocations(HostCase &finished) {
  std::map<unsigned, Lifetime> lifetimes;
  for (auto [number, launch] : llvm::enumerate(launches))
    for (const HostExpr &argument : launch.step.arguments)
      for (unsigned slot : collectSlots(argument))
        if (slot >= firstPlaceholder && !allocations[slot - firstPlaceholder].result) {
          const Allocation &allocation = allocations[slot - firstPlaceholder];
          Lifetime first{facts.simplify(*allocation.bytes), allocation.hasEscaped ? 0 : number};
          lifetimes.try_emplace(slot, first).first->second.last =
              allocation.hasEscaped ? launches.size() : number;
        }
  std::vector<size_t> places;
  for (const HostExpr &bytes :
       layOutWorkspace(llvm::to_vector(llvm::make_second_range(lifetimes)), facts, places))
    finished.regions.push_back(
        {exploration.findSlot(
             {SlotKind::Address, fmt::format("workspace{}", finished.regions.size())}),
         bytes});

  std::map<unsigned, unsigned> slots;
  for (auto [slot, place] : llvm::zip(llvm::make_first_range(lifetimes), places))
    slots[slot] = finished.regions[place].slot;
  for (const Allocation &allocation : allocations) {
    if (!allocation.result)
      continue;
    HostResult &result = finished.results[*allocation.result];
    slots[allocation.address.value()] = result.slot;
    result.alignment = allocation.hasEscaped ? freshAlignment : 1;
  }
  return slots;
}

HostCase HostPath::makeCase() {
  HostCase finished{.conditions = conditions,
                    .results = results,
                    .isOfRange = isOfRange,
                    .isOfEmptySize = isOfEmptySize};
  for (HostResult &result : finished.results)
    for (HostExpr &number : llvm::concat<HostExpr>(result.shape, result.strides))
      number = facts.simplify(number);
  std::erase_if(launches, [&](const PendingLaunch &launch) {
    return llvm::any_of(launch.step.grid,
                        [&](const HostExpr &side) { return facts.simplify(side) == 0; });
  });
  std::map<unsigned, unsigned> slots = placeAllocations(finished);
  auto mayBeMisaligned = [&](const HostExpr &address) {
    return llvm::any_of(collectSlots(address), [&](unsigned slot) {
      return slot >= firstPlaceholder && allocations[slot - firstPlaceholder].result &&
             !allocations[slot - firstPlaceholder].hasEscaped;
    });
  };
  std::vector<LaunchedKernel> &kernels = exploration.trace.kernels;
  for (PendingLaunch &launch : launches) {
    addHints(launch, facts, mayBeMisaligned);
    launch.kernel.allocations = numberAllocations(launch);
    HostStep &step = finished.steps.emplace_back(launch.step);
    step.condition = replaceSlots(step.condition, slots);
    for (HostExpr &number : llvm::concat<HostExpr>(step.grid, step.arguments))
      number = replaceSlots(facts.simplify(number), slots);
    auto isSame = [&](const LaunchedKernel &k) {
      return k.isSame(launch.kernel) && k.site == launch.kernel.site &&
             k.config == launch.kernel.config;
    };
    step.kernel = llvm::find_if(kernels, isSame) - kernels.begin();
    if (step.kernel == kernels.size())
      kernels.push_back(launch.kernel);
    if (launch.pick && launch.pick->hasAlternative && !isOfEmptySize &&
        exploration.options.failedConfigs.contains(launch.kernel.getIdentity()))
      exploration.isStale |= exploration.excluded[{launch.pick->answers, launch.kernel.site}]
                                 .insert(launch.kernel.config)
                                 .second;
  }
  return finished;
}

/// Whether Python would raise this too. Any other error is one of the source, or of tritonc.
static bool isRaisedByCall(const Error &error) {
  return !llvm::is_contained({"", "AttributeError", "NameError", "UnboundLocalError", "ImportError",
                              "ModuleNotFoundError"},
                             error.exceptionName);
}

void HostPath::finish(const Error *error) {
  std::vector<HostCase> &cases = exploration.trace.program.cases;
  if (isImpossible)
    return;
  if (inexactText && (!error || error->exceptionName == "KeyError"))
    throw *inexactText;
  if (!error)
    return cases.push_back(makeCase());
  if (!isRaisedByCall(*error)) {
    Error located = *error;
    if (!assumptions.empty() && !exploration.options.call)
      located.diagnostic.addNote(
          {}, "a call comes here if " +
                  llvm::join(llvm::map_range(ArrayRef(assumptions).take_back(4),
                                             [&](auto &e) { return describe(e); }),
                             " and "));
    throw located;
  }
  auto [before, after] = StringRef(error->diagnostic.message).split(" is raised at compile time");
  bool isExplicit = before.size() != error->diagnostic.message.size();
  std::string message = isExplicit ? before.trim('`').str() + after.str() : before.str();
  cases.push_back({conditions, Refusal{refused, message, error->diagnostic.range}});
}

} // namespace tritonc::frontend
