// `tritonc check`: what can be found without a signature. With no types and no constants, nothing
// is evaluated but names, so every branch is visited.

#include "Builtins/Builtin.h"
#include "ProgramState.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

namespace {
/// What one function's body has wrong, and the jit functions that it mentions.
struct Findings {
  std::vector<Diagnostic> errors;
  std::vector<Diagnostic> warnings;
  Values helpers;
};

/// The functions that a name may stand for.
Values getCandidates(const Value &value) {
  if (auto *error = value.as<Error>(); error && error->rivals)
    return *error->rivals;
  return value.is<Function>() || value.is<Builtin>() ? Values{value} : Values();
}

bool mentions(const Diagnostic &diagnostic, StringRef text) {
  auto hasText = [&](const auto &part) { return StringRef(part.message).contains(text); };
  return hasText(diagnostic) || llvm::any_of(diagnostic.notes, hasText);
}

class BodyChecker {
public:
  BodyChecker(Evaluator &evaluator, const Function &function)
      : evaluator(evaluator), function(function) {}

  Findings run() {
    for (const ast::Parameter &parameter : function.parameters)
      locals.insert(parameter.name);
    for (const ast::Stmt *stmt : function.body)
      forEachBoundName(*stmt, [&](StringRef name) { locals.insert(name); });
    visit(function.body);
    return std::move(findings);
  }

private:
  /// Gives the Error after a failure.
  Value attempt(SourceRange range, llvm::function_ref<Value()> body) {
    Value value = evaluator.attempt(function.closure, range, body);
    auto *error = value.as<Error>();
    if (error && error->kind != Error::Kind::NeedsHost)
      findings.errors.push_back(error->diagnostic);
    else if (error)
      reportHostCode(error->diagnostic);
    return value;
  }

  /// A compile refuses what only the host knows. That is a mistake unless an option can supply it.
  void reportHostCode(Diagnostic diagnostic) {
    if (mentions(diagnostic, "depends on the target"))
      return;
    if (mentions(diagnostic, "`-D"))
      diagnostic.severity = Severity::Warning;
    (diagnostic.severity == Severity::Error ? findings.errors : findings.warnings)
        .push_back(std::move(diagnostic));
  }

  void visit(ast::Block block) {
    for (const ast::Stmt *stmt : block) {
      size_t errorCount = findings.errors.size();
      attempt(stmt->range, [&] { return checkAllowedInKernel(*stmt), Value(); });
      if (findings.errors.size() != errorCount || stmt->kind == StmtKind::Raise)
        continue;
      for (const ast::Expr *operand : stmt->operands)
        visit(operand);
      for (ast::Block nested : getBlocks(*stmt))
        visit(nested);
    }
  }

  /// Gives the value of a global name or of a module's member, and None for all else.
  Value visit(const ast::Expr *expr) {
    if (!expr)
      return {};
    switch (expr->kind) {
    case ExprKind::Name:
      return locals.contains(expr->text) ? Value() : follow(visitName(*expr));
    case ExprKind::Attribute:
      return follow(visitAttribute(*expr));
    case ExprKind::Call:
      visitCall(*expr);
      return {};
    case ExprKind::Lambda:
    case ExprKind::Dict:
    case ExprKind::DictComp:
    case ExprKind::Await:
    case ExprKind::Yield:
      return attempt(expr->range, [&] { return checkAllowedInKernel(*expr), Value(); });
    default:
      for (const ast::Expr *operand : expr->operands)
        if (operand && operand->kind == ExprKind::For)
          declare((*operand)[0]);
      for (const ast::Expr *operand : expr->operands)
        visit(operand);
      return {};
    }
  }

  void declare(const ast::Expr &target) {
    locals.insert(target.text);
    for (const ast::Expr *part : target.operands)
      if (part)
        declare(*part);
  }

  Value follow(const Value &value) {
    for (const Value &candidate : getCandidates(value))
      if (auto *helper = candidate.as<Function>();
          helper && helper->kind == Function::Kind::Jit && !isPrelude(helper->range.file))
        findings.helpers.push_back(candidate);
    return value;
  }

  Value visitName(const ast::Expr &name) {
    return attempt(name.range, [&] {
      if (!evaluator.findName(name.text))
        evaluator.failUndefined(name.text, {locals.begin(), locals.end()});
      return evaluator.evaluate(name);
    });
  }

  Value visitAttribute(const ast::Expr &expr) {
    Value object = visit(&expr[0]);
    if (object.is<Namespace *>() || object.is<Class>() || object.is<DType>())
      return attempt(expr.range, [&] { return evaluator.getAttribute(object, expr.text); });
    const ast::Expr *root = &expr;
    while (root->kind == ExprKind::Attribute)
      root = &(*root)[0];
    if (root->kind != ExprKind::Name || locals.contains(root->text))
      checkMember(expr);
    return {};
  }

  /// The object's type is unknown, so only a name that is close to one of Triton's, and that the
  /// program spells nowhere else, is taken for a mistake.
  void checkMember(const ast::Expr &expr) {
    std::vector<StringRef> names = {"dtype",       "type",       "T",       "value",   "load",
                                    "block_shape", "block_type", "strides", "scatter", "bit_length",
                                    "values",      "tiny",       "eps",     "bits"};
    // Gluon's shared memory, descriptors and layouts.
    llvm::append_range(names, std::array{"index", "slice", "layout", "parent", "order", "rank",
                                         "dim", "reinterpret", "_reinterpret"});
    llvm::append_range(names, getTensorMethodNames());
    llvm::append_range(names, getTypePropertyNames());
    for (const Builtin &method : getTypeMethods())
      names.push_back(method.name);
    if (llvm::is_contained(names, expr.text))
      return;
    if (std::string advice = didYouMean(expr.text, names);
        !advice.empty() && !isDeclared(expr.text))
      findings.errors.push_back(
          {Severity::Error, expr.range,
           fmt::format("no tensor or type has an attribute `{}`{}", expr.text, advice)});
  }

  /// The member's class may be in a file that is imported only for an annotation, and not yet read.
  bool isDeclared(StringRef member) {
    Namespace *module = getModule(*function.closure);
    if (module && !evaluator.getLibrary().declaresMember(member))
      for (StringRef name : module->getNames())
        evaluator.attempt(function.closure, {}, [&] { return module->find(name), Value(); });
    return evaluator.getLibrary().declaresMember(member);
  }

  void visitCall(const ast::Expr &call) {
    Value callee = visit(&call[0]);
    Arguments arguments;
    bool unpacks = false;
    for (const ast::Expr *argument : call.operands.drop_front()) {
      visit(argument);
      bool isKeyword = argument->kind == ExprKind::Keyword;
      unpacks |= argument->kind == ExprKind::Starred || (isKeyword && argument->text.empty());
      arguments.push_back({{}, isKeyword ? argument->text.str() : "", argument->range});
    }
    // Where the host picks the function, a call is wrong only if it suits none.
    Value outcome;
    for (const Value &candidate : unpacks ? Values() : getCandidates(callee)) {
      outcome = evaluator.attempt(function.closure, call.range, [&] {
        auto *builtin = candidate.as<Builtin>();
        matchArguments(call[0].range.getText(),
                       builtin ? evaluator.getParameters(*builtin)
                               : candidate.as<Function>()->parameters,
                       arguments);
        return Value();
      });
      if (outcome.isNone())
        return;
    }
    if (auto *error = outcome.as<Error>())
      findings.errors.push_back(error->diagnostic);
  }

  Evaluator &evaluator;
  const Function &function;
  llvm::DenseSet<StringRef> locals;
  Findings findings;
};

class Checker {
public:
  Checker(Evaluator &evaluator, DiagnosticEngine &diagnostics)
      : evaluator(evaluator), diagnostics(diagnostics) {}

  /// Whether the function or any helper that it reaches has an error.
  bool hasErrors(const Value &value) {
    const Function &function = *value.as<Function>();
    auto [entry, isNew] = verdicts.try_emplace(function.body.data(), false);
    if (!isNew)
      return entry->second;
    resetBudget();
    Findings findings = BodyChecker(evaluator, function).run();
    for (const Diagnostic &error : findings.errors)
      diagnostics.report(error);
    for (const Diagnostic &warning : findings.warnings)
      if (warned.insert(warning.message).second)
        diagnostics.report(warning);
    entry->second = !findings.errors.empty();
    for (const Value &helper : findings.helpers)
      entry->second |= hasErrors(helper);
    return entry->second;
  }

private:
  Evaluator &evaluator;
  DiagnosticEngine &diagnostics;
  std::map<const void *, bool> verdicts;
  /// A name needs its option once, however often it is used.
  llvm::StringSet<> warned;
};
} // namespace

CheckSummary Program::check(DiagnosticEngine &diagnostics) {
  CheckSummary summary;
  std::scoped_lock lock(impl->mutex);
  std::optional<Evaluator> own(std::in_place, impl->library, std::nullopt);
  own->deferImports();
  runTask(*own, diagnostics, {}, [&](Evaluator &evaluator) {
    Checker checker(evaluator, diagnostics);
    for (const Definition &definition : findDefinitions(evaluator)) {
      ++summary.kernels;
      summary.withErrors += checker.hasErrors(resolve(evaluator, definition));
    }
  });
  runOnLargeStack([&] { own.reset(); });
  return summary;
}

} // namespace tritonc
