#ifndef TRITONC_SYNTAX_PARSERSTATE_H
#define TRITONC_SYNTAX_PARSERSTATE_H

#include "Lexer.h"
#include "Syntax/Parser.h"

#include "llvm/ADT/SmallVector.h"

namespace tritonc::ast {

/// A recursive-descent parser with one function per rule. After an error every token reads as End,
/// so the rules unwind without checks and return placeholder nodes, which the statement loop drops.
class Parser {
public:
  Parser(const SourceFile &file, std::vector<Token> tokens, Arena &arena,
         DiagnosticEngine &diagnostics, unsigned depth = 0)
      : file(file), tokens(std::move(tokens)), arena(arena), diagnostics(diagnostics),
        depth(depth) {}

  Block parseStatements();
  /// Null after an error.
  const Expr *parseWholeExpression();
  /// The lines of a Body token. `owner` is the class whose private names they use.
  Block parseBody(llvm::StringRef owner);

private:
  using ExprList = llvm::SmallVector<const Expr *, 4>;
  using StmtList = llvm::SmallVector<const Stmt *, 8>;
  using Rule = const Expr *(Parser::*)();

  // Tokens.
  const Token &peek(size_t ahead = 0) const {
    return failed ? tokens.back() : tokens[std::min(position + ahead, tokens.size() - 1)];
  }
  llvm::StringRef getText(const Token &token) const {
    return file.getText().slice(token.begin, token.end);
  }
  bool at(Token::Kind kind) const { return peek().kind == kind; }
  LLVM_ATTRIBUTE_ALWAYS_INLINE bool at(llvm::StringRef text, size_t ahead = 0) const {
    const Token &token = peek(ahead);
    return token.initial == text[0] && getText(token) == text;
  }
  const Token &take() {
    const Token &token = peek();
    position += token.kind != Token::Kind::End;
    return token;
  }
  bool accept(Token::Kind kind) { return at(kind) && (take(), true); }
  LLVM_ATTRIBUTE_ALWAYS_INLINE bool accept(llvm::StringRef text) {
    return at(text) && (take(), true);
  }
  void expect(llvm::StringRef text);
  llvm::StringRef expectName();
  /// Inside `class C`, Python reads `__name` as `_C__name`.
  llvm::StringRef mangle(llvm::StringRef name);
  SourceRange getRange(const Token &token) const { return {&file, token.begin, token.end}; }
  /// From `begin` to the end of the last token taken.
  SourceRange rangeFrom(uint32_t begin) const {
    return {&file, begin, position ? std::max(begin, tokens[position - 1].end) : begin};
  }

  // Errors and nodes.
  const Expr *fail(SourceRange range, const llvm::Twine &message);
  const Expr *failExpected(const llvm::Twine &what);
  template <typename T>
  llvm::ArrayRef<T> keep(const llvm::SmallVectorImpl<T> &items) {
    return llvm::ArrayRef<T>(items).copy(arena);
  }
  Expr *make(Expr::Kind kind, uint32_t begin, Exprs operands = {}, Operator op = Operator::None);
  Stmt *make(Stmt::Kind kind, uint32_t begin, Exprs operands = {});
  const Expr *nested(Rule rule);

  // Expressions.
  bool atExpression() const;
  bool atComprehension() const { return at("for") || (at("async") && at("for", 1)); }
  const Expr *parseList(Rule element);
  const Expr *parseExpressions();
  const Expr *parseStarredOrNamed();
  const Expr *parseTarget();
  const Expr *parseExpr();
  const Expr *parseLambda();
  const Expr *parseOr();
  const Expr *parseAnd();
  const Expr *parseBoolean(Operator op, Rule operand);
  const Expr *parseNot();
  Operator acceptComparison();
  const Expr *parseComparison();
  const Expr *parseBinary(unsigned minPrecedence);
  const Expr *parseUnary();
  const Expr *parsePrimary();
  const Expr *parseSliceItem();
  void parseArguments(ExprList &arguments);
  const Expr *parseAtom();
  const Expr *parseDisplay(Expr::Kind plain, Expr::Kind comprehension, llvm::StringRef closer);
  const Expr *parseBraces();
  const Expr *parseComprehension(Expr::Kind kind, uint32_t begin, const Expr *element);
  llvm::ArrayRef<Parameter> parseParameters(llvm::StringRef closer);

  // Literals.
  const Expr *parseNumber();
  const Expr *parseStrings();
  struct StringBody;
  void parseStringPieces(StringBody &body, bool inFormatSpec, ExprList &pieces);
  void parseReplacementField(StringBody &body, ExprList &pieces);
  const Expr *makeString(uint32_t begin, llvm::StringRef text);

  // Statements.
  void recover();
  void parseStatement(StmtList &statements);
  void parseSimpleLine(StmtList &statements);
  const Stmt *parseSimple();
  const Stmt *parseAssignment();
  void checkTarget(const Expr &target);
  std::string parseDottedName();
  const Stmt *parseImport();
  Block parseBlock();
  const Stmt *parseCompound();
  const Stmt *parseIf();
  const Stmt *parseLoop();
  const Stmt *parseWith();
  const Stmt *parseTry();
  bool atMatch() const;
  const Stmt *parseMatch();
  const Stmt *parseDefinition();
  size_t findCloser(size_t opener) const;

  const SourceFile &file;
  std::vector<Token> tokens;
  Arena &arena;
  DiagnosticEngine &diagnostics;
  size_t position = 0;
  unsigned depth;
  /// The innermost class, unless Triton reads this code, which mangles no names.
  llvm::StringRef className;
  unsigned elifDepth = 0;
  unsigned errorCount = 0;
  bool failed = false;
};

} // namespace tritonc::ast

#endif
