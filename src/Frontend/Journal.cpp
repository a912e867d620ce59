#include "Journal.h"

#include "Evaluator.h"

#include "llvm/ADT/ScopeExit.h"

namespace tritonc::frontend {

void Journal::runForGood(llvm::function_ref<void()> body) {
  trials.push_back({.start = 0});
  llvm::scope_exit finish([&] {
    trials.pop_back();
    trials.front().start = tick();
  });
  body();
}

Journal::Trial Journal::end() {
  Trial trial = std::move(trials.back());
  trials.pop_back();
  return trial;
}

llvm::MapVector<Journal::Name, Namespace::Binding> Journal::undoNames(const Trial &trial) {
  llvm::MapVector<Name, Namespace::Binding> later;
  trials.push_back({.start = 0});
  for (const auto &[name, earlier] : trial.names) {
    later[name] = name.first->getBinding(name.second);
    name.first->bind(name.second, earlier);
  }
  trials.pop_back();
  return later;
}

void Journal::undo(const Trial &trial) {
  undoNames(trial);
  for (const auto &[object, restore] : llvm::make_second_range(trial.objects))
    restore();
  for (const auto &[variable, earlier] : trial.variables)
    variable.first->variables[variable.second] = earlier.second;
  evaluator.getEffects().clear();
}

void Journal::adopt(const Trial &trial) {
  Trial &outer = trials.back();
  for (const auto &entry : trial.objects)
    if (entry.second.first.getBirth() < outer.start)
      outer.objects.insert(entry);
  for (const auto &entry : trial.variables)
    if (entry.first.first->birth < outer.start)
      outer.variables.insert(entry);
}

void Journal::willBind(Namespace &space, StringRef name, const Namespace::Binding &earlier) {
  if (space.birth < trials.back().start)
    trials.back().names.try_emplace({&space, name}, earlier);
}

void Journal::willBind(const std::shared_ptr<Scope> &scope, StringRef name) {
  if (scope->birth < trials.back().start)
    trials.back().variables.try_emplace({scope.get(), name}, scope, scope->variables.lookup(name));
}

template <typename T>
static std::function<void()> save(const Value &object) {
  return [object, contents = *object.as<T>()] {
    object.setDoubt(nullptr);
    *object.as<T>() = contents;
  };
}

void Journal::willChange(const Value &object) {
  Trial &trial = trials.back();
  if (object.getBirth() >= trial.start || trial.objects.contains(object.getAddress()))
    return;
  // An iterator cannot be wound back.
  std::function<void()> restore = [object] {
    object.setDoubt(std::make_shared<Error>(
        makeError(Error::Kind::NeedsHost, "other code may have used up this iterator")));
  };
  if (object.is<Sequence>())
    restore = save<Sequence>(object);
  else if (object.is<Dict>())
    restore = save<Dict>(object);
  else if (object.is<Record>())
    restore = save<Record>(object);
  else if (object.is<Function>())
    restore = save<Function>(object);
  trial.objects.try_emplace(object.getAddress(), object, std::move(restore));
}

} // namespace tritonc::frontend
