#ifndef TRITONC_PLAN_PLANJSON_H
#define TRITONC_PLAN_PLANJSON_H

// Expressions and entry points as JSON, for the manifest and the compile cache. An expression is a
// number, a name, or a list of an operator and its operands: ["cdiv", "n", 1024].

#include "Plan/EntryPoint.h"

#include <nlohmann/json_fwd.hpp>

namespace tritonc {

/// Without names, arguments are written "$0", "$1", which is the form that can be read back.
nlohmann::ordered_json toJson(const HostExpr &expr, const std::vector<std::string> &names = {});
nlohmann::ordered_json toJson(const EntryPoint &entry, const std::vector<std::string> &names = {});

std::string_view nameOfOperator(HostExpr::Kind kind);
std::optional<HostExpr::Kind> findOperator(std::string_view name);

/// The inverses of `toJson` without names. The input must come from there.
HostExpr hostExprFromJson(const nlohmann::ordered_json &json);
EntryPoint entryPointFromJson(const nlohmann::ordered_json &json);

} // namespace tritonc

#endif
