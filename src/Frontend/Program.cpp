// Opening a file, and finding its kernels.

#include "LargeStack.h"
#include "ProgramState.h"

#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/thread.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

/// This thread has a large stack, and no task is using it.
static thread_local bool hasSpareStack = false;

void shareLargeStack(llvm::function_ref<void()> body) {
  runOnLargeStack([&] {
    llvm::SaveAndRestore sharing(hasSpareStack, true);
    body();
  });
}

void frontend::runOnLargeStack(llvm::function_ref<void()> body) {
  if (hasSpareStack) {
    llvm::SaveAndRestore taken(hasSpareStack, false);
    return body();
  }
  constexpr unsigned stackBytes = 192U << 20;
  llvm::thread(std::optional(stackBytes), body).join();
}

Evaluator &Program::Impl::getEvaluator(const InstanceOptions *target, bool isForHost) {
  std::string key = target ? fmt::format("{}:{}:{}:{}", target->backend, target->arch,
                                         target->warpSize, isForHost)
                           : "";
  return evaluators
      .try_emplace(key, library, target ? std::optional(*target) : std::nullopt, isForHost)
      .first->second;
}

bool Program::Impl::run(const InstanceOptions *target, DiagnosticEngine &diagnostics,
                        SourceRange range, llvm::function_ref<void(Evaluator &)> task,
                        bool isForHost) {
  findKernels();
  std::scoped_lock lock(mutex);
  return runTask(getEvaluator(target, isForHost), diagnostics, range, task);
}

bool frontend::runTask(Evaluator &evaluator, DiagnosticEngine &diagnostics, SourceRange range,
                       llvm::function_ref<void(Evaluator &)> task) {
  bool succeeded = true;
  runOnLargeStack([&] {
    evaluator.begin(diagnostics);
    Value outcome = evaluator.attempt(evaluator.getMainModule().getScope(), range, [&] {
      task(evaluator);
      return Value();
    });
    if (auto *error = outcome.as<Error>()) {
      diagnostics.report(error->diagnostic);
      succeeded = false;
    }
  });
  return succeeded;
}

static Namespace &getEnclosingNamespace(Evaluator &evaluator, const Definition &definition) {
  Namespace *space = &evaluator.getMainModule();
  for (const ast::Stmt *outer : definition.enclosing)
    space = &evaluator.getNestedNamespace(*outer, *space);
  return *space;
}

static bool isJit(const Value &value) {
  return value.is<Function>() && value.as<Function>()->kind == Function::Kind::Jit;
}

Value frontend::resolve(Evaluator &evaluator, const Definition &definition) {
  Namespace &space = getEnclosingNamespace(evaluator, definition);
  Value bound = space.find(definition.name).value_or(Value());
  if (!definition.stmt ||
      (isJit(bound) && bound.as<Function>()->body.data() == definition.stmt->body.data()))
    return bound;
  return space.run(*definition.stmt, definition.stmt->name).value_or(Value());
}

namespace {
class DefinitionFinder {
public:
  explicit DefinitionFinder(Evaluator &evaluator) : evaluator(evaluator) {}

  void search(ast::Block block) {
    for (const ast::Stmt *stmt : block) {
      resetBudget();
      if (stmt->kind == StmtKind::Assign && (*stmt)[0].kind == ExprKind::Name)
        searchAssignment(*stmt);
      if (stmt->kind != StmtKind::Function && stmt->kind != StmtKind::Class) {
        for (ast::Block nested : getBlocks(*stmt))
          search(nested);
      } else if (!addIfJit(*stmt)) {
        enclosing.push_back(stmt);
        search(stmt->body);
        enclosing.pop_back();
      }
    }
  }

  std::vector<Definition> found;

private:
  bool addIfJit(const ast::Stmt &stmt) {
    if (stmt.kind != StmtKind::Function)
      return false;
    auto mentionsJit = [](const ast::Expr *expr) { return getFinalName(*expr).contains("jit"); };
    Definition definition{stmt.name.str(), enclosing, &stmt};
    if (!llvm::any_of(stmt.decorators, mentionsJit) || !isJit(resolve(evaluator, definition))) {
      plainFunctions[stmt.name] = definition;
      return false;
    }
    found.push_back(std::move(definition));
    return true;
  }

  /// `kernel = triton.jit(function)`, perhaps inside further decorators.
  void searchAssignment(const ast::Stmt &stmt) {
    bool mentionsJit = false;
    const ast::Expr *value = stmt.operands.back();
    for (; value->kind == ExprKind::Call && value->operands.size() == 2; value = &(*value)[1])
      mentionsJit |= getFinalName((*value)[0]) == "jit";
    auto function = plainFunctions.find(value->text);
    if (!mentionsJit || value->kind != ExprKind::Name || function == plainFunctions.end())
      return;
    Definition definition{stmt[0].text.str(), enclosing, function->second.stmt};
    if (function->second.enclosing == enclosing && isJit(resolve(evaluator, definition)))
      found.push_back(std::move(definition));
  }

  Evaluator &evaluator;
  std::vector<const ast::Stmt *> enclosing;
  llvm::StringMap<Definition> plainFunctions;
};
} // namespace

std::vector<Definition> frontend::findDefinitions(Evaluator &evaluator) {
  DefinitionFinder finder(evaluator);
  finder.search(evaluator.getMainModule().getSource().body);
  return std::move(finder.found);
}

const Program::Impl::Launched *Program::Impl::findLaunched(const Kernel &kernel) {
  std::scoped_lock lock(mutex);
  auto found =
      llvm::find_if(launched, [&](const Launched &each) { return &each.kernel == &kernel; });
  return found == launched.end() ? nullptr : &*found;
}

Value Program::Impl::getFunction(Evaluator &evaluator, const Kernel &kernel) {
  const Definition &definition = definitions[&kernel - kernels.data()];
  if (definition.hasRivals) {
    Value bound =
        getEnclosingNamespace(evaluator, definition).find(definition.name).value_or(Value());
    if (auto *cause = bound.as<Error>()) {
      Error error = makeError(Error::Kind::NeedsHost,
                              fmt::format("which definition of `{}` counts is decided by host "
                                          "code; set the name that decides with `-D`",
                                          kernel.name),
                              kernel.range);
      error.diagnostic.addNote(cause->diagnostic.range, cause->diagnostic.message);
      throw error;
    }
    if (isJit(bound))
      return bound;
  }
  Value function = resolve(evaluator, definition);
  rejectUnknown(function);
  // Another target may make something else of the name.
  if (!isJit(function))
    fail("{} cannot be called", describe(function));
  return function;
}

static Value evaluateInDefinition(Evaluator &evaluator, const Function &function,
                                  const ast::Expr &expr) {
  return evaluator.attempt(function.definition, expr.range,
                           [&] { return evaluator.evaluate(expr); });
}

static std::optional<ArgumentType> readAnnotation(Evaluator &evaluator, const Function &function,
                                                  const ast::Expr &annotation) {
  Value value = evaluateInDefinition(evaluator, function, annotation);
  if (auto *text = value.as<std::string>()) {
    if (std::optional<ArgumentType> type = parseArgumentType(*text))
      return type;
    // With quotes, an annotation is still an expression.
    if (const ast::Expr *quoted = evaluator.getLibrary().parseSnippet(*text))
      value = evaluateInDefinition(evaluator, function, *quoted);
  }
  if (auto *dtype = value.as<DType>(); dtype && *dtype != DType::Void)
    return ArgumentType{*dtype};
  // Triton gives Python's own number types 32 bits.
  static constexpr std::pair<StringRef, DType::Scalar> numbers[] = {
      {"bool", DType::Int1}, {"int", DType::Int32}, {"float", DType::Fp32}};
  for (auto [name, dtype] : numbers)
    if (value.is<Builtin>() && value.as<Builtin>()->name == name)
      return ArgumentType{dtype};
  return std::nullopt;
}

static KernelParameter describeParameter(Evaluator &evaluator, const Function &function,
                                         const ast::Parameter &parameter) {
  KernelParameter result;
  result.name = parameter.name.str();
  result.range = parameter.range;
  if (const ast::Expr *annotation = parameter.annotation)
    evaluator.attempt(function.definition, annotation->range, [&] {
      result.isConstexpr = evaluator.isConstexprAnnotation(*annotation);
      if (!result.isConstexpr)
        result.annotatedType = readAnnotation(evaluator, function, *annotation);
      return Value();
    });
  if (parameter.defaultValue) {
    // What is not plain data is evaluated again when it is needed, and may fail then.
    result.defaultValue = {Constant::Expression{parameter.defaultValue->range.getText().str()}};
    evaluator.attempt(function.definition, parameter.range, [&] {
      Constant value = toConstant(evaluator.evaluate(*parameter.defaultValue));
      if (!value.getIf<Constant::Expression>())
        result.defaultValue = value;
      return Value();
    });
  }
  return result;
}

Kernel frontend::describeKernel(Evaluator &evaluator, const Value &value) {
  const Function &function = *value.as<Function>();
  Kernel kernel;
  kernel.name = function.name;
  kernel.range = function.range;
  if (!function.body.empty())
    if (const ast::Stmt &first = *ast::expand(function.body)[0];
        first.kind == StmtKind::Expr && first[0].kind == ExprKind::String)
      kernel.docstring = first[0].text.str();
  for (const ast::Parameter &parameter : function.parameters)
    kernel.parameters.push_back(describeParameter(evaluator, function, parameter));
  for (StringRef option : {"do_not_specialize", "do_not_specialize_on_alignment"})
    if (Value entries = getJitOption(evaluator, function, option); entries.is<Sequence>())
      for (const Value &entry : getParts(entries))
        for (auto [index, parameter] : llvm::enumerate(kernel.parameters))
          parameter.doNotSpecialize |=
              toString(entry) == parameter.name || asInt64(entry) == static_cast<int64_t>(index);
  return kernel;
}

static Kernel describeKernel(Evaluator &evaluator, const Definition &definition) {
  Kernel kernel = describeKernel(evaluator, resolve(evaluator, definition));
  kernel.name = definition.name;
  return kernel;
}

static void collectNames(const ast::Expr *expr, llvm::StringSet<> &names) {
  if (!expr)
    return;
  if (expr->kind == ExprKind::Name)
    names.insert(expr->text);
  for (const ast::Expr *operand : expr->operands)
    collectNames(operand, names);
}

/// Adds the names that a block mentions, and those that its comprehensions bind.
static void collectNames(ast::Block block, llvm::StringSet<> &names, llvm::StringSet<> &targets) {
  std::vector<const ast::Expr *> pending;
  for (const ast::Stmt *stmt : block) {
    llvm::append_range(pending, stmt->operands);
    for (ast::Block nested : getBlocks(*stmt))
      collectNames(nested, names, targets);
  }
  for (const ast::Expr *operand : pending)
    collectNames(operand, names);
  while (!pending.empty()) {
    const ast::Expr *expr = pending.back();
    pending.pop_back();
    if (expr && expr->kind == ExprKind::For)
      collectNames(expr->operands[0], targets);
    llvm::append_range(pending, expr ? expr->operands : ast::Exprs());
  }
}

/// The names that a function takes from the scopes around it, but for its own.
static llvm::StringSet<> findFreeNames(const ast::Stmt &function) {
  llvm::StringSet<> names, locals = {function.name};
  collectNames(function.body, names, locals);
  for (const ast::Parameter &parameter : function.parameters)
    locals.insert(parameter.name);
  for (const ast::Stmt *stmt : function.body)
    forEachBoundName(*stmt, [&](StringRef name) { locals.insert(name); });
  for (StringRef name : locals.keys())
    names.erase(name);
  return names;
}

/// For each definition, whether another one uses it.
static std::vector<bool> findHelpers(ArrayRef<Definition> definitions) {
  std::map<std::pair<const ast::Stmt *, StringRef>, size_t> positions;
  for (auto [position, each] : llvm::enumerate(definitions))
    positions[{each.enclosing.empty() ? nullptr : each.enclosing.back(), each.name}] = position;
  std::vector<bool> isHelper(definitions.size());
  for (const Definition &user : definitions) {
    // Innermost first. A function does not see the names of a class around it.
    SmallVector<const ast::Stmt *> scopes(llvm::reverse(user.enclosing));
    llvm::erase_if(scopes, [](const ast::Stmt *scope) { return scope->kind == StmtKind::Class; });
    scopes.push_back(nullptr);
    llvm::StringSet<> names = findFreeNames(*user.stmt);
    for (StringRef name : names.keys())
      for (const ast::Stmt *scope : scopes)
        if (auto found = positions.find({scope, name}); found != positions.end()) {
          isHelper[found->second] = true;
          break;
        }
  }
  return isHelper;
}

/// "outer.kernel", with `separator` for the dot.
static std::string qualify(const Definition &definition, StringRef separator) {
  std::string name;
  for (const ast::Stmt *outer : definition.enclosing)
    name += (outer->name + separator).str();
  return name + definition.name;
}

/// Of the definitions of one name in one scope, keeps the one that is in force.
static std::vector<Definition> removeRivals(Evaluator &evaluator, ArrayRef<Definition> all) {
  std::vector<Definition> kept;
  llvm::StringMap<size_t> positions;
  for (const Definition &definition : all) {
    auto [entry, isNew] = positions.try_emplace(qualify(definition, "."), kept.size());
    if (isNew) {
      kept.push_back(definition);
      continue;
    }
    Value bound =
        getEnclosingNamespace(evaluator, definition).find(definition.name).value_or(Value());
    if (!isJit(bound) || bound.as<Function>()->body.data() == definition.stmt->body.data())
      kept[entry->second] = definition;
    kept[entry->second].hasRivals = true;
  }
  return kept;
}

/// Adds the kernels that the module imports or gets from a call. They are compiled only by name.
static void addOtherKernels(Evaluator &evaluator, std::vector<Kernel> &kernels,
                            std::vector<Definition> &definitions) {
  llvm::StringSet<> taken;
  for (auto [kernel, definition] : llvm::zip(kernels, definitions)) {
    taken.insert(kernel.name);
    taken.insert(definition.enclosing.empty() ? definition.name : "");
  }
  Namespace &module = evaluator.getMainModule();
  for (StringRef name : module.getBoundNames()) {
    Value value = module.find(name).value_or(Value());
    if (taken.contains(name) || !isJit(value) || isBuiltIn(value))
      continue;
    resetBudget();
    definitions.push_back({name.str(), {}, nullptr});
    kernels.push_back(describeKernel(evaluator, definitions.back()));
    kernels.back().isHelper = true;
  }
}

Program::Program(std::unique_ptr<Impl> impl) : impl(std::move(impl)) {}

Program::~Program() {
  // Only now is it known that no kernel and no config asks for a name.
  if (impl->hasCompiled)
    for (const std::string &name : impl->library.getUnusedDefines())
      impl->diagnostics->warning(
          {}, fmt::format("`-D {}` is not used: no module has or needs that name{}", name,
                          didYouMean(name, impl->evaluators.at("").getMainModule().getNames())));
  // Values are freed recursively too.
  runOnLargeStack([&] { impl.reset(); });
}

std::unique_ptr<Program> Program::open(llvm::StringRef path, const ProgramOptions &options,
                                       SourceManager &sources, DiagnosticEngine &diagnostics) {
  llvm::Expected<const SourceFile *> file = sources.load(path);
  if (!file) {
    diagnostics.error(llvm::toString(file.takeError()));
    return nullptr;
  }
  return open(**file, options, sources, diagnostics);
}

std::unique_ptr<Program> Program::open(const SourceFile &file, const ProgramOptions &options,
                                       SourceManager &sources, DiagnosticEngine &diagnostics) {
  std::unique_ptr<Program> program(new Program(std::make_unique<Impl>(file, options, sources)));
  Impl &state = *program->impl;
  const SourceLibrary::Tree &tree = state.library.parse(file);
  for (const Diagnostic &error : tree.errors)
    diagnostics.report(error);
  if (!tree.errors.empty())
    return nullptr;
  state.diagnostics = &diagnostics;
  return program;
}

void Program::Impl::findKernels() {
  std::scoped_lock lock(mutex);
  if (std::exchange(hasKernels, true))
    return;
  runTask(getEvaluator(nullptr), *diagnostics, {}, [&](Evaluator &evaluator) {
    definitions = removeRivals(evaluator, findDefinitions(evaluator));
    std::vector<bool> isHelper = findHelpers(definitions);
    for (const Definition &definition : definitions) {
      resetBudget();
      kernels.push_back(describeKernel(evaluator, definition));
      kernels.back().isHelper = isHelper[kernels.size() - 1];
    }
    llvm::StringMap<unsigned> counts;
    for (const Kernel &kernel : kernels)
      ++counts[kernel.name];
    for (auto [kernel, definition] : llvm::zip(kernels, definitions))
      if (counts[kernel.name] > 1)
        kernel.name = qualify(definition, "_");
    addOtherKernels(evaluator, kernels, definitions);
  });
}

llvm::ArrayRef<Kernel> Program::getKernels() const {
  impl->findKernels();
  return impl->kernels;
}

const Kernel *Program::findKernel(llvm::StringRef name) const {
  impl->findKernels();
  for (auto [kernel, definition] : llvm::zip(impl->kernels, impl->definitions))
    if (kernel.name == name || (name.contains('.') && qualify(definition, ".") == name))
      return &kernel;
  return nullptr;
}

std::shared_ptr<Scope> frontend::getExpressionScope(Evaluator &evaluator) {
  std::shared_ptr<Scope> globals = evaluator.getMainModule().getScope();
  globals->parent = std::make_shared<Scope>();
  for (StringRef name : {"cdiv", "next_power_of_2"})
    globals->parent->variables[name] = *evaluator.getLibraryModule("triton").find(name);
  globals->parent->variables["math"] = *evaluator.getLibraryModule("_host").find("math");
  return globals;
}

std::optional<Constant> Program::evaluate(SourceRange expression, const NamedConstants &names,
                                          DiagnosticEngine &diagnostics) {
  std::optional<Constant> result;
  impl->run(nullptr, diagnostics, expression, [&](Evaluator &evaluator) {
    const ast::Expr *expr = impl->library.parseExpression(expression, diagnostics);
    if (!expr)
      return;
    auto scope = std::make_shared<Scope>(Scope{.parent = getExpressionScope(evaluator)});
    for (const auto &[name, constant] : names)
      if (expression.getText().contains(name))
        scope->variables[name] = toValue(evaluator, constant);
    Value value = evaluator.attempt(scope, expression, [&] { return evaluator.evaluate(*expr); });
    if (auto *error = value.as<Error>())
      throw *error;
    result = toConstant(value);
    if (result->getIf<Constant::Expression>() && !value.is<Integer>())
      result = {Constant::Expression{expression.getText().str()}};
  });
  return result;
}

void Program::printSyntaxTree(llvm::raw_ostream &os) const {
  std::scoped_lock lock(impl->mutex);
  ast::print(impl->library.parse(impl->library.getMain()).body, os);
}

} // namespace tritonc
