// Inline assembly runs on `pack` neighbouring elements at a time. Elements narrower than 32 bits
// share a register, lowest first: with `pack = 4`, an i8 operand takes one register and f16 two.

#include "InlineAsm/ScalarAsm.h"
#include "Translator.h"

using namespace mlir;

namespace tritonc::interpreter {
namespace {

/// Where one element of a pack lies among the registers.
struct Field {
  Slot tile;
  ElementType type;
  unsigned element;
  unsigned registerIndex;
  unsigned shift;
};

std::vector<Field> fieldsOf(const Translator &translator, ValueRange values, unsigned pack) {
  std::vector<Field> fields;
  unsigned registers = 0;
  for (Value value : values) {
    ElementType type(value.getType());
    unsigned perRegister = std::clamp(32 / type.bits, 1u, pack);
    for (unsigned i = 0; i < pack; ++i)
      fields.push_back({translator.slot(value), type, i, registers + i / perRegister,
                        i % perRegister * type.bits});
    registers = fields.back().registerIndex + 1;
  }
  return fields;
}

size_t registerCount(ArrayRef<Field> fields) {
  return fields.empty() ? 0 : fields.back().registerIndex + 1;
}

void runPack(Program &program, const ptx::ScalarAsm &code, ArrayRef<Field> inputs,
             ArrayRef<Field> outputs, size_t first) {
  SmallVector<uint64_t> arguments(registerCount(inputs));
  SmallVector<uint64_t> results(registerCount(outputs));
  for (const Field &field : inputs)
    if (first + field.element < field.tile.size)
      arguments[field.registerIndex] |= program[field.tile][first + field.element] << field.shift;
  code.run(arguments, results);
  for (const Field &field : outputs)
    if (first + field.element < field.tile.size)
      program[field.tile][first + field.element] =
          field.type.truncate(results[field.registerIndex] >> field.shift);
}

} // namespace

bool translateInlineAsm(Translator &translator, Operation *op) {
  auto assembly = dyn_cast<tile::InlineAsmOp>(op);
  if (!assembly)
    return false;
  auto code = ptx::ScalarAsm::parse(assembly.getText(), assembly.getConstraints());
  if (!code) {
    translator.error(op, "the interpreter cannot run this assembly: " + toString(code.takeError()));
    return true;
  }

  unsigned pack = std::max(assembly.getPack(), 1u);
  std::vector<Field> inputs = fieldsOf(translator, assembly.getInputs(), pack);
  std::vector<Field> outputs = fieldsOf(translator, assembly.getOutputs(), pack);
  if (registerCount(inputs) != code->inputBits().size() ||
      registerCount(outputs) != code->outputBits().size()) {
    translator.error(op, fmt::format("the constraints must name {} output and {} input registers",
                                     registerCount(outputs), registerCount(inputs)));
    return true;
  }
  size_t count = outputs.empty() ? 0 : outputs[0].tile.size;
  translator.emit([=, code = std::move(*code)](Program &program) {
    for (size_t first = 0; first < count; first += pack)
      runPack(program, code, inputs, outputs, first);
  });
  return true;
}

} // namespace tritonc::interpreter
