// Finding a host function in a source, and reading its `def`.

#include "HostPath.h"

#include "../ProgramState.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

/// The last `def` or `class` of that name, in any branch.
static const ast::Stmt *findDefinition(ast::Block block, StringRef name) {
  for (const ast::Stmt *stmt : llvm::reverse(block)) {
    if (isDefinition(*stmt) && stmt->name == name)
      return stmt;
    for (ast::Block nested : isDefinition(*stmt) ? SmallVector<ast::Block>() : getBlocks(*stmt))
      if (const ast::Stmt *found = findDefinition(nested, name))
        return found;
  }
  return nullptr;
}

static bool hasDecorator(const ast::Stmt &definition, StringRef name) {
  return llvm::any_of(definition.decorators,
                      [&](auto *each) { return getFinalName(*each).ends_with(name); });
}

static bool isTensorType(const ast::Expr *annotation) {
  return annotation && annotation->kind == ExprKind::String &&
         annotation->text.starts_with("tensor<");
}

/// A string is a signature entry. A Python number is one only where the caller must give it.
static std::optional<SourceRange> readAnnotation(const ast::Parameter &parameter,
                                                 SourceManager &sources) {
  const ast::Expr *annotation = parameter.annotation;
  if (!annotation)
    return std::nullopt;
  SourceRange range = annotation->range;
  if (annotation->kind == ExprKind::String) {
    size_t start = range.getText().find(annotation->text);
    bool isType = isTensorType(annotation) || DType::parse(annotation->text.split(':').first);
    if (!isType || start == StringRef::npos)
      return std::nullopt;
    range.begin += start;
    range.end = range.begin + annotation->text.size();
    return range;
  }
  static const llvm::StringMap<StringRef> numbers = {
      {"bool", "i1"}, {"int", "i32"}, {"float", "fp64"}};
  std::optional<DType> type = range.getText().starts_with("tl.") ? DType::parse(annotation->text)
                              : parameter.defaultValue
                                  ? std::nullopt
                                  : DType::parse(numbers.lookup(range.getText()));
  return type ? std::optional(wholeFile(*sources.add("<annotation>", type->str()))) : std::nullopt;
}

static HostFunction describe(StringRef name, SourceRange range, ArrayRef<ast::Parameter> parameters,
                             ast::Block body, SourceManager &sources) {
  HostFunction function{name.str(), range};
  if (!body.empty() && body[0]->kind == StmtKind::Expr && (*body[0])[0].kind == ExprKind::String)
    function.docstring = (*body[0])[0].text;
  for (const ast::Parameter &parameter : parameters)
    function.parameters.push_back(
        {parameter.name.str(), parameter.range, readAnnotation(parameter, sources),
         parameter.defaultValue || parameter.kind == ast::Parameter::Kind::VarArgs ||
             parameter.kind == ast::Parameter::Kind::VarKeywords,
         parameter.kind == ast::Parameter::Kind::VarArgs,
         parameter.kind >= ast::Parameter::Kind::KeywordOnly});
  return function;
}

static void setConvention(HostFunction &function, const ast::Stmt &method, const ast::Stmt &type) {
  if (function.parameters.empty())
    return;
  bool isAutograd =
      llvm::any_of(type.operands,
                   [](auto *base) { return getFinalName(*base).ends_with("Function"); }) ||
      function.parameters[0].name == "ctx";
  if (hasDecorator(method, "classmethod"))
    function.parameters.erase(function.parameters.begin());
  else if (isAutograd &&
           (method.name == "backward" ||
            (method.name == "forward" && !findDefinition(type.body, "setup_context"))))
    function.convention = HostFunction::Convention::Autograd;
  else if (!hasDecorator(method, "staticmethod"))
    function.convention = HostFunction::Convention::Method;
  if (function.takesReceiver())
    function.parameters[0].isOptional = true;
}

std::optional<HostFunction> HostTracer::find(llvm::StringRef name) {
  SourceLibrary &library = impl.library;
  SourceManager &sources = library.getSources();
  ast::Block module = library.parse(library.getMain()).body;
  if (std::optional<HostFunction> graph =
          name == "call" ? findCompiledGraph(module, sources) : std::nullopt)
    return graph;
  auto [outer, inner] = name.split('.');
  const ast::Stmt *owner = inner.empty() ? nullptr : findDefinition(module, outer);
  const ast::Stmt *definition =
      owner ? findDefinition(owner->body, inner) : findDefinition(module, name);
  if (definition && (definition->kind != StmtKind::Function || hasDecorator(*definition, "jit")))
    return std::nullopt;
  std::optional<HostFunction> function;
  if (definition) {
    function = describe(name, definition->range, definition->parameters, definition->body, sources);
    if (owner)
      setConvention(*function, *definition, *owner);
    return function;
  }
  // The source may import it.
  DiagnosticEngine ignored;
  impl.run(nullptr, ignored, {}, [&](Evaluator &evaluator) {
    Value value = evaluator.getMainModule().find(name).value_or(Value());
    if (auto *error = value.as<Error>(); error && error->rivals)
      value = error->rivals->front();
    while (value.is<Function>() && value.as<Function>()->attributes.find(makeString("__wrapped__")))
      value = Value(*value.as<Function>()->attributes.find(makeString("__wrapped__")));
    if (auto *found = value.as<Function>();
        found && found->kind == Function::Kind::Plain && !isPrelude(found->range.file))
      function = describe(name, found->range, found->parameters, ast::expand(found->body), sources);
  });
  return function;
}

std::vector<std::string> HostTracer::listAnnotated() {
  SourceLibrary &library = impl.library;
  ast::Block module = library.parse(library.getMain()).body;
  if (findCompiledGraph(module, library.getSources()))
    return {"call"};
  std::vector<std::string> names;
  auto add = [&](const ast::Stmt &stmt, StringRef prefix) {
    if (llvm::any_of(stmt.parameters, [](auto &each) { return isTensorType(each.annotation); }))
      names.push_back((prefix + stmt.name).str());
  };
  for (const ast::Stmt *stmt : module) {
    add(*stmt, "");
    for (const ast::Stmt *member : stmt->kind == StmtKind::Class ? stmt->body : ast::Block())
      add(*member, stmt->name.str() + ".");
  }
  return names;
}

} // namespace tritonc
