#include "NVIDIA/Ptx/InlinePtx.h"

#include "llvm/IR/InlineAsm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace tritonc::nvidia {

static const char *registerClass(Type *type) {
  if (type->isFloatTy())
    return "f";
  if (type->isDoubleTy())
    return "d";
  switch (type->isPointerTy() ? 64 : type->getPrimitiveSizeInBits().getFixedValue()) {
  case 1:
    return "b";
  case 16:
    return "h";
  case 32:
    return "r";
  case 128:
    return "q";
  default:
    return "l";
  }
}

template <typename Range, typename Name>
static std::string braced(Range &&range, Name name) {
  return fmt::format("{{{}}}", fmt::join(map_to_vector(range, name), ", "));
}

std::string InlinePtx::output(Type *type) {
  assert(arguments.empty() && "outputs are numbered first");
  results.push_back(type);
  return fmt::format("${}", results.size() - 1);
}

std::string InlinePtx::update(Value *value) {
  tied.emplace_back(results.size(), value);
  return output(value->getType());
}

std::string InlinePtx::input(Value *value) {
  constexpr unsigned kSharedAddressSpace = 3;
  if (value->getType() == builder.getPtrTy(kSharedAddressSpace))
    value = builder.CreatePtrToInt(value, builder.getInt32Ty());
  arguments.push_back(value);
  return fmt::format("${}", results.size() + arguments.size() - 1);
}

std::string InlinePtx::outputs(Type *type, unsigned count) {
  return braced(seq(count), [&](unsigned) { return output(type); });
}

std::string InlinePtx::updates(ArrayRef<Value *> values) {
  return braced(values, [&](Value *value) { return update(value); });
}

std::string InlinePtx::inputs(ArrayRef<Value *> values) {
  return braced(values, [&](Value *value) { return input(value); });
}

std::string InlinePtx::guard(Value *condition) {
  return !condition || condition == builder.getTrue() ? "" : "@" + input(condition) + " ";
}

SmallVector<Value *> InlinePtx::emit(StringRef text, Effects effects) {
  SmallVector<std::string> constraints;
  for (Type *type : results)
    constraints.push_back(std::string("=") + registerClass(type));
  for (Value *argument : arguments)
    constraints.emplace_back(registerClass(argument->getType()));
  for (auto [number, value] : tied) {
    constraints.push_back(std::to_string(number));
    arguments.push_back(value);
  }
  if (effects == Effects::Memory)
    constraints.emplace_back("~{memory}");

  Type *result = results.empty() ? builder.getVoidTy() : results.front();
  if (results.size() > 1)
    result = StructType::get(builder.getContext(), results);
  auto *type = FunctionType::get(
      result, map_to_vector(arguments, [](Value *value) { return value->getType(); }), false);
  CallInst *call = builder.CreateCall(
      InlineAsm::get(type, text, join(constraints, ","), effects != Effects::None), arguments);
  call->setDoesNotThrow();
  if (effects == Effects::None || effects == Effects::Access)
    call->addFnAttr(Attribute::WillReturn);
  else
    call->setConvergent();
  if (effects == Effects::None)
    call->setDoesNotAccessMemory();
  if (effects == Effects::Ordered)
    call->setOnlyAccessesInaccessibleMemory();
  return map_to_vector(seq<unsigned>(results.size()), [&](unsigned number) -> Value * {
    return results.size() == 1 ? call : builder.CreateExtractValue(call, number);
  });
}

} // namespace tritonc::nvidia
