#include "CExpressions.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace tritonc::driver {
namespace {

using llvm::StringRef;

/// With how tightly they bind. Each comes before those that it starts with.
constexpr std::pair<StringRef, int> binaryOperators[] = {
    {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4}, {"&", 5}, {"==", 6}, {"!=", 6}, {"<<", 8}, {">>", 8},
    {"<=", 7}, {">=", 7}, {"<", 7}, {">", 7}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
constexpr unsigned deepestNesting = 200;

bool namesIntegerType(StringRef word) {
  return llvm::is_contained(
      {"int", "unsigned", "signed", "long", "size_t", "int32_t", "uint32_t", "int64_t", "uint64_t"},
      word);
}

/// Puts every operation in parentheses, because the two languages rank operators differently.
class Translator {
public:
  explicit Translator(StringRef text) : rest(text) {}

  /// list: conditional (',' conditional)*
  std::string list() {
    std::string result = conditional();
    while (take(","))
      result += ", " + conditional();
    return result;
  }

  bool wasOnlyC() const { return usesC && !failed && rest.trim().empty(); }

private:
  bool take(StringRef token) {
    rest = rest.ltrim();
    return !failed && rest.consume_front(token);
  }

  void expect(StringRef token) { failed |= !take(token); }

  StringRef takeWord() {
    StringRef word =
        rest.ltrim().take_while([](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
    rest = rest.ltrim().drop_front(word.size());
    return word;
  }

  template <typename Rule>
  std::string nested(Rule rule) {
    failed |= ++depth > deepestNesting;
    std::string result = failed ? "" : (this->*rule)();
    --depth;
    return result;
  }

  /// conditional: binary ('?' conditional ':' conditional)?
  std::string conditional() {
    std::string condition = binary(1);
    if (!take("?"))
      return condition;
    usesC = true;
    std::string then = nested(&Translator::conditional);
    expect(":");
    return fmt::format("({} if {} else {})", then, condition, nested(&Translator::conditional));
  }

  /// binary: unary (OPERATOR unary)*
  std::string binary(int loosest) {
    std::string left = unary();
    while (true) {
      const auto *next = llvm::find_if(binaryOperators, [&](const auto &candidate) {
        return rest.ltrim().starts_with(candidate.first);
      });
      if (next == std::end(binaryOperators) || next->second < loosest || !take(next->first))
        return left;
      std::string right = binary(next->second + 1);
      if (next->first == "&&" || next->first == "||") {
        usesC = true;
        left = fmt::format("({} != 0 {} {} != 0)", left, next->first == "&&" ? "and" : "or", right);
      } else {
        left = fmt::format("({} {} {})", left, next->first.str(), right);
      }
    }
  }

  /// unary: ('!' | '-' | '+' | '~' | '(' TYPE ')') unary | '(' conditional ')' | atom
  std::string unary() {
    if (take("!")) {
      usesC = true;
      return "(not " + nested(&Translator::unary) + ")";
    }
    for (StringRef sign : {"-", "+", "~"})
      if (take(sign))
        return sign.str() + nested(&Translator::unary);
    if (!take("("))
      return atom();
    if (skipCast())
      return nested(&Translator::unary);
    std::string inner = nested(&Translator::conditional);
    expect(")");
    return inner;
  }

  /// A launch computes in 64 bits, so a cast to an integer changes nothing that a grid can hold.
  bool skipCast() {
    StringRef start = rest;
    StringRef word = takeWord();
    bool isType = namesIntegerType(word);
    while (namesIntegerType(word))
      word = takeWord();
    if (isType && word.empty() && take(")"))
      return usesC = true;
    rest = start;
    return false;
  }

  /// atom: NUMBER | NAME | NAME '(' list ')'
  std::string atom() {
    StringRef word = takeWord();
    failed |= word.empty();
    if (!failed && llvm::isDigit(word.front())) {
      usesC |= word.rtrim("uUlL") != word;
      return word.rtrim("uUlL").str();
    }
    if (!take("("))
      return word.str();
    std::string arguments = nested(&Translator::list);
    expect(")");
    return word.str() + "(" + arguments + ")";
  }

  StringRef rest;
  unsigned depth = 0;
  bool usesC = false;
  bool failed = false;
};

} // namespace

std::string respellAsPython(StringRef text) {
  Translator translator(text);
  std::string python = translator.list();
  return translator.wasOnlyC() ? python : text.str();
}

} // namespace tritonc::driver
