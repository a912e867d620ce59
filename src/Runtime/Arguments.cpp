#include "Runtime/Arguments.h"

#include "tritonc/Launcher/Arithmetic.h"

#include <fmt/format.h>

namespace tritonc {
namespace {

int64_t encodeFloat(DType type, double value) {
  static constexpr std::pair<DType::Scalar, int64_t (*)(float)> encoders[] = {
      {DType::Fp32, trc_fp32},         {DType::Fp16, trc_fp16},
      {DType::Bf16, trc_bf16},         {DType::Fp8E4Nv, trc_fp8e4nv},
      {DType::Fp8E5, trc_fp8e5},       {DType::Fp8E4B8, trc_fp8e4b8},
      {DType::Fp8E5B16, trc_fp8e5b16}, {DType::Fp8E4B15, trc_fp8e4b15}};
  for (auto [scalar, encode] : encoders)
    if (type == scalar)
      return encode(static_cast<float>(value));
  return trc_fp64(value);
}

/// An integer beyond 63 bits is an expression, which is its digits.
std::optional<llvm::APSInt> asInteger(const Constant &value) {
  if (const bool *flag = value.getIf<bool>())
    return llvm::APSInt::get(*flag);
  if (const auto *integer = value.getIf<int64_t>())
    return llvm::APSInt::get(*integer);
  uint64_t large = 0;
  if (const auto *expression = value.getIf<Constant::Expression>())
    if (!llvm::StringRef(expression->text).getAsInteger(0, large))
      return llvm::APSInt::getUnsigned(large);
  return std::nullopt;
}

std::optional<double> asReal(const Constant &value) {
  if (const auto *real = value.getIf<double>())
    return *real;
  if (std::optional<llvm::APSInt> integer = asInteger(value))
    return integer->isSigned() ? static_cast<double>(integer->getSExtValue())
                               : static_cast<double>(integer->getZExtValue());
  return std::nullopt;
}

llvm::Expected<int64_t> findListed(const StubParameter &parameter, const Constant &value) {
  std::vector<std::string> spellings;
  for (auto [index, built] : llvm::enumerate(parameter.listed)) {
    if (built == value || (asReal(built) && asReal(built) == asReal(value)))
      return index;
    spellings.push_back(built.str());
  }
  return llvm::createStringError(fmt::format("`{}` is one of {}, not {}", parameter.name,
                                             llvm::join(spellings, ", "), value.str()));
}

} // namespace

llvm::Expected<int64_t> encodeArgument(const StubParameter &parameter, const Constant &value) {
  if (!parameter.listed.empty())
    return findListed(parameter, value);
  DType type = parameter.type.type;
  if (std::optional<double> real = asReal(value); real && type.isFloat())
    return encodeFloat(type, *real);
  if (std::optional<llvm::APSInt> integer = asInteger(value); integer && type.isInteger()) {
    unsigned bits = type.getBitWidth();
    if (llvm::APSInt::compareValues(*integer, llvm::APSInt::getMinValue(bits, !type.isSigned())) >=
            0 &&
        llvm::APSInt::compareValues(*integer, llvm::APSInt::getMaxValue(bits, !type.isSigned())) <=
            0)
      return static_cast<int64_t>(integer->getZExtValue());
  }
  return llvm::createStringError(fmt::format("`{}` is of type {}, which cannot hold {}",
                                             parameter.name, type.str(), value.str()));
}

llvm::Error checkPromises(const StubParameter &parameter, int64_t value) {
  const ArgumentType &type = parameter.type;
  if (type.equalsOne && value != 1)
    return llvm::createStringError(
        fmt::format("`{}` is {}, but the signature promises 1", parameter.name, value));
  if (!type.type.isFloat() && value % type.divisibility != 0)
    return llvm::createStringError(
        fmt::format("`{}` is {}, but the signature promises a multiple of {}", parameter.name,
                    value, type.divisibility));
  return llvm::Error::success();
}

} // namespace tritonc
