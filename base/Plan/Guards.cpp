#include "Plan/Guards.h"

namespace tritonc {

static void addConditions(const HostExpr &guard, std::vector<HostExpr> &conditions) {
  if (guard.kind() == HostExpr::Kind::And) {
    for (const HostExpr &operand : guard.operands())
      addConditions(operand, conditions);
  } else if (guard != 1) {
    conditions.push_back(guard);
  }
}

std::vector<HostExpr> listConditions(const HostExpr &guard) {
  std::vector<HostExpr> conditions;
  addConditions(guard, conditions);
  return conditions;
}

std::string findUnmetNeed(const EntryPoint &entry, const HostValues &values,
                          const std::vector<std::string> &names, unsigned deviceSharedBytes) {
  for (const HostExpr &condition : listConditions(entry.guard))
    if (!condition.evaluate(values))
      return condition.str(names);
  return entry.sharedBytes > deviceSharedBytes ? "more shared memory" : "";
}

} // namespace tritonc
