#ifndef TRITONC_FRONTEND_HOST_HOSTPATH_H
#define TRITONC_FRONTEND_HOST_HOSTPATH_H

// A host function is run once for each path through it. A run repeats the answers that the one
// before gave to its branches, up to the last "yes", which becomes a "no":
//
//   if n > 512: ...            n > 512           case 0
//   elif bias is None: ...     bias is None      case 1
//   else: ...                  (nothing)         case 2
//
// So a call takes the first case whose "yes" answers hold.

#include "../LaunchValue.h"
#include "Facts.h"

#include "Frontend/HostTracer.h"

namespace tritonc::frontend {

/// What the paths of one function have in common.
struct Exploration {
  const HostFunction &function;
  const HostSignature &signature;
  const HostTraceOptions &options;
  /// Gives a launched function its `Kernel`.
  std::function<const Kernel &(const Value &function, bool debug)> describeKernel;
  HostTrace trace = {};
  /// The answers for the next path.
  std::vector<bool> answers = {};
  /// The configs that do not compile, by the answers before they were picked, and their site.
  std::map<std::pair<std::vector<bool>, std::string>, std::set<std::string>> excluded = {};
  /// The paths must be followed again: more configs are excluded, or a module has changed for good.
  bool isStale = false;

  /// The slot of that name, which is added if there is none.
  unsigned findSlot(HostSlot slot);
};

/// Memory that tensors are views of.
struct Allocation {
  /// Nothing for an argument's.
  std::optional<HostExpr> bytes;
  /// An argument's slot, a result's, or else one that stands in until the workspace is laid out.
  HostExpr address;
  /// The function has its address as a number, so any step may reach it.
  bool hasEscaped = false;
  /// The result that it is.
  std::optional<size_t> result = {};
};

/// The config that an autotuned kernel has got.
struct ConfigPick {
  std::string site;
  TunedConfig config;
  /// Those of the path up to then.
  std::vector<bool> answers;
  bool hasAlternative = false;
};

/// A step whose kernel still lacks what is known of its arguments.
struct PendingLaunch {
  LaunchedKernel kernel;
  HostStep step;
  std::optional<ConfigPick> pick = {};
};

/// One run of a host function. While it lives, it is its thread's current one.
class HostPath : public LaunchContext {
public:
  HostPath(Evaluator &evaluator, Exploration &exploration);

  /// Null unless a host function is running, as opposed to a module or a kernel.
  static HostPath *find();
  static HostPath &get();

  bool isOfHostFunction() const override { return true; }
  bool decide(const HostExpr &condition) override;
  std::optional<int64_t> pin(const HostExpr &expr) override;
  HostExpr normalize(const HostExpr &expr) override;
  void raiseIf(const HostExpr &condition, StringRef exception, const char *message) override;
  std::optional<HostExpr> callLibrary(StringRef name, std::vector<HostExpr> operands) override;
  std::optional<std::string> print(const LaunchValue &value) override;

  /// Whether a condition is proven, with no further case.
  bool isKnown(const HostExpr &condition) const;
  /// Refuses the calls for which a condition fails. The rest of the path is theirs no longer.
  void require(const HostExpr &condition, Refusal::Kind kind, const llvm::Twine &message);
  /// Takes a case of its own for the value 1.
  bool decideOne(const HostExpr &number);
  /// Whether every slot in an expression has a list of values.
  bool isListed(const HostExpr &expr) const;
  /// Whether each has that or a `max`.
  bool isBounded(const HostExpr &expr) const;
  std::string describe(const HostExpr &expr) const;

  size_t addArgument(unsigned slot);
  size_t allocate(const HostExpr &bytes);
  Allocation &getAllocation(const Value &number);
  /// The address of a tensor's first element.
  HostExpr getAddress(const Value &tensor);

  /// The index of the config to launch with. Each key of a kernel is a site of its own.
  size_t pickConfig(const Function &kernel, const std::string &key, ArrayRef<std::string> configs);
  void addLaunch(PendingLaunch launch);
  /// Adds what the function returns. A tensor's allocation becomes the caller's memory.
  void addResult(const Value &value);

  /// Ends the path with a case, given what the function has thrown, if anything.
  void finish(const Error *error);

  Evaluator &evaluator;
  Exploration &exploration;
  Facts facts;
  /// What a launch that is added now needs to run.
  HostExpr stepCondition = 1;
  std::vector<HostResult> results;
  /// An object that is older outlives the call.
  const uint64_t birth = tick();
  /// What the prelude keeps about each kernel, by its body.
  std::map<const void *, Value> kernelStates;
  /// The picks whose kernels are about to be launched, by their bodies.
  std::map<const void *, ConfigPick> picks;

private:
  void rejectAddresses(const HostExpr &expr) const;
  [[noreturn]] void rejectUnpinned(const HostExpr &expr, bool needsList) const;
  void learn(const HostExpr &condition);
  int64_t pinValue(const HostExpr &expr);
  void pinPart(const HostExpr &expr);
  const TunedCall *findNearest(const std::string &site, ArrayRef<std::string> configs);
  std::vector<unsigned> numberAllocations(const PendingLaunch &launch) const;
  std::map<unsigned, unsigned> placeAllocations(HostCase &finished);
  HostCase makeCase();

  /// How many of the exploration's answers this path has used.
  size_t answered = 0;
  const size_t repeatedAnswers;
  /// Those to which it has said "yes", and all of them for messages.
  std::vector<HostExpr> conditions, assumptions;
  std::vector<Allocation> allocations;
  std::vector<PendingLaunch> launches;
  /// The keys that each kernel has had, by its name.
  std::map<std::string, std::vector<std::string>> keys;
  /// Why the calls that raise an exception on this path are refused.
  Refusal::Kind refused = Refusal::Kind::Raised;
  bool isOfRange = false, isOfEmptySize = false;
  /// No call takes this path.
  bool isImpossible = false;
  /// Why the path must end in an exception: a text has stood in for a number that is not known.
  std::optional<Error> inexactText;
};

/// A `torch.Tensor` of the prelude.
bool isHostTensor(const Value &value);
/// A field of one of the prelude's objects.
const Value &getField(const Value &object, StringRef name);
/// An integer or a truth value; fails for anything else.
HostExpr toHostInteger(const Value &value);

//===--- Launch.cpp -------------------------------------------------------===//

/// Adds the step for `kernel[grid](arguments)`. `options` is a dict of `num_warps` and the like.
void launchKernel(HostPath &path, const Value &kernel, Arguments arguments, const Dict &options,
                  const Value &grid);
/// Tells a kernel which of its arguments are 1, and how divisible the others are.
void addHints(PendingLaunch &launch, const Facts &facts,
              llvm::function_ref<bool(const HostExpr &)> mayBeMisaligned);

//===--- ConstexprUses.cpp ------------------------------------------------===//

bool mentions(ast::Block block, StringRef name);
/// Whether a kernel means the same if this `tl.constexpr` is an integer that it gets at run time.
/// If so, gives the values that it would compute from it, which must then fit in 32 bits.
/// `ones` are the other parameters that may be 1, and so constants too.
std::optional<std::vector<HostExpr>> findRuntimeUses(HostPath &path, const Function &kernel,
                                                     const llvm::StringMap<Value> &constants,
                                                     ArrayRef<StringRef> ones, StringRef name);

//===--- Workspace.cpp ----------------------------------------------------===//

/// A size, and the first and the last step that need it.
struct Lifetime {
  HostExpr bytes;
  size_t first = 0, last = 0;
};

/// Gives the size of each region, and sets the region of each lifetime in `places`.
std::vector<HostExpr> layOutWorkspace(ArrayRef<Lifetime> lifetimes, const Facts &facts,
                                      std::vector<size_t> &places);

//===--- CompiledGraph.cpp ------------------------------------------------===//

/// The function `call`, if the module is one that `torch.compile` has written.
std::optional<HostFunction> findCompiledGraph(ast::Block module, SourceManager &sources);

} // namespace tritonc::frontend

#endif
