#include "Identifier.h"
#include "ParserState.h"

#include "llvm/ADT/StringExtras.h"

using namespace tritonc;
using namespace tritonc::ast;
using llvm::StringRef;
using Kind = Expr::Kind;

/// `a + b + c + ...` does not nest in the source but does in the tree, so it has its own limit.
static constexpr unsigned maxHeight = 5000;

const Expr *Parser::fail(SourceRange range, const llvm::Twine &message) {
  if (!failed)
    diagnostics.error(range, message);
  failed = true;
  return make(Kind::None, range.begin);
}

const Expr *Parser::failExpected(const llvm::Twine &what) {
  std::string found = "`" + getText(peek()).take_front(40).split('\n').first.str() + "`";
  if (at(Token::Kind::Indent))
    found = "an indented line";
  else if (getText(peek()).empty())
    found = at(Token::Kind::Dedent) ? "the end of the block" : "the end of the line";
  return fail(getRange(peek()), "expected " + what + ", found " + found);
}

void Parser::expect(StringRef text) {
  if (!accept(text))
    failExpected("`" + text + "`");
}

StringRef Parser::expectName() {
  if (!at(Token::Kind::Name))
    failExpected("a name");
  const Token &token = take();
  if (llvm::isASCII(getText(token)))
    return getText(token);
  llvm::Expected<std::string> name = normalizeIdentifier(getText(token));
  if (name)
    return StringRef(*name).copy(arena);
  fail(getRange(token), llvm::toString(name.takeError()));
  return getText(token);
}

StringRef Parser::mangle(StringRef name) {
  if (className.empty() || !name.starts_with("__") || name.ends_with("__"))
    return name;
  return StringRef(("_" + className + name).str()).copy(arena);
}

Expr *Parser::make(Kind kind, uint32_t begin, Exprs operands, Operator op) {
  auto *expr = new (arena) Expr();
  expr->kind = kind;
  expr->op = op;
  expr->range = rangeFrom(begin);
  expr->operands = operands.copy(arena);
  for (const Expr *operand : operands)
    if (operand)
      expr->height = std::max<uint16_t>(expr->height, operand->height + 1);
  if (expr->height > maxHeight)
    fail(expr->range, "this expression nests more operators than the limit of 5000");
  return expr;
}

const Expr *Parser::nested(Rule rule) {
  if (depth > maxNesting)
    return fail(getRange(peek()), "this expression nests deeper than the limit of 200 levels");
  ++depth;
  const Expr *expr = (this->*rule)();
  --depth;
  return expr;
}

bool Parser::atExpression() const {
  static constexpr llvm::StringLiteral starters[] = {
      "(", "[", "{", "+", "-", "~", "*", "...", "not", "lambda", "await", "None", "True", "False"};
  return at(Token::Kind::Name) || at(Token::Kind::Number) || at(Token::Kind::String) ||
         llvm::is_contained(starters, getText(peek()));
}

// element (',' element)* [',']
const Expr *Parser::parseList(Rule element) {
  uint32_t begin = peek().begin;
  ExprList elements = {(this->*element)()};
  if (!at(","))
    return elements[0];
  while (accept(",") && (atExpression() || (element == &Parser::parseSliceItem && at(":"))))
    elements.push_back((this->*element)());
  return make(Kind::Tuple, begin, elements);
}

// 'yield' ['from'] [star_expressions] | star_expressions
const Expr *Parser::parseExpressions() {
  uint32_t begin = peek().begin;
  if (!accept("yield"))
    return parseList(&Parser::parseStarredOrNamed);
  if (accept("from") || atExpression())
    return make(Kind::Yield, begin, parseList(&Parser::parseStarredOrNamed));
  return make(Kind::Yield, begin);
}

// '*' expression | NAME ':=' expression | expression
const Expr *Parser::parseStarredOrNamed() {
  uint32_t begin = peek().begin;
  if (accept("*"))
    return make(Kind::Starred, begin, parseExpr());
  if (!at(Token::Kind::Name) || !at(":=", 1))
    return parseExpr();
  StringRef name = expectName();
  take();
  Expr *named = make(Kind::Named, begin, parseExpr());
  named->text = mangle(name);
  return named;
}

// ['*'] primary, which stops before `in`
const Expr *Parser::parseTarget() {
  uint32_t begin = peek().begin;
  const Expr *target = accept("*") ? make(Kind::Starred, begin, parsePrimary()) : parsePrimary();
  checkTarget(*target);
  return target;
}

// lambdef | disjunction ['if' disjunction 'else' expression]
const Expr *Parser::parseExpr() {
  if (at("lambda"))
    return nested(&Parser::parseLambda);
  uint32_t begin = peek().begin;
  const Expr *value = nested(&Parser::parseOr);
  if (!accept("if"))
    return value;
  const Expr *condition = nested(&Parser::parseOr);
  expect("else");
  return make(Kind::IfElse, begin, {condition, value, nested(&Parser::parseExpr)});
}

// 'lambda' parameters ':' expression
const Expr *Parser::parseLambda() {
  uint32_t begin = take().begin;
  llvm::ArrayRef<Parameter> parameters = parseParameters(":");
  Expr *lambda = make(Kind::Lambda, begin, parseExpr());
  lambda->parameters = parameters;
  return lambda;
}

const Expr *Parser::parseOr() { return parseBoolean(Operator::Or, &Parser::parseAnd); }
const Expr *Parser::parseAnd() { return parseBoolean(Operator::And, &Parser::parseNot); }

// operand (op operand)*
const Expr *Parser::parseBoolean(Operator op, Rule operand) {
  uint32_t begin = peek().begin;
  const Expr *first = (this->*operand)();
  if (!at(Token::Kind::Keyword))
    return first;
  ExprList operands = {first};
  while (accept(getSpelling(op)))
    operands.push_back((this->*operand)());
  return operands.size() == 1 ? operands[0] : make(Kind::Boolean, begin, operands, op);
}

// 'not' inversion | comparison
const Expr *Parser::parseNot() {
  uint32_t begin = peek().begin;
  if (accept("not"))
    return make(Kind::Unary, begin, nested(&Parser::parseNot), Operator::Not);
  return parseComparison();
}

Operator Parser::acceptComparison() {
  if (!llvm::is_contained({'i', 'n', '=', '!', '<', '>'}, peek().initial))
    return Operator::None;
  if (accept("is"))
    return accept("not") ? Operator::IsNot : Operator::Is;
  if (at("not") && at("in", 1)) {
    position += 2;
    return Operator::NotIn;
  }
  for (Operator op : {Operator::Eq, Operator::Ne, Operator::Lt, Operator::Le, Operator::Gt,
                      Operator::Ge, Operator::In})
    if (accept(getSpelling(op)))
      return op;
  return Operator::None;
}

// bitwise_or (compare_op bitwise_or)*
const Expr *Parser::parseComparison() {
  uint32_t begin = peek().begin;
  ExprList operands = {parseBinary(1)};
  llvm::SmallVector<Operator> comparisons;
  for (Operator op = acceptComparison(); op != Operator::None; op = acceptComparison()) {
    comparisons.push_back(op);
    operands.push_back(parseBinary(1));
  }
  if (comparisons.empty())
    return operands[0];
  Expr *compare = make(Kind::Compare, begin, operands);
  compare->comparisons = keep(comparisons);
  return compare;
}

// The left-associative operators, by precedence climbing.
const Expr *Parser::parseBinary(unsigned minPrecedence) {
  static constexpr std::pair<Operator, unsigned> precedences[] = {
      {Operator::BitOr, 1}, {Operator::BitXor, 2}, {Operator::BitAnd, 3},   {Operator::Shl, 4},
      {Operator::Shr, 4},   {Operator::Add, 5},    {Operator::Sub, 5},      {Operator::Mul, 6},
      {Operator::Div, 6},   {Operator::Mod, 6},    {Operator::FloorDiv, 6}, {Operator::MatMul, 6}};
  uint32_t begin = peek().begin;
  const Expr *left = parseUnary();
  // Most operands are followed by one of these.
  while (!llvm::is_contained({'\0', ',', ')', ']', ':', '='}, peek().initial)) {
    const auto *entry = llvm::find_if(
        precedences, [&](const auto &candidate) { return at(getSpelling(candidate.first)); });
    if (entry == std::end(precedences) || entry->second < minPrecedence)
      return left;
    take();
    left = make(Kind::Binary, begin, {left, parseBinary(entry->second + 1)}, entry->first);
  }
  return left;
}

// ('+' | '-' | '~') factor | ['await'] primary ['**' factor]
const Expr *Parser::parseUnary() {
  uint32_t begin = peek().begin;
  for (Operator op : {Operator::Plus, Operator::Minus, Operator::Invert})
    if (at(Token::Kind::Symbol) && accept(getSpelling(op)))
      return make(Kind::Unary, begin, nested(&Parser::parseUnary), op);
  const Expr *base = accept("await") ? make(Kind::Await, begin, parsePrimary()) : parsePrimary();
  if (accept("**"))
    return make(Kind::Binary, begin, {base, nested(&Parser::parseUnary)}, Operator::Pow);
  return base;
}

// atom ('.' NAME | '(' arguments ')' | '[' slices ']')*
const Expr *Parser::parsePrimary() {
  uint32_t begin = peek().begin;
  const Expr *value = parseAtom();
  while (true) {
    if (accept(".")) {
      StringRef name = expectName();
      Expr *attribute = make(Kind::Attribute, begin, value);
      attribute->text = mangle(name);
      value = attribute;
    } else if (accept("(")) {
      ExprList operands = {value};
      parseArguments(operands);
      value = make(Kind::Call, begin, operands);
    } else if (accept("[")) {
      const Expr *index = parseList(&Parser::parseSliceItem);
      expect("]");
      value = make(Kind::Subscript, begin, {value, index});
    } else {
      return value;
    }
  }
}

// [expression] ':' [expression] [':' [expression]] | star_named_expression
const Expr *Parser::parseSliceItem() {
  uint32_t begin = peek().begin;
  const Expr *start = at(":") ? nullptr : parseStarredOrNamed();
  if (!accept(":"))
    return start;
  const Expr *stop = atExpression() ? parseExpr() : nullptr;
  const Expr *step = accept(":") && atExpression() ? parseExpr() : nullptr;
  return make(Kind::Slice, begin, {start, stop, step});
}

// (NAME '=' expression | '**' expression | star_named_expression [for_if_clauses]) ',' ... ')'
void Parser::parseArguments(ExprList &arguments) {
  bool afterKeyword = false;
  while (!at(")")) {
    uint32_t begin = peek().begin;
    if (at("**") || (at(Token::Kind::Name) && at("=", 1))) {
      StringRef name = at("**") ? "" : expectName();
      take();
      Expr *keyword = make(Kind::Keyword, begin, parseExpr());
      keyword->text = name;
      arguments.push_back(keyword);
      afterKeyword = true;
    } else {
      const Expr *value = parseStarredOrNamed();
      if (afterKeyword && value->kind != Kind::Starred)
        fail(value->range, "a positional argument cannot follow a keyword argument");
      arguments.push_back(atComprehension() ? parseComprehension(Kind::Generator, begin, value)
                                            : value);
    }
    if (!accept(","))
      break;
  }
  expect(")");
}

const Expr *Parser::parseAtom() {
  static constexpr std::pair<llvm::StringLiteral, Kind> constants[] = {
      {"None", Kind::None}, {"True", Kind::True}, {"False", Kind::False}, {"...", Kind::Ellipsis}};
  uint32_t begin = peek().begin;
  if (at(Token::Kind::Name)) {
    StringRef text = mangle(expectName());
    Expr *name = make(Kind::Name, begin);
    name->text = text;
    return name;
  }
  if (at(Token::Kind::Number))
    return parseNumber();
  if (at(Token::Kind::String))
    return parseStrings();
  for (auto [text, kind] : constants)
    if (accept(text))
      return make(kind, begin);
  if (at("("))
    return parseDisplay(Kind::Tuple, Kind::Generator, ")");
  if (at("["))
    return parseDisplay(Kind::List, Kind::ListComp, "]");
  if (at("{"))
    return parseBraces();
  return failExpected("an expression");
}

// A group, tuple, list or their comprehension.
const Expr *Parser::parseDisplay(Kind plain, Kind comprehension, StringRef closer) {
  uint32_t begin = take().begin;
  ExprList elements;
  while (!at(closer)) {
    elements.push_back(at("yield") ? parseExpressions() : parseStarredOrNamed());
    if (elements.size() == 1 && atComprehension()) {
      const Expr *result = parseComprehension(comprehension, begin, elements[0]);
      expect(closer);
      return result;
    }
    if (elements.size() == 1 && plain == Kind::Tuple && accept(closer))
      return elements[0];
    if (!accept(","))
      break;
  }
  expect(closer);
  return make(plain, begin, elements);
}

// A dict, a set or their comprehension.
const Expr *Parser::parseBraces() {
  uint32_t begin = take().begin;
  ExprList elements;
  bool isDict = true;
  while (!at("}")) {
    bool isFirst = elements.empty();
    if (isDict && accept("**")) {
      elements.append({nullptr, parseExpr()});
    } else {
      elements.push_back(parseStarredOrNamed());
      isDict = isFirst ? at(":") : isDict;
      if (isDict) {
        expect(":");
        elements.push_back(parseExpr());
      }
    }
    if (isFirst && elements[0] && atComprehension()) {
      const Expr *result =
          isDict ? parseComprehension(Kind::DictComp, begin, make(Kind::Tuple, begin, elements))
                 : parseComprehension(Kind::SetComp, begin, elements[0]);
      expect("}");
      return result;
    }
    if (!accept(","))
      break;
  }
  expect("}");
  return make(isDict ? Kind::Dict : Kind::Set, begin, elements);
}

// (['async'] 'for' targets 'in' disjunction ('if' disjunction)*)+
const Expr *Parser::parseComprehension(Kind kind, uint32_t begin, const Expr *element) {
  ExprList operands = {element};
  while (atComprehension()) {
    uint32_t clauseBegin = peek().begin;
    accept("async");
    take();
    ExprList clause = {parseList(&Parser::parseTarget)};
    expect("in");
    do
      clause.push_back(nested(&Parser::parseOr));
    while (accept("if"));
    operands.push_back(make(Kind::For, clauseBegin, clause));
  }
  return make(kind, begin, operands);
}

// ('/' | '*' | ['*' | '**'] NAME [':' expression] ['=' expression]) ',' ... closer
llvm::ArrayRef<Parameter> Parser::parseParameters(StringRef closer) {
  llvm::SmallVector<Parameter> parameters;
  llvm::StringSet<> names;
  auto plainKind = Parameter::Kind::Ordinary;
  while (!at(closer)) {
    Parameter parameter;
    parameter.kind = plainKind;
    if (accept("**")) {
      parameter.kind = Parameter::Kind::VarKeywords;
    } else if (accept("*")) {
      parameter.kind = Parameter::Kind::VarArgs;
      plainKind = Parameter::Kind::KeywordOnly;
    }
    if (accept("/")) {
      for (Parameter &earlier : parameters)
        earlier.kind = Parameter::Kind::PositionalOnly;
    } else if (parameter.kind != Parameter::Kind::VarArgs || !at(",")) {
      parameter.range = getRange(peek());
      parameter.name = mangle(expectName());
      if (!names.insert(parameter.name).second)
        fail(parameter.range, "there is already a parameter named `" + parameter.name + "`");
      if (closer != ":" && accept(":"))
        parameter.annotation = parseStarredOrNamed();
      if (accept("="))
        parameter.defaultValue = parseExpr();
      parameters.push_back(parameter);
    }
    if (!accept(","))
      break;
  }
  expect(closer);
  return keep(parameters);
}

const Expr *Parser::parseWholeExpression() {
  const Expr *expr = parseExpressions();
  if (!at(Token::Kind::End))
    failExpected("the end of the expression");
  return failed ? nullptr : expr;
}

const Expr *tritonc::parseExpression(SourceRange text, Arena &arena,
                                     DiagnosticEngine &diagnostics) {
  std::optional<std::vector<Token>> tokens = tokenize(text, LineMode::Expression, diagnostics);
  if (!tokens)
    return nullptr;
  return Parser(*text.file, std::move(*tokens), arena, diagnostics).parseWholeExpression();
}

const Expr *tritonc::parseExpression(const SourceFile &file, Arena &arena,
                                     DiagnosticEngine &diagnostics) {
  return parseExpression({&file, 0, static_cast<uint32_t>(file.getText().size())}, arena,
                         diagnostics);
}
