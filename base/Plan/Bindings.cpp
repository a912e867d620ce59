#include "Plan/Bindings.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

namespace tritonc {

bool Constant::isTrue() const {
  return std::visit(llvm::makeVisitor([](None) { return false; }, [](DType) { return true; },
                                      [](const Expression &) { return true; },
                                      [](const std::string &text) { return !text.empty(); },
                                      [](const Tuple &items) { return !items.empty(); },
                                      [](auto number) { return number != 0; }),
                    value);
}

bool ArgumentType::needsArgument() const { return !flattenTuples({"", *this}).empty(); }

std::vector<RuntimeParameter> flattenTuples(const RuntimeParameter &parameter) {
  const ArgumentType &type = parameter.type;
  if (type.items.empty())
    return {parameter};
  std::vector<RuntimeParameter> leaves;
  for (auto [index, item] : llvm::enumerate(type.items)) {
    std::string suffix = type.fields.empty() ? std::to_string(index) : type.fields[index];
    if (const auto *inner = std::get_if<ArgumentType>(&item))
      llvm::append_range(leaves, flattenTuples({parameter.name + "_" + suffix, *inner}));
  }
  return leaves;
}

std::vector<RuntimeParameter> expandParameter(const RuntimeParameter &parameter) {
  std::vector<RuntimeParameter> expanded;
  for (const auto &[name, type] : flattenTuples(parameter)) {
    if (type.isScalar()) {
      expanded.push_back({name, type});
      continue;
    }
    // Triton requires a descriptor's rows to be contiguous, and aligned to 16 bytes.
    constexpr unsigned alignment = 16;
    size_t rank = type.descriptorRank();
    expanded.push_back({name + "_base", {type.type, alignment}});
    for (size_t axis = 0; axis < rank; ++axis)
      expanded.push_back({fmt::format("{}_shape{}", name, axis), {DType::Int32}});
    for (size_t axis = 0; axis < rank; ++axis) {
      bool isLast = axis + 1 == rank;
      unsigned divisibility = isLast ? 1 : alignment / type.type.getPointee().getByteWidth();
      expanded.push_back(
          {fmt::format("{}_stride{}", name, axis), {DType::Int64, divisibility, isLast}});
    }
    for (auto [part, ends] : {std::pair("lower", 1U), {"upper", 1U}, {"step", 0U}})
      for (unsigned axis = ends; axis + ends < type.im2colRank; ++axis)
        expanded.push_back({fmt::format("{}_{}{}", name, part, axis), {DType::Int32}});
  }
  return expanded;
}

} // namespace tritonc
