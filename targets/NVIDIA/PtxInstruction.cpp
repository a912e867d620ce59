#include "NVIDIA/PtxInstruction.h"

#include "llvm/IR/InlineAsm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace tritonc::nvidia {

static std::string constraintOf(Type *type) {
  if (type->isPointerTy())
    return "l";
  switch (type->getPrimitiveSizeInBits()) {
  case 1:
    return "b";
  case 16:
    return "h";
  case 32:
    return "r";
  default:
    return "l";
  }
}

void PtxInstruction::appendOperand(const std::string &operand) {
  text += (operands++ ? ", " : " ") + operand;
}

std::string PtxInstruction::numbered(unsigned first, unsigned count) const {
  std::string list = fmt::format("${}", fmt::join(to_vector(seq(first, first + count)), ", $"));
  return count > 1 ? "{" + list + "}" : list;
}

PtxInstruction &PtxInstruction::results(ArrayRef<Value *> otherwise) {
  appendOperand(numbered(0, otherwise.size()));
  defaults.assign(otherwise);
  return *this;
}

PtxInstruction &PtxInstruction::address(Value *pointer) {
  appendOperand("[" + numbered(defaults.size() + inputs.size(), 1) + "]");
  inputs.push_back(pointer);
  return *this;
}

PtxInstruction &PtxInstruction::operand(ArrayRef<Value *> values) {
  appendOperand(numbered(defaults.size() + inputs.size(), values.size()));
  append_range(inputs, values);
  return *this;
}

PtxInstruction &PtxInstruction::immediate(unsigned value) {
  appendOperand(std::to_string(value));
  return *this;
}

CallInst *PtxInstruction::call(Value *predicate, bool hasSideEffects) {
  bool isPredicated = predicate != builder.getTrue();
  if (isPredicated) {
    text = fmt::format("@${} {}", defaults.size() + inputs.size(), text);
    inputs.push_back(predicate);
  }
  std::vector<std::string> constraints;
  for (Value *result : defaults)
    constraints.push_back("=" + constraintOf(result->getType()));
  for (Value *input : inputs)
    constraints.push_back(constraintOf(input->getType()));
  for (unsigned number = 0; isPredicated && number < defaults.size(); ++number) {
    constraints.push_back(std::to_string(number));
    inputs.push_back(defaults[number]);
  }

  auto typesOf = [](const Values &values) {
    return map_to_vector(values, [](Value *value) { return value->getType(); });
  };
  Type *result = defaults.empty() ? builder.getVoidTy() : defaults[0]->getType();
  if (defaults.size() > 1)
    result = StructType::get(builder.getContext(), typesOf(defaults));
  auto *type = FunctionType::get(result, typesOf(inputs), /*isVarArg=*/false);
  CallInst *call = builder.CreateCall(
      InlineAsm::get(type, text + ";", join(constraints, ","), hasSideEffects), inputs);
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

PtxInstruction::Values PtxInstruction::emit(Value *predicate) {
  CallInst *all = call(predicate, /*hasSideEffects=*/true);
  if (defaults.size() == 1)
    return {all};
  Values values;
  for (unsigned number = 0; number < defaults.size(); ++number)
    values.push_back(builder.CreateExtractValue(all, number));
  return values;
}

Value *PtxInstruction::emitPure() {
  CallInst *result = call(builder.getTrue(), /*hasSideEffects=*/false);
  result->setDoesNotAccessMemory();
  return result;
}

} // namespace tritonc::nvidia
