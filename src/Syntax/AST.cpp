#include "Syntax/AST.h"

#include "llvm/Support/raw_ostream.h"

using namespace tritonc;
using namespace tritonc::ast;

llvm::StringRef ast::getSpelling(Operator op) {
  static constexpr llvm::StringLiteral spellings[] = {
      "",   "+",  "-", "*",  "@", "/",  "//", "%",      "**",  "<<",
      ">>", "&",  "|", "^",  "+", "-",  "~",  "not",    "and", "or",
      "==", "!=", "<", "<=", ">", ">=", "is", "is not", "in",  "not in"};
  static_assert(std::size(spellings) == static_cast<size_t>(Operator::NotIn) + 1);
  return spellings[static_cast<size_t>(op)];
}

namespace {
class Printer {
public:
  explicit Printer(llvm::raw_ostream &os) : os(os) {}

  void print(const Expr *expr) {
    static constexpr llvm::StringLiteral names[] = {
        "Name",      "None",      "True",    "False",   "Ellipsis",  "Int",
        "Float",     "Imaginary", "String",  "Bytes",   "FString",   "Formatted",
        "Tuple",     "List",      "Set",     "Dict",    "ListComp",  "SetComp",
        "Generator", "DictComp",  "For",     "Unary",   "Binary",    "Boolean",
        "Compare",   "IfElse",    "Lambda",  "Named",   "Attribute", "Subscript",
        "Slice",     "Call",      "Keyword", "Starred", "Await",     "Yield"};
    static_assert(std::size(names) == static_cast<size_t>(Expr::Kind::Yield) + 1);
    if (!expr)
      return node("-", {}, [] {});
    llvm::SmallVector<llvm::StringRef> details = {getSpelling(expr->op), expr->text};
    for (Operator comparison : expr->comparisons)
      details.push_back(getSpelling(comparison));
    node(names[static_cast<size_t>(expr->kind)], details, [&] {
      printAll(expr->parameters);
      printAll(expr->operands);
    });
  }

  void print(const Stmt *stmt) {
    static constexpr llvm::StringLiteral names[] = {
        "Expr",       "Assign", "AugAssign", "AnnAssign", "Return",    "Pass",     "Break",
        "Continue",   "Raise",  "Assert",    "Delete",    "Global",    "Nonlocal", "Import",
        "ImportFrom", "If",     "While",     "For",       "With",      "Try",      "Except",
        "Match",      "Case",   "Function",  "Class",     "TypeAlias", "Unparsed", "Invalid"};
    static_assert(std::size(names) == static_cast<size_t>(Stmt::Kind::Invalid) + 1);
    node(names[static_cast<size_t>(stmt->kind)], {getSpelling(stmt->op), stmt->name}, [&] {
      printGroup("Decorators", stmt->decorators);
      printAll(stmt->parameters);
      printAll(stmt->imports);
      printAll(stmt->operands);
      printGroup("Body", expand(stmt->body));
      printAll(stmt->clauses);
      printGroup("Else", stmt->orElse);
      printGroup("Finally", stmt->finally);
    });
  }

  void print(const Parameter &parameter) {
    static constexpr llvm::StringLiteral marks[] = {"positional", "", "*", "keyword", "**"};
    node("Parameter", {marks[static_cast<size_t>(parameter.kind)], parameter.name}, [&] {
      if (parameter.annotation)
        printGroup("Annotation", Exprs(parameter.annotation));
      if (parameter.defaultValue)
        printGroup("Default", Exprs(parameter.defaultValue));
    });
  }

  void print(const ImportName &name) {
    node("Alias", {name.name, name.alias}, [] {});
  }

  template <typename T>
  void printAll(llvm::ArrayRef<T> items) {
    for (const T &item : items)
      print(item);
  }

private:
  template <typename T>
  void printGroup(llvm::StringRef label, llvm::ArrayRef<T> items) {
    if (!items.empty())
      node(label, {}, [&] { printAll(items); });
  }

  void node(llvm::StringRef label, llvm::ArrayRef<llvm::StringRef> details,
            llvm::function_ref<void()> printChildren) {
    os.indent(2 * level) << label;
    for (llvm::StringRef detail : details)
      if (!detail.empty())
        (os << ' ').write_escaped(detail);
    os << '\n';
    ++level;
    printChildren();
    --level;
  }

  llvm::raw_ostream &os;
  unsigned level = 0;
};
} // namespace

void ast::print(Block block, llvm::raw_ostream &os) { Printer(os).printAll(expand(block)); }

void ast::print(const Expr &expr, llvm::raw_ostream &os) { Printer(os).print(&expr); }
