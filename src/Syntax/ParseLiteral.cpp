// Numbers, strings and f-strings.

#include "ParserState.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Unicode.h"

using namespace tritonc;
using namespace tritonc::ast;
using llvm::StringRef;
using Kind = Expr::Kind;

static bool hasValidDigits(StringRef number) {
  StringRef digits = "0123456789";
  if (number.consume_front("0x"))
    digits = "0123456789abcdef";
  else if (number.consume_front("0o"))
    digits = "01234567";
  else if (number.consume_front("0b"))
    digits = "01";
  else if (number.starts_with("0"))
    digits = "0";
  return !number.empty() && number.find_first_not_of(digits) == StringRef::npos;
}

const Expr *Parser::parseNumber() {
  const Token &token = take();
  StringRef written = getText(token);
  std::string text = written.lower();
  llvm::erase(text, '_');
  Kind kind = Kind::Int;
  if (text.back() == 'j')
    kind = Kind::Imaginary;
  else if (!text.starts_with("0x") && text.find_first_of(".e") != std::string::npos)
    kind = Kind::Float;
  if (written.ends_with("_") || written.contains("__") ||
      (kind == Kind::Int && !hasValidDigits(text)))
    return fail(getRange(token), "this is not a valid number");
  Expr *number = make(kind, token.begin);
  number->text = StringRef(text).copy(arena);
  return number;
}

/// A cursor in the text between a literal's quotes. Offsets are those of the file.
struct Parser::StringBody {
  StringRef text;
  size_t at;
  bool isRaw;
  bool isFormat;

  StringRef rest() const { return text.substr(at); }
  bool consume(StringRef prefix) { return rest().starts_with(prefix) && (at += prefix.size()); }

  static bool append(unsigned codePoint, std::string &out) {
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes = {};
    char *end = bytes.data();
    if (!llvm::ConvertCodePointToUTF8(codePoint, end))
      return false;
    out.append(bytes.data(), end);
    return true;
  }

  /// Reads the escape after a backslash.
  void appendEscape(std::string &out) {
    static constexpr llvm::StringLiteral letters = "abfnrtv\\'\"";
    static constexpr llvm::StringLiteral meanings = "\a\b\f\n\r\t\v\\'\"";
    if (consume("\n") || consume("\r\n") || rest().empty())
      return;
    char letter = text[at];
    if (size_t index = letters.find(letter); index != StringRef::npos) {
      out += meanings[index];
      ++at;
      return;
    }
    if (rest().starts_with("N{")) {
      StringRef name = rest().drop_front(2).split('}').first;
      at = std::min(at + name.size() + 3, text.size());
      auto named = llvm::sys::unicode::nameToCodepointLooseMatching(name);
      append(named ? named->CodePoint : U'\uFFFD', out);
      return;
    }
    size_t hexKind = StringRef("xuU").find(letter);
    bool isHex = hexKind != StringRef::npos;
    StringRef digits =
        isHex ? rest().substr(1, size_t{2} << hexKind)
              : rest().take_front(3).take_while([](char c) { return c >= '0' && c <= '7'; });
    unsigned codePoint = 0;
    if (digits.getAsInteger(isHex ? 16 : 8, codePoint) || !append(codePoint, out))
      out += '\\';
    else
      at += digits.size() + isHex;
  }
};

const Expr *Parser::makeString(uint32_t begin, StringRef text) {
  Expr *string = make(Kind::String, begin);
  string->text = text.copy(arena);
  return string;
}

void Parser::parseStringPieces(StringBody &body, bool inFormatSpec, ExprList &pieces) {
  auto begin = static_cast<uint32_t>(body.at);
  std::string literal;
  while (!failed && !body.rest().empty() && !(inFormatSpec && body.rest().starts_with("}"))) {
    if (body.isFormat && !inFormatSpec && (body.consume("{{") || body.consume("}}"))) {
      literal += body.text[body.at - 1];
    } else if (body.isFormat && body.consume("{")) {
      pieces.push_back(makeString(begin, std::exchange(literal, "")));
      parseReplacementField(body, pieces);
    } else if (!body.isRaw && body.consume("\\")) {
      body.appendEscape(literal);
    } else if (body.consume("\r\n")) {
      literal += '\n';
    } else {
      size_t end = std::min(body.text.find_first_of("{}\\\r", body.at + 1), body.text.size());
      literal += body.text.slice(std::exchange(body.at, end), end);
    }
  }
  pieces.push_back(makeString(begin, literal));
}

// '{' expression ['='] ['!' conversion] [':' format_spec] '}'
void Parser::parseReplacementField(StringBody &body, ExprList &pieces) {
  auto begin = static_cast<uint32_t>(body.at);
  size_t end = skipFormatExpression(body.text, begin);
  if (end == StringRef::npos || depth > maxNesting) {
    fail({&file, begin - 1, begin}, "this `{` in an f-string is never closed");
    return;
  }
  body.at = end;
  StringRef written = body.text.slice(begin, end);
  StringRef source = written.rtrim();
  bool showsSource = source.consume_back("=");
  if (showsSource)
    pieces.push_back(makeString(begin, written));
  SourceRange range = {&file, begin, static_cast<uint32_t>(begin + source.size())};
  std::optional<std::vector<Token>> inner = tokenize(range, LineMode::Expression, diagnostics);
  const Expr *value = nullptr;
  if (inner) {
    Parser parser(file, std::move(*inner), arena, diagnostics, depth + 1);
    parser.className = className;
    value = parser.parseWholeExpression();
  }
  if (!value) {
    failed = true;
    return;
  }
  StringRef conversion = body.consume("!") ? body.text.substr(body.at++, 1) : "";
  const Expr *format = nullptr;
  if (body.consume(":")) {
    ExprList formatPieces;
    ++depth;
    parseStringPieces(body, true, formatPieces);
    --depth;
    format = make(Kind::FString, begin, formatPieces);
  }
  if (!body.consume("}"))
    fail({&file, begin - 1, begin}, "this `{` in an f-string is never closed");
  Expr *field = make(Kind::Formatted, begin, {value, format});
  field->text = showsSource && conversion.empty() && !format ? "r" : conversion;
  pieces.push_back(field);
}

// Adjacent literals are one string.
const Expr *Parser::parseStrings() {
  uint32_t begin = peek().begin;
  ExprList pieces;
  Kind kind = Kind::String;
  while (at(Token::Kind::String)) {
    const Token &token = take();
    StringRef written = getText(token);
    std::string prefix = written.take_while(llvm::isAlpha).lower();
    StringRef quoted = written.drop_front(prefix.size());
    size_t quotes = quoted.size() >= 6 && quoted[0] == quoted[1] && quoted[0] == quoted[2] ? 3 : 1;
    StringBody body = {file.getText().take_front(token.end - quotes),
                       token.begin + prefix.size() + quotes, StringRef(prefix).contains('r'),
                       prefix.find_first_of("ft") != std::string::npos};
    parseStringPieces(body, false, pieces);
    if (body.isFormat)
      kind = Kind::FString;
    else if (kind == Kind::String && StringRef(prefix).contains('b'))
      kind = Kind::Bytes;
  }
  if (kind == Kind::FString)
    return make(kind, begin, pieces);
  std::string text;
  for (const Expr *piece : pieces)
    text += piece->text;
  Expr *string = make(kind, begin);
  string->text = StringRef(text).copy(arena);
  return string;
}
