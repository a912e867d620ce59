#include "Config/Json.h"

#include "Syntax/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

namespace tritonc {
namespace {

/// Stops at the first error: what follows a missing bracket says nothing useful.
class JsonParser {
public:
  JsonParser(const SourceFile &file, SourceManager &sources, DiagnosticEngine &diagnostics)
      : file(file), sources(sources), diagnostics(diagnostics), rest(file.getText()) {}

  std::optional<Json> parseDocument() {
    rest.consume_front("\xEF\xBB\xBF");
    Json document;
    if (!parseValue(document, 0) || !skipSpace())
      return std::nullopt;
    if (!rest.empty()) {
      fail("unexpected text after the end of the JSON value");
      return std::nullopt;
    }
    return document;
  }

private:
  uint32_t offset() const { return file.getText().size() - rest.size(); }
  SourceRange since(uint32_t begin) const { return {&file, begin, offset()}; }

  bool fail(SourceRange range, const llvm::Twine &message) {
    diagnostics.error(range, message);
    return false;
  }
  bool fail(const llvm::Twine &message) { return fail(since(offset()), message); }

  bool skipSpace() {
    while (true) {
      rest = rest.ltrim(" \t\r\n");
      if (rest.starts_with("//")) {
        rest = rest.substr(rest.find_first_of("\r\n"));
      } else if (rest.starts_with("/*")) {
        size_t end = rest.find("*/", 2);
        if (end == llvm::StringRef::npos)
          return fail("this comment has no end");
        rest = rest.substr(end + 2);
      } else {
        return true;
      }
    }
  }

  bool parseValue(Json &value, unsigned depth) {
    if (!skipSpace())
      return false;
    if (depth >= maxNesting)
      return fail(fmt::format("nesting exceeds the limit of {} levels", maxNesting));
    uint32_t begin = offset();
    bool parsed = false;
    if (rest.consume_front("{")) {
      value.kind = Json::Kind::Object;
      parsed = parseChildren(value, "}", depth);
    } else if (rest.consume_front("[")) {
      value.kind = Json::Kind::Array;
      parsed = parseChildren(value, "]", depth);
    } else if (rest.starts_with("\"")) {
      value.kind = Json::Kind::String;
      parsed = parseString(value.text);
    } else {
      parsed = parseWord(value);
    }
    value.range = since(begin);
    return parsed;
  }

  bool parseChildren(Json &parent, llvm::StringRef closer, unsigned depth) {
    llvm::StringSet<> keys;
    while (skipSpace()) {
      if (rest.consume_front(closer))
        return true;
      Json &child = parent.children.emplace_back();
      if (parent.is(Json::Kind::Object) && !parseKey(child.key, keys))
        return false;
      if (!parseValue(child, depth + 1) || !skipSpace())
        return false;
      if (!rest.consume_front(",") && !rest.starts_with(closer))
        return fail("expected `,` or `" + closer + "`");
    }
    return false;
  }

  bool parseKey(SourceRange &key, llvm::StringSet<> &seen) {
    if (!rest.starts_with("\""))
      return fail("expected a key in double quotes, or `}`");
    if (!parseString(key) || !skipSpace())
      return false;
    if (!seen.insert(key.getText()).second)
      return fail(key, "the key `" + key.getText() + "` appears twice");
    return rest.consume_front(":") || fail("expected `:` after the key");
  }

  bool parseString(SourceRange &contents) {
    uint32_t begin = offset();
    size_t end = 1;
    while (end < rest.size() && rest[end] != '"' && rest[end] != '\n')
      end += rest[end] == '\\' ? 2 : 1;
    if (end >= rest.size() || rest[end] != '"')
      return fail("this string has no closing quote");
    rest = rest.substr(end + 1);
    contents = {&file, begin + 1, offset() - 1};
    if (!contents.getText().contains('\\'))
      return true;

    llvm::Expected<llvm::json::Value> decoded = llvm::json::parse(since(begin).getText());
    if (!decoded) {
      llvm::consumeError(decoded.takeError());
      return fail(since(begin), "this string has an invalid escape");
    }
    llvm::StringRef text = decoded->getAsString().value_or("");
    std::string name =
        fmt::format("<{}, line {}>", file.getPath().str(), file.getLineColumn(begin).line);
    contents = {sources.add(name, text), 0, static_cast<uint32_t>(text.size())};
    return true;
  }

  /// A number, `true`, `false` or `null`.
  bool parseWord(Json &value) {
    uint32_t begin = offset();
    llvm::StringRef word = rest.take_while(
        [](char c) { return llvm::isAlnum(c) || c == '+' || c == '-' || c == '.'; });
    rest = rest.substr(word.size());
    llvm::StringRef digits = word.substr(word.starts_with("-"));
    if (word == "null")
      return true;
    if (word == "true" || word == "false") {
      value.kind = Json::Kind::Bool;
      value.integer = word == "true";
      return true;
    }
    if (word == "True" || word == "False" || word == "None")
      return fail(since(begin), "JSON spells these `true`, `false` and `null`");
    if (digits.empty() || !llvm::isDigit(digits[0]))
      return fail(since(begin), "expected a JSON value");
    if (llvm::all_of(digits, llvm::isDigit)) {
      value.kind = Json::Kind::Integer;
      return !word.getAsInteger(10, value.integer) ||
             fail(since(begin), "this integer does not fit in 64 bits");
    }
    value.kind = Json::Kind::Float;
    return !word.getAsDouble(value.real) || fail(since(begin), "this is not a number");
  }

  const SourceFile &file;
  SourceManager &sources;
  DiagnosticEngine &diagnostics;
  llvm::StringRef rest;
};

const char *describe(Json::Kind kind) {
  static constexpr const char *names[] = {"null",     "true or false", "an integer", "a float",
                                          "a string", "a list",        "an object"};
  return names[static_cast<unsigned>(kind)];
}

} // namespace

const Json *Json::find(llvm::StringRef name) const {
  auto member = llvm::find_if(children, [&](const Json &child) { return child.getKey() == name; });
  return member == children.end() ? nullptr : &*member;
}

llvm::ArrayRef<Json> Json::asList() const {
  return is(Kind::Array) ? llvm::ArrayRef(children) : llvm::ArrayRef(*this);
}

bool Json::expect(Kind expected, const llvm::Twine &what, DiagnosticEngine &diagnostics) const {
  if (!is(expected))
    diagnostics.error(range, what + " must be " + describe(expected) + ", not " + describe(kind));
  return is(expected);
}

bool Json::expectKeys(llvm::ArrayRef<llvm::StringRef> known, DiagnosticEngine &diagnostics) const {
  bool allKnown = true;
  for (const Json &member : children) {
    if (llvm::is_contained(known, member.getKey()))
      continue;
    std::string advice = didYouMean(member.getKey(), known);
    if (advice.empty())
      advice = "; the keys here are " + llvm::join(known, ", ");
    diagnostics.error(member.key, "unknown key `" + member.getKey() + "`" + advice);
    allKnown = false;
  }
  return allKnown;
}

std::optional<Json> parseJson(const SourceFile &file, SourceManager &sources,
                              DiagnosticEngine &diagnostics) {
  return JsonParser(file, sources, diagnostics).parseDocument();
}

} // namespace tritonc
