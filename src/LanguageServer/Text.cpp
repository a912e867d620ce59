#include "Text.h"

#include "Syntax/Lexer.h"
#include "Syntax/Parser.h"

#include "llvm/ADT/StringExtras.h"

namespace tritonc::lsp {

using llvm::StringRef;

/// Of the character that starts with this byte. None for the bytes that follow.
static int countCodeUnits(unsigned char byte) {
  return (byte & 0xC0) == 0x80 ? 0 : byte >= 0xF0 ? 2 : 1;
}

/// An editor does not show a byte order mark.
static uint32_t getLineStart(const SourceFile &file, unsigned line) {
  constexpr StringRef mark = "\xEF\xBB\xBF";
  return line == 1 && file.getText().starts_with(mark) ? mark.size() : file.getOffset({line, 1});
}

llvm::lsp::Position toPosition(const SourceFile &file, uint32_t offset) {
  unsigned line = file.getLineColumn(offset).line;
  llvm::lsp::Position position(static_cast<int>(line) - 1);
  for (char byte : file.getText().slice(getLineStart(file, line), offset))
    position.character += countCodeUnits(byte);
  return position;
}

uint32_t toOffset(const SourceFile &file, llvm::lsp::Position position) {
  StringRef text = file.getText();
  unsigned line = std::max(position.line, 0) + 1U;
  if (line > file.getLineColumn(text.size()).line)
    return text.size();
  uint32_t offset = getLineStart(file, line);
  int left = std::max(position.character, 0);
  for (; offset < text.size() && text[offset] != '\n' && text[offset] != '\r'; ++offset)
    if ((left -= countCodeUnits(text[offset])) < 0)
      break;
  return offset;
}

static bool isNameByte(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

static StringRef getTrailingName(StringRef text) {
  return text.take_back(llvm::find_if_not(llvm::reverse(text), isNameByte) - text.rbegin());
}

Word findWord(const SourceFile &file, uint32_t offset) {
  StringRef text = file.getText();
  uint32_t end = offset + text.substr(offset).take_while(isNameByte).size();
  StringRef before = text.take_front(end);
  Word word;
  do {
    word.path.insert(word.path.begin(), getTrailingName(before));
    before = before.drop_back(word.path[0].size());
  } while ((word.path.size() == 1 || !word.path[0].empty()) && before.consume_back("."));
  // The dots of a relative import follow no value.
  if (word.path.size() > 1 && word.path[0].empty() && before.rtrim(". ").ends_with("from"))
    word.path.erase(word.path.begin());
  word.range = {&file, static_cast<uint32_t>(end - word.path.back().size()), end};
  return word;
}

/// Calls `visit` with the offset of each byte of code before `end`. Returns whether `end` is in
/// code. A string that is never closed ends with its line.
static bool scanCode(StringRef text, size_t end, llvm::function_ref<void(size_t)> visit) {
  for (size_t at = 0; at < end;) {
    bool isQuote = text[at] == '"' || text[at] == '\'';
    if (!isQuote && text[at] != '#') {
      visit(at++);
      continue;
    }
    size_t closed = isQuote ? ast::skipString(text, at, /*isFormat=*/false) : StringRef::npos;
    at = closed != StringRef::npos ? closed : text.find('\n', at);
    if (at > end || (at == end && closed == StringRef::npos))
      return false;
  }
  return true;
}

bool isInCommentOrString(const SourceFile &file, uint32_t offset) {
  return !scanCode(file.getText(), offset, [](size_t) {});
}

std::optional<OpenCall> findOpenCall(const SourceFile &file, uint32_t offset) {
  StringRef text = file.getText();
  std::vector<OpenCall> open;
  scanCode(text, offset, [&](size_t at) {
    if (StringRef("([{").contains(text[at]))
      open.push_back({static_cast<uint32_t>(at)});
    else if (open.empty())
      return;
    else if (StringRef(")]}").contains(text[at]))
      open.pop_back();
    else if (text[at] == ',')
      open.back() = {open.back().bracket, open.back().position + 1};
    else if (text[at] == '=' && open.back().keyword.empty() && !text.substr(at).starts_with("=="))
      open.back().keyword = getTrailingName(text.take_front(at).rtrim(' '));
  });
  for (const OpenCall &call : llvm::reverse(open))
    if (text[call.bracket] == '(' && !getTrailingName(text.take_front(call.bracket)).empty())
      return call;
  return std::nullopt;
}

namespace {
/// Blanks more at each attempt on a line: a header, then the lines under it too, then its parent.
class Repairer {
public:
  explicit Repairer(StringRef original) : text(original) {
    for (StringRef line : llvm::split(text, '\n'))
      lines.push_back({line.ltrim(" \t").rtrim(), line.size() - line.ltrim(" \t").size()});
  }

  void blankAround(size_t number) {
    while (number > 0 && !lines[number].hasCode())
      --number;
    while (lines[number].attempts >= 2 && number > 0) {
      size_t indent = std::max<size_t>(lines[number].indent, 1);
      do
        --number;
      while (number > 0 && (!lines[number].hasCode() || lines[number].indent >= indent));
    }
    Line &line = lines[number];
    bool isHeader = llvm::is_contained({"if", "elif", "else", "for", "while", "with"},
                                       line.code.take_while(llvm::isAlpha));
    if (line.attempts++ == 0 && isHeader)
      return replace(line, "if 1:");
    replace(line, "0");
    line.attempts = 2;
    for (Line &next : llvm::drop_begin(lines, number + 1)) {
      if (next.hasCode() && next.indent <= line.indent && !StringRef(")]}").contains(next.code[0]))
        break;
      replace(next, "");
    }
  }

  std::string text;

private:
  struct Line {
    bool hasCode() const { return !code.trim().empty() && code[0] != '#'; }

    /// In `text`.
    StringRef code;
    size_t indent;
    unsigned attempts = 0;
  };

  void replace(const Line &line, StringRef start) {
    auto first = text.begin() + (line.code.data() - text.data());
    std::fill_n(first, line.code.size(), ' ');
    llvm::copy(start.take_front(line.code.size()), first);
  }

  std::vector<Line> lines;
};
} // namespace

std::optional<std::string> repair(const SourceFile &file, std::vector<Diagnostic> errors) {
  constexpr unsigned maxAttempts = 12;
  Repairer repairer(file.getText());
  for (unsigned attempt = 0; !errors.empty(); ++attempt) {
    if (attempt == maxAttempts)
      return std::nullopt;
    for (const Diagnostic &error : errors)
      repairer.blankAround(file.getLineColumn(error.range.begin).line - 1);
    SourceFile draft("", repairer.text);
    ast::Arena arena;
    DiagnosticEngine found;
    (void)parseModule(draft, arena, found);
    errors = found.getDiagnostics();
  }
  return std::move(repairer.text);
}

} // namespace tritonc::lsp
