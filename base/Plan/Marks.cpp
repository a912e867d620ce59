#include "Plan/Marks.h"

#include <nlohmann/json.hpp>

namespace tritonc {

using nlohmann::json;

std::string KernelMarks::str() const {
  json list = json::array();
  for (const Mark &mark : marks)
    list.push_back({mark.parent, mark.kind, mark.name, mark.file, mark.line, mark.text});
  return json::array({symbol, list}).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<KernelMarks> KernelMarks::parse(llvm::StringRef text) {
  KernelMarks result;
  try {
    json tree = json::parse(text);
    result.symbol = tree.at(0);
    for (const json &each : tree.at(1)) {
      Mark mark{each.at(0), each.at(1), each.at(2), each.at(3), each.at(4), each.at(5)};
      if (mark.parent >= std::max<size_t>(result.marks.size(), 1) || mark.kind > Mark::Kind::Stores)
        return std::nullopt;
      result.marks.push_back(std::move(mark));
    }
  } catch (const json::exception &) {
    return std::nullopt;
  }
  return result.marks.empty() ? std::nullopt : std::optional(std::move(result));
}

} // namespace tritonc
