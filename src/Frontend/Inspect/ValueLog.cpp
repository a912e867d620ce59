#include "Frontend/Inspect/ValueLog.h"

#include "Frontend/Evaluator.h"

#include <fmt/ranges.h>

namespace tritonc {

using namespace frontend;

namespace {
/// Not for each thread: the evaluator runs on one of its own.
struct {
  ValueLog *log = nullptr;
  const SourceFile *file = nullptr;
} recording;
} // namespace

ValueLog::Recording::Recording(ValueLog &log, const SourceFile &file) { recording = {&log, &file}; }
ValueLog::Recording::~Recording() { recording = {}; }

/// Empty for what is neither data nor a tensor. It runs none of the program's code.
static std::string summarize(const Value &value, unsigned depth = 0) {
  constexpr size_t maxParts = 8, maxDepth = 3, maxCharacters = 80;
  if (auto *tensor = value.as<Tensor>())
    return tensor->getTypeName();
  if (auto *text = value.as<std::string>())
    return text->size() > maxCharacters ? "a string" : toRepr(value);
  if (value.isNone() || isNumber(value) || value.is<DType>())
    return toRepr(value);
  auto *record = value.as<Record>();
  if ((!record && !value.is<Sequence>()) || depth == maxDepth)
    return "";
  std::vector<std::string> parts;
  for (const Value &part : getParts(value)) {
    std::string text = parts.size() < maxParts ? summarize(part, depth + 1) : "";
    std::string field = record ? record->fields[parts.size()].first + "=" : "";
    parts.push_back(text.empty() ? "..." : field + text);
    if (parts.size() > maxParts)
      break;
  }
  return fmt::format("{}({}{})", record ? record->type.as<Class>()->name : "",
                     fmt::join(parts, ", "), !record && parts.size() == 1 ? "," : "");
}

static void record(SourceRange range, uint32_t calleeEnd, const Value &value) {
  constexpr size_t maxValues = 4;
  if (!recording.log || range.file != recording.file || !Evaluator::getCurrent()->isInKernel())
    return;
  std::string text = summarize(value);
  if (text.empty())
    return;
  std::vector<std::string> &values =
      recording.log->entries.try_emplace({range.begin, range.end}, range, calleeEnd)
          .first->second.values;
  if (values.size() < maxValues && !llvm::is_contained(values, text))
    values.push_back(std::move(text));
  else if (values.size() == maxValues && !llvm::is_contained(values, text))
    values.emplace_back("...");
}

void frontend::logValue(SourceRange name, const Value &value) { record(name, 0, value); }

Value frontend::logValue(const ast::Expr &expr, Value value) {
  record(expr.range, expr.kind == ast::Expr::Kind::Call ? expr[0].range.end : 0, value);
  return value;
}

} // namespace tritonc
