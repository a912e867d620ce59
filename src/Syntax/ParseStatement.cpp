#include "ParserState.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace tritonc;
using namespace tritonc::ast;
using llvm::StringRef;
using Kind = Stmt::Kind;

static constexpr unsigned maxErrors = 20;
/// Each `elif` nests in the tree, though not in the source.
static constexpr unsigned maxElifs = 2000;

namespace {
/// What `expand` needs to parse a body, and its result.
struct UnparsedStmt : Stmt {
  Arena *arena = nullptr;
  mutable Block parsed;
};
} // namespace

Stmt *Parser::make(Kind kind, uint32_t begin, Exprs operands) {
  auto *stmt = new (arena) Stmt();
  stmt->kind = kind;
  stmt->range = rangeFrom(begin);
  stmt->operands = operands.copy(arena);
  return stmt;
}

/// Skips the rest of the line, and the blocks and clauses that belong to it.
void Parser::recover() {
  failed = false;
  if (++errorCount >= maxErrors)
    position = tokens.size() - 1;
  unsigned level = 0;
  while (!at(Token::Kind::End) && !(level == 0 && at(Token::Kind::Dedent))) {
    Token::Kind kind = take().kind;
    level += (kind == Token::Kind::Indent) - (kind == Token::Kind::Dedent);
    bool endsLine = kind == Token::Kind::Newline || kind == Token::Kind::Dedent;
    bool continues =
        at(Token::Kind::Indent) || at("elif") || at("else") || at("except") || at("finally");
    if (level == 0 && endsLine && !continues)
      return;
  }
}

// statement*
Block Parser::parseStatements() {
  StmtList statements;
  while (!at(Token::Kind::End) && !at(Token::Kind::Dedent)) {
    size_t whole = statements.size();
    parseStatement(statements);
    if (failed) {
      statements.truncate(whole);
      recover();
    }
  }
  return keep(statements);
}

void Parser::parseStatement(StmtList &statements) {
  if (at(Token::Kind::Indent))
    fail(getRange(peek()), "unexpected indentation");
  else if (const Stmt *compound = parseCompound())
    statements.push_back(compound);
  else
    parseSimpleLine(statements);
}

// simple_stmt (';' simple_stmt)* [';'] NEWLINE
void Parser::parseSimpleLine(StmtList &statements) {
  do
    statements.push_back(parseSimple());
  while (accept(";") && !at(Token::Kind::Newline));
  if (!accept(Token::Kind::Newline))
    failExpected("the end of the line");
}

const Stmt *Parser::parseSimple() {
  static constexpr std::pair<llvm::StringLiteral, Kind> bare[] = {
      {"pass", Kind::Pass}, {"break", Kind::Break}, {"continue", Kind::Continue}};
  static constexpr std::pair<llvm::StringLiteral, Kind> listing[] = {{"assert", Kind::Assert},
                                                                     {"del", Kind::Delete},
                                                                     {"global", Kind::Global},
                                                                     {"nonlocal", Kind::Nonlocal}};
  uint32_t begin = peek().begin;
  ExprList operands;
  for (auto [keyword, kind] : bare)
    if (accept(keyword))
      return make(kind, begin);
  for (auto [keyword, kind] : listing) {
    if (!accept(keyword))
      continue;
    do
      operands.push_back(parseExpr());
    while (accept(",") && atExpression());
    return make(kind, begin, operands);
  }
  if (accept("return")) {
    if (atExpression())
      operands.push_back(parseExpressions());
    return make(Kind::Return, begin, operands);
  }
  if (accept("raise")) {
    if (atExpression())
      operands.push_back(parseExpr());
    if (accept("from"))
      operands.push_back(parseExpr());
    return make(Kind::Raise, begin, operands);
  }
  if (at("import") || at("from"))
    return parseImport();
  if (!at("type") || peek(1).kind != Token::Kind::Name)
    return parseAssignment();
  take();
  StringRef name = expectName();
  if (at("["))
    position = findCloser(position) + 1;
  expect("=");
  Stmt *alias = make(Kind::TypeAlias, begin, parseExpr());
  alias->name = name;
  return alias;
}

void Parser::checkTarget(const Expr &target) {
  switch (target.kind) {
  case Expr::Kind::Name:
  case Expr::Kind::Attribute:
  case Expr::Kind::Subscript:
    return;
  case Expr::Kind::Tuple:
  case Expr::Kind::List:
  case Expr::Kind::Starred:
    for (const Expr *element : target.operands)
      checkTarget(*element);
    return;
  default:
    fail(target.range, "cannot assign to this expression");
  }
}

// target ':' expression ['=' value] | target augassign value | (targets '=')* value
const Stmt *Parser::parseAssignment() {
  uint32_t begin = peek().begin;
  ExprList operands = {parseExpressions()};
  if (accept(":")) {
    checkTarget(*operands[0]);
    operands.push_back(parseExpr());
    operands.push_back(accept("=") ? parseExpressions() : nullptr);
    return make(Kind::AnnAssign, begin, operands);
  }
  if (StringRef symbol = getText(peek()); symbol.consume_back("=") && !symbol.empty()) {
    for (auto op = Operator::Add; op <= Operator::BitXor; op = Operator(static_cast<int>(op) + 1)) {
      if (symbol != getSpelling(op))
        continue;
      checkTarget(*operands[0]);
      take();
      Stmt *update = make(Kind::AugAssign, begin, {operands[0], parseExpressions()});
      update->op = op;
      return update;
    }
  }
  while (accept("=")) {
    checkTarget(*operands.back());
    operands.push_back(parseExpressions());
  }
  return make(operands.size() == 1 ? Kind::Expr : Kind::Assign, begin, operands);
}

std::string Parser::parseDottedName() {
  std::string name = expectName().str();
  while (accept("."))
    name += "." + expectName().str();
  return name;
}

// 'import' dotted_as_names | 'from' '.'* [dotted_name] 'import' ('*' | ['('] as_names [')'])
const Stmt *Parser::parseImport() {
  uint32_t begin = peek().begin;
  std::string module;
  bool isFrom = accept("from");
  if (isFrom) {
    while (at(".") || at("..."))
      module += getText(take());
    if (module.empty() || !at("import"))
      module += parseDottedName();
  }
  expect("import");
  bool isBracketed = isFrom && accept("(");
  llvm::SmallVector<ImportName> names;
  do {
    uint32_t nameBegin = peek().begin;
    StringRef name = isFrom && accept("*") ? "*" : StringRef(parseDottedName()).copy(arena);
    SourceRange range = rangeFrom(nameBegin);
    names.push_back({name, accept("as") ? mangle(expectName()) : "", range});
  } while (accept(",") && !at(")"));
  if (isBracketed)
    expect(")");
  Stmt *import = make(isFrom ? Kind::ImportFrom : Kind::Import, begin);
  import->name = StringRef(module).copy(arena);
  import->imports = keep(names);
  return import;
}

// ':' (NEWLINE INDENT statements DEDENT | simple_stmts)
Block Parser::parseBlock() {
  expect(":");
  if (!at(Token::Kind::Newline)) {
    StmtList statements;
    parseSimpleLine(statements);
    return keep(statements);
  }
  if (peek(1).kind == Token::Kind::Body) {
    auto *body = new (arena) UnparsedStmt();
    body->kind = Kind::Unparsed;
    body->range = getRange(peek(1));
    body->name = className;
    body->arena = &arena;
    position += 3;
    return keep(StmtList{body});
  }
  if (peek(1).kind != Token::Kind::Indent) {
    fail(getRange(peek()), "expected an indented block after this line");
    return {};
  }
  position += 2;
  Block block = parseStatements();
  accept(Token::Kind::Dedent);
  return block;
}

/// Null if a simple statement comes next.
const Stmt *Parser::parseCompound() {
  size_t ahead = at("async");
  if (at("if"))
    return parseIf();
  if (at("while") || at("for", ahead))
    return parseLoop();
  if (at("with", ahead))
    return parseWith();
  if (at("try"))
    return parseTry();
  if (at("@") || at("class") || at("def", ahead))
    return parseDefinition();
  return atMatch() ? parseMatch() : nullptr;
}

// ('if' | 'elif') named_expression block (elif_stmt | ['else' block])
const Stmt *Parser::parseIf() {
  uint32_t begin = take().begin;
  Stmt *branch = make(Kind::If, begin, parseStarredOrNamed());
  branch->body = parseBlock();
  if (at("elif") && elifDepth == maxElifs) {
    fail(getRange(peek()), "this `if` nests more branches than the limit of 2000");
  } else if (at("elif")) {
    ++elifDepth;
    branch->orElse = keep(StmtList{parseIf()});
    --elifDepth;
  } else if (accept("else")) {
    branch->orElse = parseBlock();
  }
  return branch;
}

// ('while' named_expression | ['async'] 'for' targets 'in' expressions) block ['else' block]
const Stmt *Parser::parseLoop() {
  uint32_t begin = peek().begin;
  bool isAsync = accept("async");
  Stmt *loop = nullptr;
  if (getText(take()) == "while") {
    loop = make(Kind::While, begin, parseStarredOrNamed());
  } else {
    const Expr *target = parseList(&Parser::parseTarget);
    expect("in");
    loop = make(Kind::For, begin, {target, parseExpressions()});
  }
  loop->isAsync = isAsync;
  loop->body = parseBlock();
  if (accept("else"))
    loop->orElse = parseBlock();
  return loop;
}

/// The lexer has checked that brackets pair up.
size_t Parser::findCloser(size_t opener) const {
  unsigned level = 0;
  for (size_t index = opener;; ++index) {
    if (tokens[index].kind != Token::Kind::Symbol)
      continue;
    char symbol = getText(tokens[index])[0];
    level += StringRef("([{").contains(symbol) - StringRef(")]}").contains(symbol);
    if (level == 0)
      return index;
  }
}

// ['async'] 'with' ['('] (expression ['as' target]) ',' ... [')'] block
const Stmt *Parser::parseWith() {
  uint32_t begin = peek().begin;
  bool isAsync = accept("async");
  take();
  bool isBracketed = at("(") && getText(tokens[findCloser(position) + 1]) == ":" && accept("(");
  ExprList operands;
  do {
    operands.push_back(parseStarredOrNamed());
    operands.push_back(accept("as") ? parseTarget() : nullptr);
  } while (accept(",") && !at(")"));
  if (isBracketed)
    expect(")");
  Stmt *with = make(Kind::With, begin, operands);
  with->isAsync = isAsync;
  with->body = parseBlock();
  return with;
}

// 'try' block ('except' ['*'] [expressions ['as' NAME]] block)* ['else' block] ['finally' block]
const Stmt *Parser::parseTry() {
  Stmt *attempt = make(Kind::Try, take().begin);
  attempt->body = parseBlock();
  if (!at("except") && !at("finally"))
    fail(attempt->range, "this `try` needs an `except` or a `finally`");
  StmtList handlers;
  while (at("except")) {
    uint32_t begin = take().begin;
    accept("*");
    Stmt *handler =
        at(":") ? make(Kind::Except, begin) : make(Kind::Except, begin, parseExpressions());
    if (accept("as"))
      handler->name = mangle(expectName());
    handler->body = parseBlock();
    handlers.push_back(handler);
  }
  attempt->clauses = keep(handlers);
  if (accept("else"))
    attempt->orElse = parseBlock();
  if (accept("finally"))
    attempt->finally = parseBlock();
  return attempt;
}

/// `match` is a keyword only when its line ends with a colon.
bool Parser::atMatch() const {
  if (!at("match"))
    return false;
  size_t ahead = 1;
  while (peek(ahead).kind != Token::Kind::Newline && peek(ahead).kind != Token::Kind::End)
    ++ahead;
  return at(":", ahead - 1);
}

// 'match' expressions ':' NEWLINE INDENT ('case' pattern block)+ DEDENT
const Stmt *Parser::parseMatch() {
  uint32_t begin = take().begin;
  Stmt *match = make(Kind::Match, begin, parseExpressions());
  expect(":");
  if (!accept(Token::Kind::Newline) || !accept(Token::Kind::Indent))
    failExpected("an indented `case`");
  StmtList cases;
  while (at("case")) {
    Stmt *arm = make(Kind::Case, take().begin);
    // Only host code may match, so patterns are skipped rather than understood.
    while (!at(":") && !at(Token::Kind::Newline) && !at(Token::Kind::End))
      position = (at("(") || at("[") || at("{") ? findCloser(position) : position) + 1;
    arm->body = parseBlock();
    cases.push_back(arm);
  }
  if (!accept(Token::Kind::Dedent))
    failExpected("`case`");
  match->clauses = keep(cases);
  return match;
}

// ('@' named_expression NEWLINE)* (['async'] 'def' NAME parameters ['->' expression] |
//                                  'class' NAME ['(' arguments ')']) block
const Stmt *Parser::parseDefinition() {
  ExprList decorators;
  while (accept("@")) {
    decorators.push_back(parseStarredOrNamed());
    if (!accept(Token::Kind::Newline))
      failExpected("the end of the line");
  }
  bool isAsync = accept("async");
  bool isClass = accept("class");
  if (!isClass)
    expect("def");
  uint32_t begin = peek().begin;
  StringRef name = expectName();
  Stmt *definition = make(isClass ? Kind::Class : Kind::Function, begin);
  definition->name = mangle(name);
  definition->isAsync = isAsync;
  definition->decorators = keep(decorators);
  llvm::SaveAndRestore outerClass(className);
  if (llvm::any_of(decorators, [](auto *each) { return each->range.getText().contains("jit"); }))
    className = "";
  if (at("["))
    position = findCloser(position) + 1;
  if (!isClass) {
    expect("(");
    definition->parameters = parseParameters(")");
    if (accept("->"))
      definition->operands = keep(ExprList{parseExpr()});
  } else if (accept("(")) {
    ExprList bases;
    parseArguments(bases);
    definition->operands = keep(bases);
  }
  if (isClass)
    className = name.ltrim('_');
  definition->body = parseBlock();
  return definition;
}

Block Parser::parseBody(StringRef owner) {
  className = owner;
  accept(Token::Kind::Indent);
  return parseStatements();
}

Block ast::expand(Block body) {
  if (body.empty() || body[0]->kind != Kind::Unparsed)
    return body;
  const auto &stmt = static_cast<const UnparsedStmt &>(*body[0]);
  if (!stmt.parsed.empty())
    return stmt.parsed;
  Arena &arena = *stmt.arena;
  DiagnosticEngine errors;
  if (auto tokens = tokenize(stmt.range, LineMode::Statements, errors))
    stmt.parsed = Parser(*stmt.range.file, std::move(*tokens), arena, errors).parseBody(stmt.name);
  if (errors.hasErrors()) {
    Diagnostic first = errors.getDiagnostics().front();
    auto *invalid = new (arena) Stmt();
    invalid->kind = Kind::Invalid;
    invalid->range = first.range;
    invalid->name = StringRef(first.message).copy(arena);
    stmt.parsed = Block({invalid}).copy(arena);
  }
  return stmt.parsed;
}

Block tritonc::parseModule(const SourceFile &file, Arena &arena, DiagnosticEngine &diagnostics,
                           bool defersBodies) {
  SourceRange text = {&file, 0, static_cast<uint32_t>(file.getText().size())};
  std::optional<std::vector<Token>> tokens =
      tokenize(text, defersBodies ? LineMode::Outline : LineMode::Statements, diagnostics);
  if (!tokens)
    return {};
  return Parser(file, std::move(*tokens), arena, diagnostics).parseStatements();
}
