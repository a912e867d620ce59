// docs/manifest.md describes the format. Raise its version only if a reader of the old one would
// launch wrongly; a new key needs none.

#include "HeaderGen/HeaderGen.h"

#include "HostStub.h"

#include "Plan/PlanJson.h"

#include <nlohmann/json.hpp>

namespace tritonc {
namespace {

using Json = nlohmann::ordered_json;

/// A reader that does not know `fills` would launch wrongly, but only where there are any.
int getFormatVersion(const LaunchPlan &plan) {
  return llvm::any_of(plan.functions, std::mem_fn(&FunctionPlan::hasFills)) ? 2 : 1;
}

/// In the form of a config file.
Json toJson(const Constant &constant) {
  if (const auto *tuple = constant.getIf<Constant::Tuple>()) {
    Json list = Json::array();
    for (const Constant &element : *tuple)
      list.push_back(toJson(element));
    return list;
  }
  if (constant.getIf<Constant::None>())
    return nullptr;
  if (const auto *flag = constant.getIf<bool>())
    return *flag;
  if (const auto *integer = constant.getIf<int64_t>())
    return *integer;
  if (const auto *real = constant.getIf<double>(); real && std::isfinite(*real))
    return *real;
  if (const auto *text = constant.getIf<std::string>())
    return *text;
  return constant.getIf<DType>() ? Json(constant.str()) : Json{{"python", constant.str()}};
}

Json toJson(const StubParameter &parameter, const std::vector<std::string> &names) {
  Json json = {{"name", parameter.name}, {"c_type", headergen::getCType(parameter)}};
  if (!parameter.listed.empty()) {
    json["values"] = toJson(Constant{parameter.listed});
    return json;
  }
  json["type"] = parameter.type.type.str();
  json["divisibility"] = parameter.type.divisibility;
  json["equals_one"] = parameter.type.equalsOne;
  if (parameter.type.type.isPointer())
    json["read_only"] = parameter.isReadOnly;
  if (parameter.scratchBytes)
    json["workspace_bytes"] = tritonc::toJson(*parameter.scratchBytes, names);
  return json;
}

Json toJson(const LaunchCase &launchCase, const TargetPlan &target,
            const std::vector<std::string> &names) {
  Json constants = Json::object(), grid, entries = Json::array(), fills = Json::array();
  for (const FillStep *fill : launchCase.getSteps<FillStep>())
    fills.push_back({{"pointer", names[fill->slot]},
                     {"count", tritonc::toJson(fill->count, names)},
                     {"pattern_bytes", fill->patternBytes},
                     {"pattern", fill->pattern}});
  const auto &launch = std::get<LaunchStep>(launchCase.steps.back());
  for (const auto &[name, value] : launch.constants)
    constants[name] = toJson(value);
  if (launch.grid)
    for (const HostExpr &side : *launch.grid)
      grid.push_back(tritonc::toJson(side, names));
  for (const EntryPoint &entry : launch.entries)
    entries.push_back(tritonc::toJson(entry, names));
  return {{"target", target.name},
          {"constants", constants},
          {"num_warps", launch.numWarps},
          {"num_stages", launch.numStages},
          {"condition", tritonc::toJson(launchCase.condition, names)},
          {"preference", tritonc::toJson(launchCase.preference, names)},
          {"fills", fills},
          {"logical_grid", grid},
          {"entry_points", entries}};
}

Json toJson(const FunctionPlan &function, const LaunchPlan &plan) {
  std::vector<std::string> names = getSlotNames(function.parameters);
  Json parameters = Json::array(), cases = Json::array();
  for (const StubParameter &parameter : function.parameters)
    parameters.push_back(toJson(parameter, names));
  for (auto [target, targetCases] : llvm::zip(plan.targets, function.cases))
    for (const LaunchCase &launchCase : targetCases)
      cases.push_back(toJson(launchCase, target, names));
  return {{"name", function.name},
          {"kernel", function.kernel},
          {"parameters", parameters},
          {"launch_cooperative_grid", function.flags.cooperative},
          {"launch_pdl", function.flags.startsEarly()},
          {"cases", cases}};
}

/// Indents objects and lists of them, and keeps each expression on one line.
void print(const Json &json, std::string &text, size_t indent) {
  auto dump = [](const Json &value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  if (json.empty() || !(json.is_object() || (json.is_array() && json[0].is_object()))) {
    text += dump(json);
    return;
  }
  text += json.is_object() ? "{" : "[";
  for (auto member = json.begin(); member != json.end(); ++member) {
    text += (member == json.begin() ? "\n" : ",\n") + std::string(indent + 2, ' ');
    if (json.is_object())
      text += dump(member.key()) + ": ";
    print(*member, text, indent + 2);
  }
  text += "\n" + std::string(indent, ' ') + (json.is_object() ? "}" : "]");
}

} // namespace

nlohmann::ordered_json headergen::toManifestJson(const Constant &constant) {
  return toJson(constant);
}

std::string generateManifest(const LaunchPlan &plan, llvm::ArrayRef<HostPlan> hostFunctions) {
  Json targets = Json::array(), functions = Json::array();
  for (const TargetPlan &target : plan.targets)
    targets.push_back({{"name", target.name},
                       {"backend", getName(target.backend)},
                       {"file", target.file},
                       {"runs_on_later_devices", target.isPortable}});
  for (const FunctionPlan &function : plan.functions)
    functions.push_back(toJson(function, plan));
  Json manifest = {{"format_version", getFormatVersion(plan)},
                   {"tritonc_version", TRITONC_VERSION},
                   {"source", plan.source},
                   {"targets", targets},
                   {"functions", functions}};
  for (const HostPlan &function : hostFunctions)
    manifest["host_functions"].push_back(toManifestJson(headergen::HostStub(plan, function, "")));
  std::string text;
  print(manifest, text, 0);
  return text + "\n";
}

} // namespace tritonc
