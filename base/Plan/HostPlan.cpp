#include "Plan/HostPlan.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <set>

namespace tritonc {

HostExpr HostSlot::test(const HostExpr &value) const {
  HostExpr isListed = values.empty();
  for (int64_t listed : values)
    isListed = HostExpr::make(HostExpr::Kind::Or, {isListed, equal(value, listed)});
  return both(both(isListed, tritonc::multipleOf(value, multipleOf)),
              both(low == INT64_MIN ? 1 : lessEqual(low, value),
                   high == INT64_MAX ? 1 : lessEqual(value, high)));
}

int64_t HostSlot::getLeast() const { return llvm::divideCeilSigned(low, multipleOf) * multipleOf; }

std::string HostSlot::describeLimits() const {
  if (values.size() > 1)
    return fmt::format("{} or {}", fmt::join(llvm::ArrayRef(values).drop_back(), ", "),
                       values.back());
  if (low == high)
    return std::to_string(low);
  std::string text =
      high == INT64_MAX ? fmt::format("at least {}", low) : fmt::format("from {} to {}", low, high);
  return multipleOf == 1 ? text : fmt::format("a multiple of {}, {}", multipleOf, text);
}

StubParameter asStubParameter(const HostParameter &parameter) {
  return {.name = parameter.name,
          .slot = parameter.slot,
          .type = {parameter.types.empty() ? DType() : parameter.types.front()},
          .listed = parameter.listed};
}

HostExpr HostResult::getBytes() const {
  HostExpr bytes = kind == Kind::Tensor ? type.getByteWidth() : 0;
  for (const HostExpr &size : shape)
    bytes = bytes * size;
  return bytes;
}

int64_t LibraryCall::evaluate(const HostValues &values) const {
  auto x = std::bit_cast<double>(operands.front().evaluate(values));
  auto y = std::bit_cast<double>(operands.back().evaluate(values));
  return std::bit_cast<int64_t>(function == "pow"    ? std::pow(x, y)
                                : function == "sqrt" ? std::sqrt(x)
                                : function == "exp"  ? std::exp(x)
                                : function == "log"  ? std::log(x)
                                                     : std::log2(x));
}

static std::vector<std::string> getNames(llvm::ArrayRef<HostSlot> slots) {
  auto names = llvm::map_range(slots, std::mem_fn(&HostSlot::name));
  return {names.begin(), names.end()};
}

std::vector<std::string> HostSignature::getSlotNames() const { return getNames(slots); }

std::string HostSignature::describeSlot(unsigned slot) const {
  for (const HostParameter &tensor : parameters)
    for (auto [axis, size] : llvm::enumerate(tensor.shape))
      if (size == HostExpr::argument(slot))
        return fmt::format("`{}`, dimension {} of `{}`,", slots[slot].name, axis, tensor.name);
  return "`" + slots[slot].name + "`";
}

std::string Refusal::describe() const {
  if (!range.file)
    return message;
  return fmt::format("{}:{}: {}", llvm::sys::path::filename(range.file->getPath()).str(),
                     range.file->getLineColumn(range.begin).line, message);
}

std::vector<std::string> HostProgram::getSlotNames() const { return getNames(slots); }

void HostProgram::callLibrary(HostValues &values) const {
  values.arguments.resize(slots.size());
  for (const LibraryCall &call : libraryCalls)
    values.arguments[call.slot] = call.evaluate(values);
}

bool HostProgram::dependsOn(const HostExpr &expr, unsigned slot) const {
  auto reads = [&](const HostExpr &operand) { return dependsOn(operand, slot); };
  if (expr.kind() != HostExpr::Kind::Argument)
    return llvm::any_of(expr.operands(), reads);
  return expr.value() == slot || llvm::any_of(libraryCalls, [&](const LibraryCall &call) {
           return call.slot == expr.value() && llvm::any_of(call.operands, reads);
         });
}

bool HostProgram::plansByMultiprocessors() const {
  auto reads = [&](const HostExpr &expr) { return dependsOn(expr, multiprocessorsSlot); };
  return llvm::any_of(cases, [&](const HostCase &each) {
    return llvm::any_of(each.conditions, reads) ||
           llvm::any_of(each.regions, [&](const auto &region) { return reads(region.bytes); });
  });
}

std::vector<unsigned> HostPlan::listKernels(size_t target) const {
  std::set<unsigned> kernels;
  for (const HostCase &each : programs[target].cases)
    for (const HostStep &step : each.steps)
      kernels.insert(step.kernel);
  return {kernels.begin(), kernels.end()};
}

bool HostPlan::callsLibrary() const {
  return llvm::any_of(programs, [](const HostProgram &each) { return !each.libraryCalls.empty(); });
}

bool isLaunchedByHost(size_t function, llvm::ArrayRef<HostPlan> hostFunctions) {
  for (const HostPlan &host : hostFunctions)
    for (size_t target = 0; target < host.programs.size(); ++target)
      if (llvm::is_contained(host.listKernels(target), function))
        return true;
  return false;
}

} // namespace tritonc
