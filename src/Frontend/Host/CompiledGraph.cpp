// The signature of the wrapper that `torch.compile` writes. The file gives it in three places:
//
//   arg0_1, arg1_1 = args                                the order
//   s0 = arg0_1                                          which sizes are arguments
//   assert_size_stride(arg1_1, (s0, 64), (64, 1))        the shapes
//   arg1_1 = rand_strided(..., dtype=torch.float16)      the types, in its benchmark
//
// Inductor's code is right only for sizes that pass Dynamo's guards. tritonc_capture adds those to
// `call`, and sets `guards_are_checked`. Without them only the benchmark's sizes are known to pass.

#include "HostPath.h"

#include "../ProgramState.h"

#include <fmt/ranges.h>

namespace tritonc::frontend {
namespace {

using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

const ast::Stmt *findDefinition(ast::Block block, StringRef name) {
  const auto *found =
      llvm::find_if(block, [&](auto *stmt) { return isDefinition(*stmt) && stmt->name == name; });
  return found == block.end() ? nullptr : *found;
}

/// The value of a statement `name = value`, or null.
const ast::Expr *findAssigned(ast::Block block, StringRef name) {
  for (const ast::Stmt *stmt : block)
    if (stmt->kind == StmtKind::Assign && (*stmt)[0].kind == ExprKind::Name &&
        (*stmt)[0].text == name)
      return stmt->operands.back();
  return nullptr;
}

/// The sizes that `assert_size_stride` gives a tensor, or null.
const ast::Expr *findAssertedShape(ast::Block block, StringRef name) {
  for (const ast::Stmt *stmt : block) {
    if (stmt->kind == StmtKind::Expr && getFinalName((*stmt)[0]) == "assert_size_stride" &&
        (*stmt)[0].operands.size() > 3 && (*stmt)[0][1].text == name)
      return &(*stmt)[0][2];
    if (const ast::Expr *nested = findAssertedShape(stmt->body, name))
      return nested;
  }
  return nullptr;
}

bool isInteger(const ast::Expr &expr) {
  return expr.kind == ExprKind::Int || (expr.kind == ExprKind::Unary && isInteger(expr[0]));
}

bool isContiguous(const ast::Expr &shape, const ast::Expr &strides) {
  int64_t dense = 1;
  for (auto [sizeText, strideText] :
       llvm::zip(llvm::reverse(shape.operands), llvm::reverse(strides.operands))) {
    int64_t size = 0, stride = 0;
    if (sizeText->text.getAsInteger(10, size) || strideText->text.getAsInteger(10, stride) ||
        (size != 1 && stride != dense) || llvm::MulOverflow(dense, size, dense))
      return false;
  }
  return true;
}

class GraphReader {
public:
  GraphReader(const ast::Stmt &call, ast::Block examples) : call(call), examples(examples) {
    for (const ast::Stmt *stmt : call.body)
      if (stmt->kind == StmtKind::Assign && (*stmt)[0].kind == ExprKind::Name &&
          (*stmt)[1].kind == ExprKind::Name)
        arguments[(*stmt)[0].text] = (*stmt)[1].text;
  }

  HostFunction read(SourceManager &sources, bool hasGuards) {
    HostFunction function{.name = "call",
                          .range = call.range,
                          .docstring = "Runs the graph that `torch.compile` has compiled.",
                          .convention = HostFunction::Convention::List};
    const ast::Stmt &first = *call.body.front();
    bool unpacks = first.kind == StmtKind::Assign && first[0].kind == ExprKind::Tuple;
    std::vector<std::string> types, sizes, unguarded;
    for (const ast::Expr *name : unpacks ? first[0].operands : ast::Exprs()) {
      function.parameters.push_back({name->text.str(), name->range});
      const ast::Expr *example = findAssigned(examples, name->text);
      if (example && isInteger(*example)) {
        types.push_back(fmt::format(R"("{}": "i64")", name->text));
        traced[name->text.str()] = example->range.getText();
      } else if (example && getFinalName(*example) == "rand_strided" &&
                 example->operands.size() > 3) {
        types.push_back(
            fmt::format(R"("{}": "{}")", name->text, describeTensor(name->text, *example)));
      }
    }
    // Dynamo compiles the sizes 0 and 1 apart, and Inductor counts on that.
    for (const std::string &size : dynamicSizes)
      sizes.push_back(fmt::format(R"("{}": {{"min": 2}})", size));
    // A file with no `assert_size_stride` does not say which shapes follow a dynamic size.
    if (!hasGuards || !hasAssertedShape)
      for (const auto &[name, value] : traced)
        unguarded.push_back(fmt::format(R"("{}": [{}])", name, value));
    function.impliedEntry = sources.add(
        "<the signature of call>",
        fmt::format("[{{\"sizes\": {{{}}}}},\n"
                    "{{\"signature\": {{\n  {}\n}},\n\"sizes\": {{{}}}}}]\n",
                    fmt::join(unguarded, ", "), fmt::join(types, ",\n  "), fmt::join(sizes, ", ")));
    return function;
  }

private:
  /// With each symbol replaced by the argument that gives it.
  std::string describeSize(const ast::Expr &size) {
    if (size.kind == ExprKind::Binary)
      return fmt::format("({} {} {})", describeSize(size[0]), getSpelling(size.op),
                         describeSize(size[1]));
    if (size.kind == ExprKind::Unary && size.op == ast::Operator::Minus)
      return "(0 - " + describeSize(size[0]) + ")";
    if (size.kind != ExprKind::Name)
      return size.kind == ExprKind::Int ? size.text.str() : "?";
    return *dynamicSizes.insert(arguments.lookup_or(size.text, size.text).str()).first;
  }

  std::string describeTensor(StringRef name, const ast::Expr &example) {
    static const llvm::StringMap<StringRef> renamed = {{"bool", "i1"},
                                                       {"float8_e4m3fn", "fp8e4nv"},
                                                       {"float8_e4m3fnuz", "fp8e4b8"},
                                                       {"float8_e5m2", "fp8e5"},
                                                       {"float8_e5m2fnuz", "fp8e5b16"}};
    const ast::Expr *dtype = findArgument(example, "dtype");
    StringRef type = dtype && dtype->kind == ExprKind::Attribute ? dtype->text : "float32";
    const ast::Expr *asserted = findAssertedShape(call.body, name);
    std::vector<std::string> sizes;
    for (const ast::Expr *size : (asserted ? *asserted : example[1]).operands)
      sizes.push_back(describeSize(*size));
    hasAssertedShape |= asserted != nullptr;
    for (auto [size, value] : llvm::zip(sizes, example[1].operands))
      if (dynamicSizes.contains(size))
        traced.try_emplace(size, value->text);
    return fmt::format("tensor<{}[{}]{}>", renamed.contains(type) ? renamed.at(type) : type,
                       fmt::join(sizes, ", "),
                       isContiguous(example[1], example[2]) ? "" : ", strided");
  }

  const ast::Stmt &call;
  ast::Block examples;
  llvm::DenseMap<StringRef, StringRef> arguments;
  std::set<std::string> dynamicSizes;
  /// The benchmark's value of each integer argument and dynamic size.
  std::map<std::string, StringRef> traced;
  bool hasAssertedShape = false;
};

} // namespace

std::optional<HostFunction> findCompiledGraph(ast::Block module, SourceManager &sources) {
  const ast::Stmt *runner = findDefinition(module, "Runner");
  const ast::Stmt *call = findDefinition(runner ? runner->body : module, "call");
  const ast::Stmt *examples = findDefinition(module, "get_args");
  if (!examples)
    examples = findDefinition(module, "benchmark_compiled_module");
  if (!call || !findAssigned(module, "async_compile"))
    return std::nullopt;
  return GraphReader(*call, examples ? examples->body : ast::Block())
      .read(sources, findAssigned(module, "guards_are_checked") != nullptr);
}

} // namespace tritonc::frontend
