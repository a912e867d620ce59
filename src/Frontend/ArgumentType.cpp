// The types of run-time parameters, to and from text.

#include "ProgramState.h"

#include <fmt/ranges.h>

namespace tritonc {

using namespace frontend;

std::string ArgumentType::str() const {
  if (!items.empty()) {
    std::vector<std::string> texts;
    for (auto [index, item] : llvm::enumerate(items))
      texts.push_back((fields.empty() ? "" : fields[index] + "=") +
                      std::visit([](const auto &binding) { return binding.str(); }, item));
    return fmt::format("({}{})", fmt::join(texts, ", "), items.size() == 1 ? "," : "");
  }
  if (!descriptorBlock.empty())
    return fmt::format("tensordesc{}<{}[{}]{}{}{}>", im2colRank ? "_im2col" : "",
                       type.getPointee().str(), fmt::join(descriptorBlock, ", "),
                       im2colRank ? fmt::format(", input_rank={}", im2colRank) : "",
                       padsWithNaN ? ", nan" : "",
                       descriptorLayout.empty() ? "" : ", " + descriptorLayout);
  if (equalsOne)
    return type.str() + ":1";
  return type.str() + (divisibility > 1 ? ":" + std::to_string(divisibility) : "");
}

/// After the block come `input_rank=N` for im2col, then `nan`, then a layout; the last two may
/// lack.
static ArgumentType parseDescriptorType(StringRef text, bool isIm2col) {
  bool isValid = text.consume_back(">");
  auto [element, rest] = text.split('[');
  auto [sides, options] = rest.split(']');
  std::optional<DType> dtype = DType::parse(element.trim());
  ArgumentType result;
  auto takeOption = [&](StringRef name) {
    StringRef left = options;
    bool isNext = left.consume_front(",") && (left = left.ltrim()).consume_front(name);
    options = isNext ? left : options;
    return isNext;
  };
  if (isIm2col && (!takeOption("input_rank=") || options.consumeInteger(10, result.im2colRank) ||
                   result.im2colRank < 3 || result.im2colRank > 5 || sides.count(',') != 1))
    fail("expected a descriptor type such as `tensordesc_im2col<fp16[128, 64], input_rank=4>`, "
         "with a block of pixels and channels, and a rank from 3 to 5");
  result.padsWithNaN = takeOption("nan");
  // Triton's own signatures name the class alone.
  if (takeOption("NVMMASharedLayout"))
    result.descriptorLayout = "triton.experimental.gluon.language.NVMMASharedLayout";
  if (!result.descriptorLayout.empty() || (options.contains(')') && takeOption("")))
    result.descriptorLayout += std::exchange(options, "").rtrim();
  isValid &= dtype && !dtype->isPointer() && rest.contains(']') && options.empty() &&
             (!result.padsWithNaN || dtype->isFloat());
  for (StringRef side : llvm::split(sides, ','))
    isValid &= !side.trim().getAsInteger(10, result.descriptorBlock.emplace_back());
  if (!isValid)
    fail("expected a descriptor type such as `tensordesc<fp16[64, 32]>`, or with floats that are "
         "padded with NaN, `tensordesc<fp16[64, 32], nan>`");
  checkShape(result.descriptorBlock);
  result.type = dtype->getPointer();
  return result;
}

std::optional<ArgumentType> frontend::parseArgumentType(StringRef text) {
  if (text.consume_front("tensordesc<"))
    return parseDescriptorType(text, /*isIm2col=*/false);
  if (text.consume_front("tensordesc_im2col<"))
    return parseDescriptorType(text, /*isIm2col=*/true);
  auto [name, hint] = text.split(':');
  std::optional<DType> dtype = DType::parse(name.trim());
  if (!dtype)
    return std::nullopt;
  ArgumentType result{*dtype};
  if (!text.contains(':'))
    return result;
  unsigned number = 0;
  if (hint.trim().getAsInteger(10, number) || !llvm::isPowerOf2_32(number))
    fail("the hint after `:` must be 1 or a power of two such as 16, but it is `{}`", hint.trim());
  if (dtype->isFloat() || (dtype->isPointer() && number == 1))
    fail("the hint `:{}` does not apply to {}", number, dtype->str());
  result.divisibility = number;
  result.equalsOne = number == 1;
  return result;
}

Value frontend::mapItems(const ArgumentType &type,
                         llvm::function_ref<Value(const Binding &)> convert) {
  Sequence tuple;
  llvm::transform(type.items, std::back_inserter(tuple.items), convert);
  Class named{.name = "tuple", .isNamedTuple = true};
  for (const std::string &field : type.fields)
    named.fields.push_back({field});
  if (!type.fields.empty())
    tuple.type = Value::of(std::move(named));
  return Value::of(std::move(tuple));
}

} // namespace tritonc
