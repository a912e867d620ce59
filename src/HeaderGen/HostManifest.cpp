// A host function in the manifest. docs/manifest.md describes it.

#include "HostStub.h"

#include "Plan/PlanJson.h"

#include <nlohmann/json.hpp>

namespace tritonc::headergen {
namespace {

using Json = nlohmann::ordered_json;
using Names = std::vector<std::string>;

Json listExpressions(llvm::ArrayRef<HostExpr> expressions, const Names &names) {
  Json list = Json::array();
  for (const HostExpr &expr : expressions)
    list.push_back(toJson(expr, names));
  return list;
}

Json describeKind(HostResult::Kind kind) {
  static const Json kinds[] = {nullptr, "tensor", "integer", "float", "bool"};
  return kinds[static_cast<unsigned>(kind)];
}

Json describe(const HostParameter &parameter, const HostStub::Variable &variable,
              const Names &names) {
  Json json = {
      {"name", parameter.name}, {"c_type", variable.type}, {"slot", names[parameter.slot]}};
  for (const Constant &value : parameter.listed)
    json["values"].push_back(toManifestJson(value));
  if (parameter.kind == HostParameter::Kind::Scalar)
    json["type"] = parameter.types.front().str();
  if (parameter.kind != HostParameter::Kind::Tensor)
    return json;
  for (DType type : parameter.types)
    json["element_types"].push_back(type.str());
  json["shape"] = listExpressions(parameter.shape, names);
  if (parameter.typeSlot)
    json["type_slot"] = names[*parameter.typeSlot];
  if (parameter.givenSlot)
    json["given_slot"] = names[*parameter.givenSlot];
  for (size_t axis = 0; parameter.strideSlot && axis < parameter.shape.size(); ++axis)
    json["stride_slots"].push_back(names[*parameter.strideSlot + axis]);
  return json;
}

Json describe(const HostResult &result, const Names &names) {
  Json json = {{"kind", describeKind(result.kind)}};
  if (result.kind == HostResult::Kind::Tensor)
    json.update({{"slot", names[result.slot]},
                 {"element_type", result.type.str()},
                 {"shape", listExpressions(result.shape, names)},
                 {"strides", listExpressions(result.strides, names)},
                 {"alignment", std::max(result.alignment, result.type.getByteWidth())},
                 {"is_copy", result.isCopy},
                 {"view_of", result.viewOf ? Json(names[*result.viewOf]) : Json()}});
  else if (result.kind != HostResult::Kind::None)
    json["value"] = toJson(result.value, names);
  return json;
}

Json describe(const HostCase &taken, const LaunchPlan &plan, const Names &names) {
  Json json = {{"conditions", listExpressions(taken.conditions, names)}};
  if (taken.refusal) {
    json["error"] = taken.refusal->describe();
    return json;
  }
  json["results"] = json["regions"] = json["steps"] = Json::array();
  for (const HostResult &result : taken.results)
    json["results"].push_back(describe(result, names));
  for (const WorkspaceRegion &region : taken.regions)
    json["regions"].push_back(
        {{"slot", names[region.slot]}, {"bytes", toJson(region.bytes, names)}});
  for (const HostStep &step : taken.steps)
    json["steps"].push_back({{"function", plan.functions[step.kernel].name},
                             {"condition", toJson(step.condition, names)},
                             {"grid", listExpressions(step.grid, names)},
                             {"arguments", listExpressions(step.arguments, names)}});
  return json;
}

} // namespace

nlohmann::ordered_json toManifestJson(const HostStub &stub) {
  const HostPlan &function = stub.function;
  Names names = function.signature.getSlotNames();
  Json parameters = Json::array(), limits = Json::array(), results = Json::array(),
       programs = Json::array();
  for (auto [parameter, variable] : llvm::zip(function.signature.parameters, stub.parameters))
    parameters.push_back(describe(parameter, variable, names));
  for (auto [number, slot] : llvm::enumerate(function.signature.slots))
    if (slot.kind == HostSlot::Kind::Size || slot.kind == HostSlot::Kind::Integer)
      limits.push_back({{"slot", slot.name},
                        {"least", slot.getLeast()},
                        {"condition", toJson(slot.test(HostExpr::argument(number)), names)}});
  for (HostResult::Kind kind : function.results)
    results.push_back(describeKind(kind));
  for (auto [target, program] : llvm::zip(stub.plan.targets, function.programs)) {
    names = program.getSlotNames();
    Json calls = Json::array(), cases = Json::array();
    for (const LibraryCall &call : program.libraryCalls)
      calls.push_back({{"slot", names[call.slot]},
                       {"function", call.function},
                       {"arguments", listExpressions(call.operands, names)}});
    for (const HostCase &each : program.cases)
      cases.push_back(describe(each, stub.plan, names));
    programs.push_back({{"target", target.name}, {"library_calls", calls}, {"cases", cases}});
  }
  return {{"name", function.name},    {"function", function.function},
          {"parameters", parameters}, {"limits", limits},
          {"results", results},       {"programs", programs}};
}

} // namespace tritonc::headergen
