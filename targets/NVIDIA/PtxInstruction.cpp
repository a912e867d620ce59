#include "NVIDIA/PtxInstruction.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace tritonc::nvidia {

PtxInstruction &PtxInstruction::results(ArrayRef<Value *> otherwise) {
  defaults.assign(otherwise);
  return *this;
}

PtxInstruction &PtxInstruction::address(Value *pointer) {
  operands.emplace_back([pointer](InlinePtx &ptx) { return "[" + ptx.input(pointer) + "]"; });
  return *this;
}

PtxInstruction &PtxInstruction::operand(ArrayRef<Value *> values) {
  operands.emplace_back([values = Values(values)](InlinePtx &ptx) {
    return values.size() > 1 ? ptx.inputs(values) : ptx.input(values.front());
  });
  return *this;
}

PtxInstruction &PtxInstruction::immediate(unsigned value) {
  operands.emplace_back([value](InlinePtx &) { return std::to_string(value); });
  return *this;
}

PtxInstruction::Values PtxInstruction::emit(Value *predicate, InlinePtx::Effects effects) {
  InlinePtx ptx(builder);
  std::vector<std::string> names;
  for (Value *result : defaults)
    names.push_back(predicate == builder.getTrue() ? ptx.output(result->getType())
                                                   : ptx.update(result));
  if (names.size() > 1)
    names = {fmt::format("{{{}}}", fmt::join(names, ", "))};
  for (const auto &name : operands)
    names.push_back(name(ptx));
  return ptx.emit(fmt::format("{}{} {};", ptx.guard(predicate), opcode, fmt::join(names, ", ")),
                  effects);
}

Value *PtxInstruction::emitPure() {
  return emit(builder.getTrue(), InlinePtx::Effects::None).front();
}

} // namespace tritonc::nvidia
