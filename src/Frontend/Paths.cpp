#include "Paths.h"

#include "Error.h"

namespace tritonc::frontend {

static constexpr size_t maxPaths = 4096;
static constexpr size_t maxAnswers = 256;

[[noreturn]] static void rejectBranching() {
  throwError(Error::Kind::Fatal, "this branches on a launch's arguments more than the limit of 256 "
                                 "times in a row, or in more than 4,096 ways");
}

[[noreturn]] static void rejectState() {
  throwError(Error::Kind::Fatal, "this does not do the same each time that it is called");
}

bool Paths::start() {
  std::vector<Answer> answers;
  if (!paths.empty()) {
    answers = paths.back().answers;
    if (used != answers.size())
      rejectState();
    while (!answers.empty() && !answers.back().holds)
      answers.pop_back();
    if (answers.empty())
      return false;
    answers.back().holds = false;
  }
  if (paths.size() == maxPaths)
    rejectBranching();
  paths.push_back({std::move(answers), given});
  used = 0;
  return true;
}

bool Paths::decide(const HostExpr &condition) {
  auto &[answers, facts] = paths.back();
  while (true) {
    if (std::optional<bool> truth = facts.findTruth(condition))
      return *truth;
    HostExpr test = facts.findOpenTest(condition);
    if (used == maxAnswers)
      rejectBranching();
    if (used == answers.size())
      answers.push_back({test});
    if (answers[used].test != test)
      rejectState();
    facts.assume(test, answers[used++].holds);
  }
}

HostExpr Paths::fold(llvm::ArrayRef<Path> some, llvm::ArrayRef<HostExpr> values, size_t depth,
                     bool isCondition) const {
  if (some.size() == 1)
    return values.front();
  size_t count = llvm::count_if(some, [&](const Path &path) { return path.answers[depth].holds; });
  HostExpr yes = fold(some.take_front(count), values.take_front(count), depth + 1, isCondition);
  HostExpr no = fold(some.drop_front(count), values.drop_front(count), depth + 1, isCondition);
  const HostExpr &test = some.front().answers[depth].test;
  if (!isCondition || yes == no || (!yes.asConstant() && !no.asConstant()))
    return choose(test, yes, no);
  if (yes.asConstant())
    return yes == 0 ? both(logicalNot(test), no) : either(test, no);
  return no == 0 ? both(test, yes) : either(logicalNot(test), yes);
}

HostExpr Paths::merge(llvm::ArrayRef<HostExpr> values) const {
  return fold(paths, values, 0, /*isCondition=*/false);
}

void Paths::listLiterals() {
  std::vector<Literal> opposites;
  for (const Path &path : paths)
    for (const Answer &answer : path.answers) {
      if (llvm::any_of(literals, [&](auto &known) { return known.condition == answer.test; }))
        continue;
      Literal &literal = literals.emplace_back(answer.test);
      for (const Path &other : paths) {
        std::optional<bool> truth = other.facts.findTruth(answer.test);
        literal.holds.push_back(truth == true);
        literal.fails.push_back(truth == false);
      }
      opposites.push_back({logicalNot(answer.test), literal.fails, literal.holds});
    }
  llvm::append_range(literals, opposites);
}

/// A filter over many configs has a large tree, of which each config needs only its own few tests.
std::optional<HostExpr> Paths::findConjunction(const llvm::BitVector &taken) const {
  std::vector<const Literal *> terms;
  for (const Literal &literal : literals)
    if (!taken.test(literal.holds))
      terms.push_back(&literal);
  auto excludesOthers = [&](const Literal *without) {
    llvm::BitVector settled = taken;
    for (const Literal *term : terms)
      if (term != without)
        settled |= term->fails;
    return settled.all();
  };
  if (!excludesOthers(nullptr))
    return std::nullopt;
  for (size_t index = terms.size(); index-- > 0;)
    if (excludesOthers(terms[index]))
      terms.erase(terms.begin() + static_cast<ptrdiff_t>(index));
  HostExpr conjunction = 1;
  for (const Literal *term : terms)
    conjunction = both(conjunction, term->condition);
  return conjunction;
}

HostExpr Paths::describe(const llvm::BitVector &some) {
  llvm::BitVector taken = some;
  taken.resize(paths.size());
  if (taken.all() || taken.none())
    return taken.all();
  if (literals.empty())
    listLiterals();
  if (std::optional<HostExpr> conjunction = findConjunction(taken))
    return *conjunction;
  if (std::optional<HostExpr> opposite = findConjunction(llvm::BitVector(taken).flip()))
    return logicalNot(*opposite);
  std::vector<HostExpr> values;
  for (size_t index = 0; index < paths.size(); ++index)
    values.emplace_back(taken[index]);
  return fold(paths, values, 0, /*isCondition=*/true);
}

} // namespace tritonc::frontend
