#include "Answers.h"

#include "Text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tritonc::lsp {

using llvm::StringRef;

std::string toUtf8(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

static std::optional<Symbol> findSymbol(Analysis &analysis, const Word &word) {
  NameIndex *names = llvm::is_contained(word.path, "") ? nullptr : analysis.getNames();
  return names ? names->find(word.path, word.range.begin) : std::nullopt;
}

static std::string declare(const Symbol &symbol) {
  switch (symbol.kind) {
  case Symbol::Kind::Function:
    return fmt::format("{}({})", symbol.name, fmt::join(symbol.parameters, ", "));
  case Symbol::Kind::Class:
    return "class " + symbol.name;
  case Symbol::Kind::Module:
    return "module " + symbol.name;
  default:
    return symbol.value.empty() ? "" : symbol.name + " = " + symbol.value;
  }
}

/// The source's text stays text: no run of backticks in it can close the block.
static std::string fence(StringRef language, StringRef text) {
  std::string ticks = "```";
  while (text.contains(ticks))
    ticks += '`';
  return fmt::format("{0}{1}\n{2}\n{0}\n", ticks, language.str(), text.str());
}

static std::string dedent(StringRef docstring) {
  llvm::SmallVector<StringRef> lines(llvm::split(docstring.trim(), '\n'));
  size_t margin = StringRef::npos;
  for (StringRef line : llvm::drop_begin(lines))
    margin = std::min(margin, line.find_first_not_of(" \t\r"));
  for (StringRef &line : llvm::drop_begin(lines))
    line = line.substr(margin);
  return llvm::join(lines, "\n");
}

/// Says which signature the types are for.
static std::string describe(const Analysis::Subject &subject) {
  std::vector<std::string> shown;
  for (auto [parameter, binding] : llvm::zip(subject.kernel->parameters, subject.bindings)) {
    const auto *type = std::get_if<ArgumentType>(&binding);
    if (!type)
      shown.push_back(parameter.name + "=" + std::get<Constant>(binding).str());
    else if (subject.isGuessed && type->type.isPointer())
      shown.push_back(parameter.name + ": " + type->str());
  }
  std::string text = fmt::format(
      subject.isGuessed ? fmt::runtime("`{}` has no signature, so these types are a guess")
                        : fmt::runtime("In `{}`"),
      subject.kernel->name);
  return shown.empty() ? text + ".\n" : text + ", with\n" + fence("text", llvm::join(shown, ", "));
}

std::optional<llvm::lsp::Hover> hover(Analysis &analysis, uint32_t offset) {
  const SourceFile &file = analysis.getFile();
  if (isInCommentOrString(file, offset))
    return std::nullopt;
  Word word = findWord(file, offset);
  bool isOnName = offset < word.range.end;
  if (!isOnName && file.getText().substr(offset, 1).trim().empty())
    return std::nullopt;
  std::optional<Symbol> symbol = isOnName ? findSymbol(analysis, word) : std::nullopt;
  bool isPlace = symbol && (symbol->kind == Symbol::Kind::Module ||
                            (analysis.holds(symbol->definition) &&
                             symbol->definition.begin == word.range.begin &&
                             symbol->kind != Symbol::Kind::Variable));
  auto suits = [&](const ValueLog::Entry &entry) {
    if (!isOnName)
      return entry.range.begin <= offset && offset < entry.range.end;
    return entry.calleeEnd
               ? entry.calleeEnd == word.range.end
               : entry.range.end == word.range.end && entry.range.getText()
                                                          .drop_back(word.path.back().size())
                                                          .rtrim()
                                                          .take_back()
                                                          .trim('.')
                                                          .empty();
  };
  std::optional<Analysis::Observation> seen =
      isPlace ? std::nullopt : analysis.observe(offset, suits);

  std::string code = symbol ? declare(*symbol) : "";
  if (seen) {
    std::string values = llvm::join(seen->entry.values, " | ");
    if (!isOnName)
      code = values;
    else if (seen->entry.calleeEnd)
      code = (code.empty() ? word.path.back().str() + "(...)" : code) + " -> " + values;
    else
      code = word.path.back().str() + ": " + values;
  }
  if (code.empty())
    return std::nullopt;
  std::string text = fence("python", code);
  if (symbol && !symbol->docstring.empty())
    text += fence("text", dedent(symbol->docstring));
  if (seen && seen->entry.calleeEnd)
    for (auto [number, fact] : llvm::enumerate(analysis.explain(*seen)))
      text += number == 0 ? "\n" + fact + ":\n" : "- " + fact + "\n";
  if (seen)
    text += "\n" + describe(seen->subject);

  SourceRange range = isOnName ? word.range : seen->entry.range;
  llvm::lsp::Hover answer({toPosition(file, range.begin), toPosition(file, range.end)});
  answer.contents.value = toUtf8(text);
  return answer;
}

SourceRange findDefinition(Analysis &analysis, uint32_t offset) {
  if (isInCommentOrString(analysis.getFile(), offset))
    return {};
  std::optional<Symbol> symbol = findSymbol(analysis, findWord(analysis.getFile(), offset));
  return symbol ? symbol->definition : SourceRange();
}

llvm::lsp::CompletionList complete(Analysis &analysis, uint32_t offset) {
  using Kind = llvm::lsp::CompletionItemKind;
  // By Symbol::Kind.
  static constexpr Kind kinds[] = {Kind::Variable, Kind::Constant, Kind::Function, Kind::Class,
                                   Kind::Module};
  llvm::lsp::CompletionList list;
  Word word = findWord(analysis.getFile(), offset);
  llvm::ArrayRef<StringRef> object = llvm::ArrayRef(word.path).drop_back();
  if (isInCommentOrString(analysis.getFile(), offset) || llvm::is_contained(object, "") ||
      !analysis.getNames())
    return list;
  for (const Symbol &symbol : analysis.getNames()->list(object, word.range.begin)) {
    llvm::lsp::CompletionItem &item =
        list.items.emplace_back(toUtf8(symbol.name), kinds[llvm::to_underlying(symbol.kind)]);
    item.detail = toUtf8(declare(symbol));
    if (!symbol.docstring.empty())
      item.documentation = {llvm::lsp::MarkupKind::PlainText, toUtf8(dedent(symbol.docstring))};
  }
  return list;
}

std::optional<llvm::lsp::SignatureHelp> helpWithCall(Analysis &analysis, uint32_t offset) {
  std::optional<OpenCall> call = findOpenCall(analysis.getFile(), offset);
  std::optional<Symbol> callee =
      call ? findSymbol(analysis, findWord(analysis.getFile(), call->bracket)) : std::nullopt;
  if (!callee || callee->kind != Symbol::Kind::Function)
    return std::nullopt;
  llvm::lsp::SignatureHelp help;
  llvm::lsp::SignatureInformation &signature = help.signatures.emplace_back();
  signature.label = toUtf8(declare(*callee));
  signature.documentation = toUtf8(dedent(callee->docstring));
  help.activeParameter = static_cast<int>(call->position);
  for (auto [number, parameter] : llvm::enumerate(callee->parameters)) {
    signature.parameters.push_back({.labelString = toUtf8(parameter)});
    if (StringRef(parameter).take_front(parameter.find_first_of(":=")) == call->keyword)
      help.activeParameter = static_cast<int>(number);
  }
  return help;
}

} // namespace tritonc::lsp
