#ifndef TRITONC_SYNTAX_AST_H
#define TRITONC_SYNTAX_AST_H

// Python's syntax tree. Nodes are plain data in an arena: one struct for expressions and one for
// statements, whose kinds say what the fields hold.

#include "Diagnostics/SourceManager.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Allocator.h"

namespace tritonc::ast {

enum class Operator : uint8_t {
  None,
  // Binary.
  Add,
  Sub,
  Mul,
  MatMul,
  Div,
  FloorDiv,
  Mod,
  Pow,
  Shl,
  Shr,
  BitAnd,
  BitOr,
  BitXor,
  // Unary.
  Plus,
  Minus,
  Invert,
  Not,
  // Short-circuiting.
  And,
  Or,
  // Comparisons.
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  Is,
  IsNot,
  In,
  NotIn,
};

/// "+", "not in", ...
llvm::StringRef getSpelling(Operator op);

struct Expr;
struct Stmt;
using Exprs = llvm::ArrayRef<const Expr *>;
using Block = llvm::ArrayRef<const Stmt *>;

struct Parameter {
  enum class Kind : uint8_t { PositionalOnly, Ordinary, VarArgs, KeywordOnly, VarKeywords };
  Kind kind = Kind::Ordinary;
  llvm::StringRef name;
  SourceRange range;
  const Expr *annotation = nullptr;
  const Expr *defaultValue = nullptr;
};

struct Expr {
  enum class Kind : uint8_t {
    Name, ///< `text`
    None,
    True,
    False,
    Ellipsis,
    Int,   ///< `text` without underscores, with its 0x, 0o or 0b prefix
    Float, ///< `text` without underscores
    Imaginary,
    String, ///< `text`, with escapes resolved
    Bytes,
    FString,   ///< operands: String and Formatted pieces
    Formatted, ///< operands: value, format (an FString) or null; `text`: "r", "s", "a" or ""
    Tuple,     ///< operands: elements
    List,
    Set,
    Dict,     ///< operands: key, value, key, value, ...; the key is null for `**value`
    ListComp, ///< operands: element, then For clauses
    SetComp,
    Generator,
    DictComp,  ///< operands: a Tuple of key and value, then For clauses
    For,       ///< operands: target, iterable, conditions
    Unary,     ///< `op`; operands: value
    Binary,    ///< `op`; operands: left, right
    Boolean,   ///< `op` is And or Or; two or more operands
    Compare,   ///< operands, and `comparisons` between each pair
    IfElse,    ///< operands: condition, value if true, value if false
    Lambda,    ///< `parameters`; operands: body
    Named,     ///< `text := operand`
    Attribute, ///< `operand.text`
    Subscript, ///< operands: value, index
    Slice,     ///< operands: start, stop, step, each possibly null
    Call,      ///< operands: callee, then arguments (plain, Starred or Keyword)
    Keyword,   ///< `text=operand`, or `**operand` if `text` is empty
    Starred,   ///< `*operand`
    Await,
    Yield, ///< operands: none or the value; also `yield from`
  };

  Kind kind = Kind::None;
  Operator op = Operator::None;
  /// The levels of nodes at and below this one. The parser bounds it, so recursion is safe.
  uint16_t height = 1;
  SourceRange range;
  llvm::StringRef text;
  Exprs operands;
  llvm::ArrayRef<Operator> comparisons;
  llvm::ArrayRef<Parameter> parameters;

  const Expr &operator[](size_t index) const { return *operands[index]; }
};

/// `name as alias` in an import. `name` may be dotted, or "*".
struct ImportName {
  llvm::StringRef name;
  llvm::StringRef alias;
  SourceRange range;
};

struct Stmt {
  enum class Kind : uint8_t {
    Expr,      ///< operands: value
    Assign,    ///< operands: targets, then the value
    AugAssign, ///< `op`; operands: target, value
    AnnAssign, ///< operands: target, annotation, value or null
    Return,    ///< operands: none or the value
    Pass,
    Break,
    Continue,
    Raise,  ///< operands: none, the exception, or that and its cause
    Assert, ///< operands: condition, perhaps a message
    Delete, ///< operands: targets
    Global, ///< operands: Names
    Nonlocal,
    Import,     ///< `imports`
    ImportFrom, ///< `name` is the module with its leading dots; `imports`
    If,         ///< operands: condition; `body`, `orElse`
    While,      ///< operands: condition; `body`, `orElse`
    For,        ///< operands: target, iterable; `body`, `orElse`
    With,       ///< operands: manager, target or null, manager, ...; `body`
    Try,        ///< `body`, `clauses` (Except), `orElse`, `finally`
    Except,     ///< operands: none or the type; `name`; `body`
    Match,      ///< operands: subject; `clauses` (Case)
    Case,       ///< `body`; the pattern is not kept
    Function,   ///< `name`, `parameters`, `decorators`, `body`; operands: any return annotation
    Class,      ///< `name`, `decorators`, `body`; operands: bases
    TypeAlias,  ///< `name`; operands: value
    Unparsed,   ///< Stands for the whole body of a function; see `expand`
    Invalid,    ///< What such a body expands to after a syntax error, whose message is `name`
  };

  Kind kind = Kind::Pass;
  Operator op = Operator::None;
  bool isAsync = false;
  /// For a compound statement, its header only; for a definition, its name.
  SourceRange range;
  llvm::StringRef name;
  Exprs operands;
  Exprs decorators;
  llvm::ArrayRef<Parameter> parameters;
  llvm::ArrayRef<ImportName> imports;
  Block body;
  Block clauses;
  Block orElse;
  Block finally;

  const Expr &operator[](size_t index) const { return *operands[index]; }
};

/// Owns nodes. They also refer to the text of their SourceFile.
using Arena = llvm::BumpPtrAllocator;

/// A function's body, parsed now if `parseModule` left that for later.
Block expand(Block body);

/// Prints a tree, one node per line.
void print(Block block, llvm::raw_ostream &os);
void print(const Expr &expr, llvm::raw_ostream &os);

} // namespace tritonc::ast

#endif
