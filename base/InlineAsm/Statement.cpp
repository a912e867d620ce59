#include "InlineAsm/Statement.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::APFloat;
using llvm::StringRef;

namespace tritonc::ptx {

std::optional<Type> Type::parse(StringRef name) {
  if (name == "pred")
    return Type{.kind = Kind::Predicate, .bits = 1};
  unsigned lanes = name.consume_back("x2") ? 2 : 1;
  const auto *format = llvm::StringSwitch<const llvm::fltSemantics *>(name)
                           .Case("f64", &APFloat::IEEEdouble())
                           .Case("f32", &APFloat::IEEEsingle())
                           .Case("f16", &APFloat::IEEEhalf())
                           .Case("bf16", &APFloat::BFloat())
                           .Case("e4m3", &APFloat::Float8E4M3FN())
                           .Case("e5m2", &APFloat::Float8E5M2())
                           .Case("e2m1", &APFloat::Float4E2M1FN())
                           .Default(nullptr);
  Type type{.lanes = lanes, .format = format};
  if (format) {
    type.kind = Kind::Float;
    type.bits = APFloat::getSizeInBits(*format);
  } else {
    if (name.consume_front("s"))
      type.kind = Kind::Signed;
    else if (name.consume_front("u"))
      type.kind = Kind::Unsigned;
    else if (!name.consume_front("b"))
      return std::nullopt;
    if (name.getAsInteger(10, type.bits) || !llvm::is_contained({8U, 16U, 32U, 64U}, type.bits))
      return std::nullopt;
  }
  return type.bytes() <= 8 ? std::optional(type) : std::nullopt;
}

bool Statement::take(StringRef modifier) { return !takeOneOf(modifier).empty(); }

bool Statement::takeAll(llvm::ArrayRef<StringRef> required) {
  return llvm::all_of(required, [&](StringRef modifier) { return take(modifier); });
}

StringRef Statement::takeOneOf(llvm::ArrayRef<StringRef> choices) {
  for (auto *modifier = modifiers.begin(); modifier != modifiers.end(); ++modifier) {
    if (const auto *choice = llvm::find(choices, *modifier); choice != choices.end()) {
      modifiers.erase(modifier);
      return *choice;
    }
  }
  return {};
}

bool Statement::takePrefixed(StringRef prefix) {
  size_t before = modifiers.size();
  llvm::erase_if(modifiers, [&](StringRef modifier) { return modifier.starts_with(prefix); });
  return modifiers.size() != before;
}

std::optional<Type> Statement::takeType() {
  for (auto *modifier = modifiers.begin(); modifier != modifiers.end(); ++modifier) {
    if (std::optional<Type> type = Type::parse(*modifier)) {
      modifiers.erase(modifier);
      return type;
    }
  }
  return std::nullopt;
}

bool Statement::hasOperands(StringRef shape) const {
  auto matches = [](const Operand &operand, char letter) {
    switch (operand.kind) {
    case Operand::Kind::Value:
      return letter == 'r' || letter == 'v';
    case Operand::Kind::Vector:
      return letter == 'v';
    case Operand::Kind::Address:
      return letter == 'a';
    case Operand::Kind::Name:
      return letter == 'n';
    }
    return false;
  };
  return std::ranges::equal(operands, shape, matches);
}

} // namespace tritonc::ptx
