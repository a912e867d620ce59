#include "Lexer.h"

#include "Syntax/Parser.h"

#include "llvm/ADT/StringExtras.h"

using namespace tritonc;
using namespace tritonc::ast;
using llvm::StringRef;

static constexpr size_t npos = StringRef::npos;

static bool isNameCharacter(char c) {
  return llvm::isAlnum(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

static bool isQuote(char c) { return c == '"' || c == '\''; }

static bool isKeyword(StringRef word) {
  static const llvm::StringSet<> keywords = {
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  return word.size() >= 2 && word.size() <= 8 && keywords.contains(word);
}

static bool isStringPrefix(StringRef word) {
  static const llvm::StringSet<> prefixes = {"r",  "u",  "b",  "f",  "t", "br",
                                             "rb", "fr", "rf", "tr", "rt"};
  return word.size() <= 2 && prefixes.contains(word.lower());
}

size_t ast::skipFormatExpression(StringRef text, size_t begin, unsigned depth) {
  unsigned brackets = 0;
  for (size_t at = begin; at < text.size();) {
    char c = text[at];
    if (isQuote(c)) {
      at = skipString(text, at, llvm::toLower(text[at - 1]) == 'f', depth + 1);
      continue;
    }
    if (brackets == 0 && (c == '}' || c == ':' || (c == '!' && !text.substr(at).starts_with("!="))))
      return at;
    if (StringRef("([{").contains(c))
      ++brackets;
    else if (brackets && StringRef(")]}").contains(c))
      --brackets;
    ++at;
  }
  return npos;
}

size_t ast::skipString(StringRef text, size_t quote, bool isFormat, unsigned depth) {
  if (depth > maxNesting)
    return npos;
  bool isTriple = text.substr(quote, 3) == std::string(3, text[quote]);
  StringRef delimiter = text.substr(quote, isTriple ? 3 : 1);
  for (size_t at = quote + delimiter.size(); at < text.size();) {
    if (char c = text[at]; c != delimiter[0] && c != '\n' && c != '\\' && c != '{') {
      ++at;
      continue;
    }
    StringRef rest = text.substr(at);
    if (rest.starts_with(delimiter))
      return at + delimiter.size();
    if (rest[0] == '\n' && !isTriple)
      return npos;
    if (rest.starts_with("\\\r\n") || rest.starts_with("\\N{"))
      at += 3;
    else if (rest[0] == '\\' ? !rest.starts_with("\\{") : isFormat && rest.starts_with("{{"))
      at += 2;
    else if (isFormat && rest[0] == '{')
      at = skipFormatExpression(text, at + 1, depth);
    else
      ++at;
  }
  return npos;
}

static bool isFormatPrefix(StringRef word) {
  return word.size() <= 2 && word.find_first_of("fFtT") != npos && isStringPrefix(word);
}

/// The offset just past the logical line at `at`, or npos if a string or a bracket is left open.
static size_t skipLine(StringRef text, size_t at) {
  static constexpr auto matters = [] {
    std::array<bool, 256> table = {};
    for (unsigned char c : std::string_view("()[]{}#\\\n\"'"))
      table[c] = true;
    return table;
  }();
  for (int brackets = 0; at < text.size(); ++at) {
    // Most of a large package passes through here.
    at = std::find_if(text.bytes_begin() + at, text.bytes_end() - 1,
                      [](unsigned char c) { return matters[c]; }) -
         text.bytes_begin();
    switch (text[at]) {
    case '(':
    case '[':
    case '{':
      ++brackets;
      break;
    case ')':
    case ']':
    case '}':
      --brackets;
      break;
    case '#':
      at = std::min(text.find('\n', at), text.size()) - 1;
      break;
    case '\\':
      at += text.substr(at + 1).starts_with("\r") ? 2 : 1;
      break;
    case '\n':
      if (brackets == 0)
        return at + 1;
      break;
    case '"':
    case '\'': {
      size_t word = at;
      while (isNameCharacter(text[word - 1]))
        --word;
      at = skipString(text, at, isFormatPrefix(text.slice(word, at)));
      if (at-- == npos)
        return npos;
      break;
    }
    default:
      break;
    }
  }
  return npos;
}

/// Moves past the indentation at `at`, and gives its width. Nothing if the line has no code.
static std::optional<size_t> readIndentation(StringRef text, size_t &at) {
  size_t width = 0;
  for (; at < text.size() && (text[at] == ' ' || text[at] == '\t' || text[at] == '\f'); ++at)
    width = text[at] == '\t' ? (width / 8 + 1) * 8 : width + (text[at] == ' ');
  if (at == text.size() || text[at] == '#' || text[at] == '\r' || text[at] == '\n')
    return std::nullopt;
  return width;
}

namespace {
class Lexer {
public:
  Lexer(SourceRange range, LineMode mode, DiagnosticEngine &diagnostics)
      : file(range.file), text(range.file->getText().take_front(range.end)), at(range.begin),
        mode(mode), diagnostics(diagnostics) {}

  std::optional<std::vector<Token>> run();

private:
  char peek(size_t ahead = 0) const { return at + ahead < text.size() ? text[at + ahead] : '\0'; }
  bool joinsLines() const { return mode == LineMode::Expression || !brackets.empty(); }
  void add(Token::Kind kind, size_t begin) {
    char initial = begin < at ? text[begin] : '\0';
    tokens.push_back({kind, initial, static_cast<uint32_t>(begin), static_cast<uint32_t>(at)});
  }
  bool fail(size_t where, const llvm::Twine &message) {
    auto offset = static_cast<uint32_t>(where);
    diagnostics.error({file, offset, offset}, message);
    return false;
  }

  void endLine();
  bool lexIndentation();
  bool lexBody(size_t begin);
  bool lexToken();
  bool lexString(size_t begin);
  void lexNumber();
  bool lexSymbol();
  bool trackBracket();

  const SourceFile *file;
  StringRef text;
  size_t at;
  LineMode mode;
  DiagnosticEngine &diagnostics;
  std::vector<Token> tokens;
  std::vector<size_t> indents = {0};
  /// Where the open brackets are.
  std::vector<size_t> brackets;
  bool atLineStart = true;
  /// Whether a `def` has come since the last line of code began.
  bool isAfterDef = false;
};
} // namespace

std::optional<std::vector<Token>> Lexer::run() {
  if (text.substr(at).starts_with("\xEF\xBB\xBF"))
    at += 3;
  while (at < text.size()) {
    bool succeeded = atLineStart && !joinsLines() ? lexIndentation() : lexToken();
    if (!succeeded)
      return std::nullopt;
  }
  if (!brackets.empty()) {
    fail(brackets.back(), "`" + text.substr(brackets.back(), 1) + "` is never closed");
    return std::nullopt;
  }
  endLine();
  for (; indents.size() > 1; indents.pop_back())
    add(Token::Kind::Dedent, at);
  add(Token::Kind::End, at);
  return std::move(tokens);
}

void Lexer::endLine() {
  if (joinsLines())
    return;
  if (!tokens.empty() && tokens.back().kind != Token::Kind::Newline)
    add(Token::Kind::Newline, at);
  atLineStart = true;
}

bool Lexer::lexIndentation() {
  atLineStart = false;
  size_t begin = at;
  std::optional<size_t> indentation = readIndentation(text, at);
  if (!indentation)
    return true;
  size_t width = *indentation;
  bool mayBeBody = std::exchange(isAfterDef, false) && mode == LineMode::Outline;
  if (width > indents.back()) {
    if (mayBeBody && lexBody(begin))
      return true;
    if (indents.size() > maxNesting)
      return fail(at, "blocks nest deeper than the limit of 200 levels");
    indents.push_back(width);
    add(Token::Kind::Indent, at);
  }
  for (; width < indents.back(); indents.pop_back())
    add(Token::Kind::Dedent, at);
  return width == indents.back() || fail(at, "this indentation matches no enclosing block");
}

/// Takes the indented lines from `begin` on as one token, unless they need a closer look.
bool Lexer::lexBody(size_t begin) {
  size_t end = begin;
  while (end < text.size()) {
    size_t code = end;
    if (readIndentation(text, code).value_or(SIZE_MAX) <= indents.back())
      break;
    end = skipLine(text, code);
  }
  if (end == npos || text.slice(begin, end).contains("global"))
    return false;
  at = end;
  add(Token::Kind::Body, begin);
  endLine();
  return true;
}

bool Lexer::lexToken() {
  size_t begin = at;
  char c = peek();
  if (c == '\n') {
    endLine();
    ++at;
  } else if (c == ' ' || c == '\t' || c == '\r' || c == '\f') {
    ++at;
  } else if (c == '#') {
    at = std::min(text.find('\n', at), text.size());
  } else if (c == '\\') {
    at += peek(1) == '\r' ? 2 : 1;
    if (peek() != '\n')
      return fail(begin, "a backslash outside a string must end its line");
    ++at;
  } else if (llvm::isDigit(c) || (c == '.' && llvm::isDigit(peek(1)))) {
    lexNumber();
  } else if (isNameCharacter(c)) {
    while (isNameCharacter(peek()))
      ++at;
    StringRef word = text.slice(begin, at);
    if (isQuote(peek()) && isStringPrefix(word))
      return lexString(begin);
    isAfterDef |= word == "def";
    add(isKeyword(word) ? Token::Kind::Keyword : Token::Kind::Name, begin);
  } else {
    return isQuote(c) ? lexString(begin) : lexSymbol();
  }
  return true;
}

bool Lexer::lexString(size_t begin) {
  at = skipString(text, at, isFormatPrefix(text.slice(begin, at)));
  if (at == npos)
    return fail(begin, "this string is never closed");
  add(Token::Kind::String, begin);
  return true;
}

/// Takes the longest run that could be a number; the parser checks its digits.
void Lexer::lexNumber() {
  size_t begin = at;
  auto skipDigits = [&] {
    while (llvm::isDigit(peek()) || peek() == '_')
      ++at;
  };
  if (peek() == '0' && StringRef("xXoObB").contains(peek(1))) {
    while (isNameCharacter(peek()))
      ++at;
    return add(Token::Kind::Number, begin);
  }
  skipDigits();
  if (peek() == '.') {
    ++at;
    skipDigits();
  }
  size_t signLength = peek(1) == '+' || peek(1) == '-';
  if (llvm::toLower(peek()) == 'e' && llvm::isDigit(peek(1 + signLength))) {
    at += 1 + signLength;
    skipDigits();
  }
  if (llvm::toLower(peek()) == 'j')
    ++at;
  add(Token::Kind::Number, begin);
}

bool Lexer::trackBracket() {
  static constexpr llvm::StringLiteral opening = "([{";
  static constexpr llvm::StringLiteral closing = ")]}";
  if (opening.contains(peek())) {
    if (brackets.size() == maxNesting)
      return fail(at, "brackets nest deeper than the limit of 200 levels");
    brackets.push_back(at);
  } else if (size_t kind = closing.find(peek()); kind != npos) {
    if (brackets.empty() || text[brackets.back()] != opening[kind])
      return fail(at, "`" + text.substr(at, 1) + "` matches no opening bracket");
    brackets.pop_back();
  }
  return true;
}

bool Lexer::lexSymbol() {
  static constexpr llvm::StringLiteral longSymbols[] = {
      "**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==",
      "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "@="};
  size_t begin = at;
  const auto *symbol = llvm::find_if(longSymbols, [&, next = peek(1)](StringRef candidate) {
    return candidate[1] == next && text.substr(at).starts_with(candidate);
  });
  if (symbol != std::end(longSymbols)) {
    at += symbol->size();
  } else if (StringRef("()[]{}+-*/%&|^~<>=@.,:;").contains(peek())) {
    if (!trackBracket())
      return false;
    ++at;
  } else if (llvm::isPrint(peek())) {
    return fail(at, "`" + text.substr(at, 1) + "` is not part of Python's syntax");
  } else {
    return fail(at, "unexpected byte 0x" + llvm::toHex(text.substr(at, 1)));
  }
  add(Token::Kind::Symbol, begin);
  return true;
}

std::optional<std::vector<Token>> ast::tokenize(SourceRange text, LineMode mode,
                                                DiagnosticEngine &diagnostics) {
  return Lexer(text, mode, diagnostics).run();
}
