// Frames, limits and the placing of errors.

#include "Evaluator.h"

#include "Syntax/Parser.h"

namespace tritonc::frontend {

/// Enough for the deepest calls with the deepest expressions; see `runOnLargeStack`.
static constexpr unsigned maxRecursion = 40'000;
static constexpr unsigned maxErrorsPerKernel = 20;

Evaluator::Evaluator(SourceLibrary &library, std::optional<InstanceOptions> target, bool isForHost)
    : library(library), target(std::move(target)), forHost(isForHost) {
  journal.begin();
}

Evaluator::~Evaluator() {
  for (const std::weak_ptr<Scope> &captured : capturedScopes)
    if (std::shared_ptr<Scope> scope = captured.lock())
      scope->variables.clear();
}

static thread_local Evaluator *current = nullptr;

Evaluator *Evaluator::getCurrent() { return current; }

Evaluator::Frame::Frame(Evaluator &evaluator, std::shared_ptr<Scope> scope, SourceRange position)
    : evaluator(evaluator), previous(evaluator.frame),
      interrupted(std::exchange(current, &evaluator)), scope(std::move(scope)), position(position) {
  evaluator.frame = this;
}

Evaluator::Frame::~Frame() {
  evaluator.frame = previous;
  current = interrupted;
}

Evaluator::NestedScope::NestedScope(Evaluator &evaluator, mlir::Block *block)
    : evaluator(evaluator), outer(evaluator.frame->scope) {
  if (block) {
    if (evaluator.regionDepth >= maxNesting)
      throwError(Error::Kind::Fatal,
                 "run-time branches and loops have more than the limit of 200 levels of nesting");
    mlir::OpBuilder &ops = evaluator.getBuilder().ops;
    insertion.emplace(ops);
    ops.setInsertionPointToEnd(block);
    ++evaluator.regionDepth;
  }
  evaluator.frame->scope = std::make_shared<Scope>(Scope{.parent = outer, .isNested = true});
}

Evaluator::NestedScope::~NestedScope() {
  evaluator.regionDepth -= insertion.has_value();
  evaluator.frame->scope = outer;
}

Evaluator::DepthGuard::DepthGuard(Evaluator &evaluator) : depth(evaluator.depth) {
  if (depth >= maxRecursion)
    throwError(Error::Kind::Fatal, "this value depends on too long a chain of definitions");
  ++depth;
}

void Evaluator::begin(DiagnosticEngine &engine, const InstanceOptions *instanceOptions,
                      TileBuilder *tileBuilder) {
  diagnostics = &engine;
  options = instanceOptions;
  builder = tileBuilder;
  resetBudget();
  errorCount = 0;
  // Each task finds the modules as their import left them.
  if (!frame) {
    journal.undo(journal.end());
    journal.begin();
  }
}

void Evaluator::willChange(const Value &object) {
  journal.willChange(object);
  effects.noteChange(object.getAddress());
}

Value Evaluator::attempt(std::shared_ptr<Scope> scope, SourceRange range,
                         llvm::function_ref<Value()> body) {
  Frame fresh(*this, std::move(scope), range);
  try {
    DepthGuard guard(*this);
    return body();
  } catch (Error &error) {
    locate(error);
    if (error.kind == Error::Kind::Fatal && fresh.previous)
      throw;
    return Value::of(std::move(error));
  }
}

void Evaluator::emitKernel(const Value &kernel, Arguments arguments) {
  Frame launch(*this, std::make_shared<Scope>(), {});
  launch.isInKernel = true;
  try {
    call(kernel, std::move(arguments));
  } catch (Error &error) {
    if (error.kind != Error::Kind::Reported)
      diagnostics->report(std::move(error.diagnostic));
  }
}

TileBuilder &Evaluator::getBuilder() {
  if (!frame->isInKernel)
    fail("tensors exist only inside a kernel");
  return *builder;
}

const InstanceOptions &Evaluator::getOptions() {
  if (!frame->isInKernel)
    fail("this can only be used inside a kernel");
  return *options;
}

static bool isUserCode(SourceRange range) { return range.file && !isPrelude(range.file); }

bool Evaluator::isCalledByKernel() const {
  const Frame *each = frame;
  while (each->caller && !isUserCode(each->position))
    each = each->caller;
  return each->isJit;
}

bool Evaluator::isCalledByPlainPython() const {
  return frame->caller && !frame->caller->isJit && isUserCode(frame->caller->position);
}

void Evaluator::locate(Error &error) {
  if (error.isLocated)
    return;
  Diagnostic &diagnostic = error.diagnostic;
  StringRef callee;
  // A recursion would repeat one note up to the limit of calls.
  llvm::DenseSet<const char *> noted;
  for (const Frame *each = frame; each; each = each->caller) {
    if (!isUserCode(each->position))
      continue;
    if (!error.isLocated && !isUserCode(diagnostic.range))
      diagnostic.range = each->position;
    if (error.isLocated && noted.insert(each->position.getText().data()).second)
      diagnostic.addNote(each->position, "in this call of `" + callee + "`");
    error.isLocated = true;
    callee = each->functionName;
  }
  if (!isUserCode(diagnostic.range))
    diagnostic.range = {};
}

void Evaluator::report(Error error) {
  if (error.kind == Error::Kind::Reported)
    return;
  locate(error);
  auto asksForValue = [](const auto &part) { return StringRef(part.message).contains("`-D"); };
  if (error.kind == Error::Kind::NeedsHost && !asksForValue(error.diagnostic) &&
      llvm::none_of(error.diagnostic.notes, asksForValue))
    error.diagnostic.addNote({}, "`-D NAME=VALUE` gives a module-level name its value");
  diagnostics->report(std::move(error.diagnostic));
  if (++errorCount >= maxErrorsPerKernel)
    throwError(Error::Kind::Fatal, "too many errors; giving up on this kernel");
}

Diagnostic Evaluator::diagnose(Severity severity, const llvm::Twine &message) {
  Error error{.diagnostic = {severity, {}, message.str()}};
  locate(error);
  return error.diagnostic;
}

SourceRange Evaluator::getPosition() { return diagnose(Severity::Note, "").range; }

void Evaluator::warn(const llvm::Twine &message) {
  diagnostics->report(diagnose(Severity::Warning, message));
}

void Evaluator::note(const llvm::Twine &message) {
  diagnostics->report({Severity::Note, diagnose(Severity::Note, message).range, message.str()});
}

mlir::Location Evaluator::getLocation(mlir::MLIRContext &context) {
  SmallVector<mlir::Location> calls;
  for (const Frame *each = frame; each; each = each->caller) {
    const SourceRange &range = each->position;
    if (!isUserCode(range))
      continue;
    LineColumn begin = range.file->getLineColumn(range.begin);
    LineColumn end = range.file->getLineColumn(range.end);
    calls.push_back(mlir::FileLineColRange::get(&context, range.file->getPath(), begin.line,
                                                begin.column, end.line, end.column));
  }
  if (calls.size() > 1)
    return mlir::CallSiteLoc::get(calls[0], ArrayRef(calls).drop_front());
  return calls.empty() ? mlir::UnknownLoc::get(&context) : calls[0];
}

} // namespace tritonc::frontend
