// Prints, assertions, and the checking of hints.

#include "Translator.h"

using namespace mlir;

namespace tritonc::interpreter {

static std::string formatElement(Type type, uint64_t bits, bool isSigned, bool hex) {
  ElementType element(type);
  if (isa<tile::PointerType>(getElementTypeOrSelf(type)))
    return fmt::format("{:#x}", bits);
  if (hex)
    return fmt::format("0x{:0{}x}", bits, (element.bits + 3) / 4);
  if (element.isFloat)
    return fmt::format("{:f}", element.decode(bits));
  return isSigned && element.bits > 1 ? std::to_string(element.toSigned(bits))
                                      : std::to_string(bits);
}

/// Each coordinate is as wide as its axis's size, so that lines sort.
static std::string formatIndex(Type type, size_t index) {
  SmallVector<std::string> parts;
  for (auto [coordinate, side] : llvm::zip_equal(coordinatesOf(type, index), tile::shapeOf(type)))
    parts.push_back(fmt::format("{:{}}", coordinate, std::to_string(side - 1).size()));
  return llvm::join(parts, ", ");
}

static void print(tile::PrintOp op, ArrayRef<Slot> values, Program &program) {
  llvm::raw_ostream *output = program.device.launch.output;
  llvm::raw_ostream &stream = output ? *output : llvm::outs();
  std::string id = fmt::format("pid ({})", fmt::join(program.id, ", "));
  StringRef prefix = op.getPrefix();
  prefix.consume_front(" ");
  if (values.empty())
    stream << id << " " << prefix << "\n";
  for (auto [number, slot] : llvm::enumerate(values)) {
    Type type = op.getValues()[number].getType();
    std::string operand = values.size() > 1 ? fmt::format("(operand {}) ", number) : "";
    for (auto [index, bits] : llvm::enumerate(program[slot]))
      stream << id << " idx (" << formatIndex(type, index) << (prefix == ": " ? ")" : ") ")
             << prefix << operand
             << formatElement(type, bits, op.getIsSigned()[number], op.getHex()) << "\n";
  }
}

static void translateAssert(Translator &translator, tile::AssertOp op) {
  translator.emitStep([condition = translator.slot(op.getCondition()), op = op.getOperation(),
                       message = op.getMessage()](Program &program) {
    size_t index = llvm::find(program[condition], 0) - program[condition].begin();
    if (index == condition.size)
      return Outcome::Continue;
    return program.fault(op, Twine("assertion failed") + (message.empty() ? "" : ": ") + message,
                         op->getOperand(0).getType(), index);
  });
}

/// Whether element `index` is as promised. `tl.multiple_of` speaks only of the elements that start
/// a run of consecutive values.
static bool keepsPromise(tile::HintOp op, std::span<const uint64_t> values, size_t index) {
  Type type = op.getType();
  ArrayRef<int64_t> shape = tile::shapeOf(type);
  ArrayRef<int64_t> promised = op.getValues();
  ElementType element(type);
  bool isPointer = isa<tile::PointerType>(getElementTypeOrSelf(type));
  uint64_t unit = isPointer ? pointeeOf(type).bytes() : 1;
  tile::HintKind kind = op.getKind();

  size_t stride = 1;
  for (size_t axis = std::min(shape.size(), promised.size()); axis-- > 0; stride *= shape[axis]) {
    int64_t position = static_cast<int64_t>(index / stride) % shape[axis];
    if (position == 0)
      continue;
    uint64_t step = element.truncate(values[index] - values[index - stride]);
    if (kind == tile::HintKind::Divisibility) {
      if (step == unit)
        return true;
    } else if (promised[axis] > 0 && position % promised[axis] != 0 &&
               step != (kind == tile::HintKind::Contiguity ? unit : 0)) {
      return false;
    }
  }
  return kind != tile::HintKind::Divisibility || llvm::all_of(promised, [&](int64_t divisor) {
           return divisor <= 0 || element.toSigned(values[index]) % divisor == 0;
         });
}

static void translateHint(Translator &translator, tile::HintOp op) {
  Slot result = translator.slot(op);
  translator.emitCopies(translator.slot(op.getSource()), result);
  if (ElementType(op.getType()).isFloat)
    return;
  constexpr std::array names = {"tl.multiple_of", "tl.max_contiguous", "tl.max_constancy"};
  translator.emit([=, name = names[static_cast<size_t>(op.getKind())]](Program &program) {
    for (size_t i = 0; i < result.size; ++i)
      if (!keepsPromise(op, program[result], i))
        return program.warn(op, fmt::format("the promise of `{}` does not hold", name),
                            op->getResult(0).getType(), i);
  });
}

bool translateDebugging(Translator &translator, Operation *op) {
  if (auto printOp = dyn_cast<tile::PrintOp>(op))
    translator.emit([printOp, values = translator.slotsOf(op->getOperands())](Program &program) {
      print(printOp, values, program);
    });
  else if (auto assertion = dyn_cast<tile::AssertOp>(op))
    translateAssert(translator, assertion);
  else if (auto hint = dyn_cast<tile::HintOp>(op))
    translateHint(translator, hint);
  else
    return false;
  return true;
}

} // namespace tritonc::interpreter
