#include "Plan/PlanJson.h"

#include "llvm/ADT/STLExtras.h"

#include <nlohmann/json.hpp>

namespace tritonc {
namespace {

using Json = nlohmann::ordered_json;
using Kind = HostExpr::Kind;

constexpr std::pair<Kind, std::string_view> operators[] = {{Kind::Add, "add"},
                                                           {Kind::Sub, "sub"},
                                                           {Kind::Mul, "mul"},
                                                           {Kind::Div, "div"},
                                                           {Kind::Rem, "rem"},
                                                           {Kind::FloorDiv, "floordiv"},
                                                           {Kind::CeilDiv, "cdiv"},
                                                           {Kind::Min, "min"},
                                                           {Kind::Max, "max"},
                                                           {Kind::BitAnd, "bitand"},
                                                           {Kind::ShiftLeft, "shl"},
                                                           {Kind::BitLength, "bit_length"},
                                                           {Kind::Equal, "eq"},
                                                           {Kind::Less, "lt"},
                                                           {Kind::LessEqual, "le"},
                                                           {Kind::And, "and"},
                                                           {Kind::Or, "or"},
                                                           {Kind::Not, "not"},
                                                           {Kind::Select, "select"},
                                                           {Kind::Mod, "mod"},
                                                           {Kind::BitOr, "bitor"},
                                                           {Kind::BitXor, "bitxor"},
                                                           {Kind::SquareRoot, "isqrt"},
                                                           {Kind::FloatAdd, "fadd"},
                                                           {Kind::FloatSub, "fsub"},
                                                           {Kind::FloatMul, "fmul"},
                                                           {Kind::FloatDiv, "fdiv"},
                                                           {Kind::FloatFloorDiv, "ffloordiv"},
                                                           {Kind::FloatMod, "fmod"},
                                                           {Kind::FloatEqual, "feq"},
                                                           {Kind::FloatLess, "flt"},
                                                           {Kind::FloatOfInteger, "float"},
                                                           {Kind::FloatOfFp32, "float_of_fp32"},
                                                           {Kind::FloatFloor, "floor"}};

Json listToJson(llvm::ArrayRef<HostExpr> exprs, const std::vector<std::string> &names) {
  Json list = Json::array();
  for (const HostExpr &expr : exprs)
    list.push_back(toJson(expr, names));
  return list;
}

constexpr std::array kFormats = {"unsigned", "signed", "float", "bfloat", "padded_fp4"};

Json parameterToJson(const DeviceParameter &parameter, const std::vector<std::string> &names) {
  if (const auto *forwarded = std::get_if<ForwardedArgument>(&parameter))
    return {{"kind", "argument"}, {"value", toJson(HostExpr::argument(forwarded->index), names)}};
  if (const auto *computed = std::get_if<ComputedArgument>(&parameter))
    return {
        {"kind", "computed"}, {"value", toJson(computed->value, names)}, {"bits", computed->bits}};
  const auto &map = std::get<TensorMap>(parameter);
  Json json = {{"kind", map.isIm2col() ? "im2col_map" : "tensor_map"},
               {"element_bytes", map.elementBytes},
               {"base", toJson(map.base, names)},
               {"extents", listToJson(map.extents, names)},
               {"stride_bytes", listToJson(map.strideBytes, names)},
               {"box", map.box},
               {"swizzle_bytes", map.swizzleBytes}};
  if (map.format != TensorMap::Format::Unsigned)
    json["format"] = kFormats[static_cast<unsigned>(map.format)];
  if (map.padsWithNaN)
    json["pads_with_nan"] = true;
  if (map.isIm2col()) {
    json["lower_corner"] = listToJson(map.lowerCorner, names);
    json["upper_corner"] = listToJson(map.upperCorner, names);
    json["element_strides"] = listToJson(map.elementStrides, names);
  }
  return json;
}

std::vector<HostExpr> listFromJson(const Json &list, size_t first = 0);

HostExpr exprFromJson(const Json &json) {
  if (json.is_number())
    return json.get<int64_t>();
  if (json.is_array())
    return HostExpr::make(*findOperator(json[0].get<std::string>()), listFromJson(json, 1));
  auto name = json.get<std::string>();
  if (name.starts_with("$"))
    return HostExpr::argument(std::stoi(name.substr(1)));
  return name.starts_with("grid.") ? HostExpr::gridSize(name.back() - 'x')
                                   : HostExpr::multiprocessors();
}

std::vector<HostExpr> listFromJson(const Json &list, size_t first) {
  std::vector<HostExpr> exprs;
  for (size_t index = first; index < list.size(); ++index)
    exprs.push_back(exprFromJson(list[index]));
  return exprs;
}

DeviceParameter parameterFromJson(const Json &json) {
  if (json["kind"] == "argument")
    return ForwardedArgument{static_cast<unsigned>(exprFromJson(json["value"]).value())};
  if (json["kind"] == "computed")
    return ComputedArgument{exprFromJson(json["value"]), json["bits"]};
  std::string name = json.value("format", std::string(kFormats[0]));
  auto format = std::find(kFormats.begin(), kFormats.end(), name) - kFormats.begin();
  return TensorMap{.elementBytes = json["element_bytes"],
                   .base = exprFromJson(json["base"]),
                   .extents = listFromJson(json["extents"]),
                   .strideBytes = listFromJson(json["stride_bytes"]),
                   .box = json["box"],
                   .swizzleBytes = json["swizzle_bytes"],
                   .format = static_cast<TensorMap::Format>(format),
                   .padsWithNaN = json.contains("pads_with_nan"),
                   .lowerCorner = listFromJson(json.value("lower_corner", Json::array())),
                   .upperCorner = listFromJson(json.value("upper_corner", Json::array())),
                   .elementStrides = listFromJson(json.value("element_strides", Json::array()))};
}

} // namespace

std::string_view nameOfOperator(Kind kind) {
  return llvm::find_if(operators, [&](auto &entry) { return entry.first == kind; })->second;
}

std::optional<Kind> findOperator(std::string_view name) {
  const auto *known = llvm::find_if(operators, [&](auto &entry) { return entry.second == name; });
  return known == std::end(operators) ? std::nullopt : std::optional(known->first);
}

Json toJson(const HostExpr &expr, const std::vector<std::string> &names) {
  if (expr.asConstant())
    return expr.value();
  if (expr.operands().empty())
    return expr.str(names);
  Json list = listToJson(expr.operands(), names);
  list.insert(list.begin(), std::string(nameOfOperator(expr.kind())));
  return list;
}

Json toJson(const EntryPoint &entry, const std::vector<std::string> &names) {
  Json parameters = Json::array();
  for (const DeviceParameter &parameter : entry.parameters)
    parameters.push_back(parameterToJson(parameter, names));
  return {{"symbol", entry.symbol},
          {"label", entry.label},
          {"guard", toJson(entry.guard, names)},
          {"parameters", parameters},
          {"grid", listToJson(entry.grid, names)},
          {"block_threads", entry.blockThreads},
          {"cluster_blocks", entry.clusterBlocks},
          {"shared_bytes", entry.sharedBytes}};
}

HostExpr hostExprFromJson(const Json &json) { return exprFromJson(json); }

EntryPoint entryPointFromJson(const Json &json) {
  EntryPoint entry;
  entry.symbol = json["symbol"];
  entry.label = json["label"];
  entry.guard = exprFromJson(json["guard"]);
  for (const Json &parameter : json["parameters"])
    entry.parameters.push_back(parameterFromJson(parameter));
  llvm::copy(listFromJson(json["grid"]), entry.grid.begin());
  entry.blockThreads = json["block_threads"];
  entry.clusterBlocks = json["cluster_blocks"];
  entry.sharedBytes = json["shared_bytes"];
  return entry;
}

} // namespace tritonc
