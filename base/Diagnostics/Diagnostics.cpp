#include "Diagnostics/Diagnostics.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace tritonc;
using llvm::StringRef;

static constexpr size_t maxShownColumns = 200;

static bool isContinuationByte(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

/// Prints the line that `range` starts on, and under it a caret and tildes.
static void printSnippet(llvm::raw_ostream &os, SourceRange range, LineColumn position) {
  StringRef line = range.file->getLine(position.line);
  size_t caret = std::min<size_t>(position.column - 1, line.size());
  if (line.size() > maxShownColumns) {
    size_t first = caret < maxShownColumns * 3 / 4 ? 0 : caret - (maxShownColumns / 2);
    while (first < caret && isContinuationByte(line[first]))
      ++first;
    size_t last = std::min(first + maxShownColumns, line.size());
    while (last > caret && last < line.size() && isContinuationByte(line[last]))
      --last;
    line = line.slice(first, last);
    caret -= first;
  }
  // Control characters could move the terminal's cursor.
  for (char c : line)
    os << (static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? ' ' : c);
  auto countCharacters = [](StringRef text) {
    return text.size() - llvm::count_if(text, isContinuationByte);
  };
  size_t marked = countCharacters(line.substr(caret, range.end - range.begin));
  os << '\n';
  os.indent(countCharacters(line.take_front(caret)));
  os << '^' << std::string(marked ? marked - 1 : 0, '~') << '\n';
}

static void printMessage(llvm::raw_ostream &os, SourceRange range, StringRef label,
                         StringRef message) {
  if (!range.file) {
    os << "tritonc: " << label << ": " << message << '\n';
    return;
  }
  LineColumn position = range.file->getLineColumn(range.begin);
  os << range.file->getPath() << ':' << position.line << ':' << position.column << ": " << label
     << ": " << message << '\n';
  printSnippet(os, range, position);
}

std::string tritonc::render(const Diagnostic &diagnostic) {
  static constexpr const char *labels[] = {"note", "warning", "error"};
  std::string text;
  llvm::raw_string_ostream os(text);
  printMessage(os, diagnostic.range, labels[static_cast<int>(diagnostic.severity)],
               diagnostic.message);
  for (const Diagnostic::Note &note : diagnostic.notes)
    printMessage(os, note.range, "note", note.message);
  return text;
}

std::optional<std::string> tritonc::findNearest(StringRef name,
                                                llvm::ArrayRef<StringRef> candidates) {
  // Two swapped letters cost two edits, and should be found in all but the shortest names.
  unsigned limit = name.size() < 4 ? 1 : std::max<unsigned>(2, name.size() / 3);
  std::optional<StringRef> nearest;
  for (StringRef candidate : candidates) {
    unsigned distance = name.edit_distance_insensitive(candidate, true, limit);
    if (distance > limit || distance >= name.size() || candidate == name)
      continue;
    if (!nearest || distance < limit || candidate < *nearest)
      nearest = candidate;
    limit = std::max(distance, 1U);
    if (distance == 0)
      break;
  }
  return nearest ? std::optional(nearest->str()) : std::nullopt;
}

std::string tritonc::didYouMean(StringRef name, llvm::ArrayRef<StringRef> candidates) {
  std::optional<std::string> nearest = findNearest(name, candidates);
  return nearest ? "; did you mean `" + *nearest + "`?" : "";
}

void DiagnosticEngine::report(Diagnostic diagnostic) {
  std::string text = render(diagnostic);
  std::scoped_lock lock(mutex);
  errorCount += diagnostic.severity == Severity::Error;
  if (!seen.insert(text).second)
    return;
  if (stream)
    *stream << text;
  diagnostics.push_back(std::move(diagnostic));
}

void DiagnosticEngine::error(SourceRange range, const llvm::Twine &message) {
  report({Severity::Error, range, message.str()});
}

void DiagnosticEngine::warning(SourceRange range, const llvm::Twine &message) {
  report({Severity::Warning, range, message.str()});
}

void DiagnosticEngine::append(const DiagnosticEngine &other) {
  for (Diagnostic &diagnostic : other.getDiagnostics())
    report(std::move(diagnostic));
}

unsigned DiagnosticEngine::getErrorCount() const {
  std::scoped_lock lock(mutex);
  return errorCount;
}

std::vector<Diagnostic> DiagnosticEngine::getDiagnostics() const {
  std::scoped_lock lock(mutex);
  return diagnostics;
}

std::string DiagnosticEngine::str() const {
  std::string text;
  for (const Diagnostic &diagnostic : getDiagnostics())
    text += render(diagnostic);
  return text;
}
