// Where a name is bound comes from the syntax tree. The evaluator says what modules and their
// members are, so imports resolve exactly as they do in a compile.

#include "Frontend/Inspect/NameIndex.h"

#include "Frontend/Builtins/Builtin.h"
#include "Frontend/ProgramState.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

namespace {

/// A place that binds a name.
struct Site {
  StringRef name = {};
  SourceRange range = {};
  /// Null for a parameter.
  const ast::Stmt *stmt = nullptr;
  const ast::ImportName *item = nullptr;
};
using Sites = std::vector<Site>;

void addTargets(const ast::Expr *target, const ast::Stmt &stmt, Sites &sites) {
  if (!target || target->kind == ExprKind::Attribute || target->kind == ExprKind::Subscript)
    return;
  if (target->kind == ExprKind::Name)
    sites.push_back({target->text, target->range, &stmt});
  for (const ast::Expr *part : target->operands)
    addTargets(part, stmt, sites);
}

void addInnerTargets(const ast::Expr *expr, const ast::Stmt &stmt, Sites &sites) {
  if (!expr)
    return;
  if (expr->kind == ExprKind::For)
    addTargets(expr->operands[0], stmt, sites);
  if (expr->kind == ExprKind::Named)
    sites.push_back({expr->text, expr->range, &stmt});
  for (const ast::Parameter &parameter : expr->parameters)
    sites.push_back({parameter.name, parameter.range});
  for (const ast::Expr *operand : expr->operands)
    addInnerTargets(operand, stmt, sites);
}

/// The sites of one scope. `x += 1` is none, as it changes what is defined elsewhere.
void addSites(ast::Block block, Sites &sites) {
  for (const ast::Stmt *stmt : block) {
    if (isDefinition(*stmt)) {
      sites.push_back({stmt->name, stmt->range, stmt});
      continue;
    }
    if (stmt->kind == StmtKind::AnnAssign)
      addTargets(stmt->operands[0], *stmt, sites);
    else if (stmt->kind != StmtKind::AugAssign && stmt->kind != StmtKind::Delete)
      for (const ast::Expr *target : getTargets(*stmt))
        addTargets(target, *stmt, sites);
    for (const ast::Expr *operand : stmt->operands)
      addInnerTargets(operand, *stmt, sites);
    for (const ast::ImportName &item : stmt->imports)
      sites.push_back({getBoundName(*stmt, item), item.range, stmt, &item});
    for (ast::Block nested : getBlocks(*stmt))
      addSites(nested, sites);
  }
}

Sites listSites(ast::Block block, ArrayRef<ast::Parameter> parameters = {}) {
  Sites sites;
  for (const ast::Parameter &parameter : parameters)
    sites.push_back({parameter.name, parameter.range});
  addSites(block, sites);
  return sites;
}

/// The last one that has taken effect at `offset`, or else the first.
const Site *pickSite(const Sites &sites, StringRef name, uint32_t offset) {
  const Site *picked = nullptr;
  for (const Site &site : sites) {
    // In `x = x + 1`, the second `x` is the earlier one.
    bool isAssignment =
        site.stmt && llvm::is_contained({StmtKind::Assign, StmtKind::AnnAssign}, site.stmt->kind);
    bool isInValue = isAssignment && site.stmt->operands.back() &&
                     offset >= site.stmt->operands.back()->range.begin &&
                     offset <= site.stmt->range.end &&
                     site.range.end <= site.stmt->operands.back()->range.begin;
    if (site.name == name && (!picked || (site.range.begin <= offset && !isInValue)))
      picked = &site;
  }
  return picked;
}

/// The statements around `offset`, outermost first. One reaches as far as the next.
void findEnclosing(ArrayRef<ast::Block> blocks, uint32_t offset,
                   SmallVector<const ast::Stmt *> &enclosing) {
  const ast::Stmt *last = nullptr;
  for (ast::Block block : blocks)
    for (const ast::Stmt *stmt : block)
      if ((stmt->decorators.empty() ? stmt->range : stmt->decorators[0]->range).begin <= offset)
        last = stmt;
  if (!last || offset < last->range.begin || (isDefinition(*last) && offset <= last->range.end))
    return;
  enclosing.push_back(last);
  findEnclosing(getBlocks(*last), offset, enclosing);
}

std::string getDocstring(ast::Block body) {
  const ast::Stmt *first = body.empty() ? nullptr : ast::expand(body)[0];
  bool isText = first && first->kind == StmtKind::Expr && (*first)[0].kind == ExprKind::String;
  return isText ? (*first)[0].text.str() : "";
}

void setParameters(Symbol &symbol, ArrayRef<ast::Parameter> parameters) {
  using Kind = ast::Parameter::Kind;
  symbol.kind = Symbol::Kind::Function;
  for (const ast::Parameter &parameter : parameters) {
    std::string text = parameter.kind == Kind::VarArgs       ? "*"
                       : parameter.kind == Kind::VarKeywords ? "**"
                                                             : "";
    text += parameter.name;
    if (parameter.annotation)
      text += ": " + parameter.annotation->range.getText().str();
    if (parameter.defaultValue)
      text += (parameter.annotation ? " = " : "=") + parameter.defaultValue->range.getText().str();
    symbol.parameters.push_back(text);
  }
}

/// Either may be missing.
struct Meaning {
  Site site = {};
  std::optional<Value> value = {};
  /// Reached through a tensor, which is its first argument.
  bool isMethod = false;

  explicit operator bool() const { return site.range.file || value; }
};

/// Answers one question, within a task of the evaluator.
class Resolver {
public:
  Resolver(Evaluator &evaluator, uint32_t offset)
      : evaluator(evaluator), main(evaluator.getMainModule()), offset(offset) {
    findEnclosing(main.getSource().body, offset, enclosing);
    // A function does not see the names of a class around it.
    for (const ast::Stmt *stmt : llvm::reverse(enclosing))
      if (stmt->kind == StmtKind::Function || (stmt->kind == StmtKind::Class && locals.empty()))
        locals.push_back(listSites(stmt->body, stmt->parameters));
    globals = listSites(main.getSource().body);
  }

  Meaning resolve(ArrayRef<StringRef> path) {
    if (std::optional<Meaning> module = resolveInImport(path))
      return *module;
    Meaning meaning = resolveName(path[0]);
    for (StringRef name : path.drop_front())
      meaning = findMember(meaning, name);
    return meaning;
  }

  std::vector<StringRef> listInScope() {
    std::vector<StringRef> names = main.getBoundNames();
    for (const Sites &scope : locals)
      for (const Site &site : scope)
        names.push_back(site.name);
    return names;
  }

  static std::vector<StringRef> listMembers(const Meaning &object) {
    std::vector<StringRef> names;
    if (!object.value && object && !object.site.item) {
      names = {"T", "dtype", "numel", "shape", "type"};
      llvm::append_range(names, getTensorMethodNames());
    } else if (object.value && object.value->is<DType>()) {
      llvm::append_range(names, getTypePropertyNames());
      for (const Builtin &method : getTypeMethods())
        names.push_back(method.name);
    } else if (Namespace *space = getMembers(object)) {
      names = space->getNames();
    }
    return names;
  }

  Meaning findMember(const Meaning &object, StringRef name, unsigned depth = 0) {
    if (!object.value) {
      if (!object || object.site.item || !llvm::is_contained(getTensorMethodNames(), name))
        return {};
      Namespace &language = evaluator.getLibraryModule("_language");
      return {.value = attempt([&] { return language.find(name == "to" ? "cast" : name); }),
              .isMethod = true};
    }
    Meaning member{.value = attempt([&] { return evaluator.findAttribute(*object.value, name); })};
    if (Namespace *space = getMembers(object); space && space->getSource().isUserCode)
      member.site = locate(listSites(space->getSource().body), name, UINT32_MAX, depth);
    return member;
  }

  Symbol describe(StringRef name, const Meaning &meaning) {
    Symbol symbol{.name = name.str(), .definition = meaning.site.range};
    if (const ast::Stmt *stmt = meaning.site.stmt; stmt && isDefinition(*stmt)) {
      setParameters(symbol, stmt->parameters);
      symbol.kind = stmt->kind == StmtKind::Class ? Symbol::Kind::Class : symbol.kind;
      symbol.docstring = getDocstring(stmt->body);
    } else if (meaning.value) {
      describeValue(symbol, *meaning.value);
    }
    if (meaning.isMethod && !symbol.parameters.empty())
      symbol.parameters.erase(symbol.parameters.begin());
    return symbol;
  }

private:
  void describeValue(Symbol &symbol, const Value &value) {
    if (auto *function = value.as<Function>()) {
      setParameters(symbol, function->parameters);
      symbol.docstring = getDocstring(function->body);
    } else if (auto *builtin = value.as<Builtin>()) {
      setParameters(symbol, evaluator.getParameters(*builtin));
    } else if (auto *module = value.as<Namespace *>()) {
      symbol.kind = Symbol::Kind::Module;
      if (ast::Block body = (*module)->getSource().body; !body.empty() && !isBuiltIn(value)) {
        symbol.definition = {body[0]->range.file};
        symbol.docstring = getDocstring(body);
      }
    } else if (value.is<Class>()) {
      symbol.kind = Symbol::Kind::Class;
    } else if (value.isNone() || isNumber(value) || value.is<DType>() || value.is<std::string>() ||
               value.is<Sequence>()) {
      constexpr size_t maxShown = 200;
      symbol.kind = Symbol::Kind::Constant;
      if (std::optional<Value> text = attempt([&] { return makeString(toRepr(value)); }))
        symbol.value = toString(*text).size() > maxShown ? "..." : toString(*text);
    }
  }

  static Namespace *getMembers(const Meaning &object) {
    if (auto *type = object.value ? object.value->as<Class>() : nullptr)
      return type->members;
    auto *module = object.value ? object.value->as<Namespace *>() : nullptr;
    return module ? *module : nullptr;
  }

  /// Nothing if it fails, or only the host knows the value.
  std::optional<Value> attempt(llvm::function_ref<std::optional<Value>()> body) {
    Value value =
        evaluator.attempt(main.getScope(), {}, [&] { return body().value_or(Value::of(Error())); });
    return value.is<Error>() ? std::nullopt : std::optional(value);
  }

  Meaning importModule(StringRef dotted, const ast::Stmt &stmt) {
    return {.value = attempt([&] { return evaluator.importModule(dotted, stmt.range); })};
  }

  /// The site of a name in one scope, or the one in the module that it is imported from.
  Site locate(const Sites &sites, StringRef name, uint32_t at, unsigned depth) {
    // Modules may import a name from each other.
    constexpr unsigned maxImports = 8;
    const Site *site = pickSite(sites, name, at);
    for (const Site &each : depth < maxImports ? ArrayRef(sites) : ArrayRef<Site>()) {
      if (!each.item || each.stmt->kind != StmtKind::ImportFrom ||
          (site ? &each != site : each.name != "*"))
        continue;
      Meaning module = importModule(each.stmt->name, *each.stmt);
      if (!site &&
          (!module.value || !attempt([&] { return evaluator.findAttribute(*module.value, name); })))
        continue;
      Meaning member = findMember(module, site ? site->item->name : name, depth + 1);
      if (member.site.range.file)
        return member.site;
    }
    return site ? *site : Site();
  }

  Meaning resolveName(StringRef name) {
    for (const Sites &scope : locals)
      if (const Site *site = pickSite(scope, name, offset))
        return {locate(scope, name, offset, 0),
                site->item ? attempt([&] { return evaluator.import(*site->stmt, *site->item); })
                           : std::nullopt};
    return {locate(globals, name, locals.empty() ? offset : UINT32_MAX, 0),
            attempt([&] { return evaluator.findName(name); })};
  }

  /// An import spells names that it does not bind, such as `a.b` and `c` in `from a.b import c as
  /// d`.
  std::optional<Meaning> resolveInImport(ArrayRef<StringRef> path) {
    const ast::Stmt *stmt = enclosing.empty() ? nullptr : enclosing.back();
    if (!stmt || stmt->imports.empty() || offset > stmt->range.end)
      return std::nullopt;
    std::string dotted = llvm::join(path, ".");
    if (stmt->kind == StmtKind::ImportFrom && offset < stmt->imports[0].range.begin)
      return importModule(stmt->name.take_while([](char c) { return c == '.'; }).str() + dotted,
                          *stmt);
    for (const ast::ImportName &item : stmt->imports)
      if (item.range.begin <= offset && offset <= item.range.end)
        return stmt->kind == StmtKind::Import ? importModule(dotted, *stmt)
                                              : findMember(importModule(stmt->name, *stmt), dotted);
    return std::nullopt;
  }

  Evaluator &evaluator;
  Namespace &main;
  uint32_t offset;
  SmallVector<const ast::Stmt *> enclosing;
  /// Innermost first.
  std::vector<Sites> locals;
  Sites globals;
};

} // namespace

struct NameIndex::Impl {
  Impl(const SourceFile &file, const ProgramOptions &options, SourceManager &sources)
      : library(file, options, sources) {
    evaluator.deferImports();
  }

  void ask(uint32_t offset, llvm::function_ref<void(Resolver &)> question) {
    DiagnosticEngine ignored;
    runTask(evaluator, ignored, {}, [&](Evaluator &) {
      Resolver resolver(evaluator, offset);
      question(resolver);
    });
  }

  SourceLibrary library;
  Evaluator evaluator{library, std::nullopt};
};

NameIndex::NameIndex(const SourceFile &file, const ProgramOptions &options, SourceManager &sources)
    : impl(std::make_unique<Impl>(file, options, sources)) {}

NameIndex::~NameIndex() {
  runOnLargeStack([&] { impl.reset(); });
}

std::optional<Symbol> NameIndex::find(ArrayRef<StringRef> path, uint32_t offset) {
  std::optional<Symbol> symbol;
  impl->ask(offset, [&](Resolver &resolver) {
    if (Meaning meaning = resolver.resolve(path))
      symbol = resolver.describe(path.back(), meaning);
  });
  return symbol;
}

std::vector<Symbol> NameIndex::list(ArrayRef<StringRef> path, uint32_t offset) {
  std::vector<Symbol> symbols;
  impl->ask(offset, [&](Resolver &resolver) {
    Meaning object = path.empty() ? Meaning() : resolver.resolve(path);
    std::vector<StringRef> names =
        path.empty() ? resolver.listInScope() : Resolver::listMembers(object);
    llvm::sort(names);
    names.erase(llvm::unique(names), names.end());
    for (StringRef name : names)
      if (name != "*" && !name.starts_with(path.empty() ? "__" : "_"))
        symbols.push_back(resolver.describe(
            name, path.empty() ? resolver.resolve(name) : resolver.findMember(object, name)));
  });
  return symbols;
}

} // namespace tritonc
