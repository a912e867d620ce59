#include "Translator.h"

#include "Diagnostics/MLIRDiagnostics.h"

using namespace mlir;

namespace tritonc::interpreter {

static numerics::FloatFormat formatOf(Type type) {
  using enum numerics::FloatFormat;
  return TypeSwitch<Type, numerics::FloatFormat>(type)
      .Case([](Float32Type) { return F32; })
      .Case([](Float16Type) { return F16; })
      .Case([](BFloat16Type) { return BF16; })
      .Case([](Float8E4M3FNType) { return E4M3FN; })
      .Case([](Float8E5M2Type) { return E5M2; })
      .Case([](Float8E4M3FNUZType) { return E4M3FNUZ; })
      .Case([](Float8E5M2FNUZType) { return E5M2FNUZ; })
      .Default(F64);
}

ElementType::ElementType(Type type)
    : bits(tile::elementBits(type)), isFloat(isa<FloatType>(getElementTypeOrSelf(type))),
      format(formatOf(getElementTypeOrSelf(type))) {}

ElementType pointeeOf(Type pointers) {
  return ElementType(cast<tile::PointerType>(getElementTypeOrSelf(pointers)).getPointee());
}

AxisView::AxisView(Type type, unsigned axis) {
  ArrayRef<int64_t> shape = tile::shapeOf(type);
  outer = ShapedType::getNumElements(shape.take_front(axis));
  length = shape[axis];
  inner = ShapedType::getNumElements(shape.drop_front(axis + 1));
}

SmallVector<int64_t> coordinatesOf(Type type, size_t index) {
  SmallVector<int64_t> coordinates(tile::shapeOf(type));
  for (int64_t &coordinate : llvm::reverse(coordinates)) {
    size_t side = coordinate;
    coordinate = static_cast<int64_t>(index % side);
    index /= side;
  }
  return coordinates;
}

static void report(Program &program, Severity severity, Operation *op, const Twine &message,
                   Type type, size_t index) {
  std::string text = fmt::format("{}, in program ({})", message.str(), fmt::join(program.id, ", "));
  if (type && isa<RankedTensorType>(type))
    text += fmt::format(" at index [{}]", fmt::join(coordinatesOf(type, index), ", "));
  Device &device = program.device;
  device.diagnostics.report(diagnoseAt(op->getLoc(), severity, text, device.sources));
}

Outcome Program::fault(Operation *op, const Twine &message, Type type, size_t index) {
  report(*this, Severity::Error, op, message, type, index);
  return Outcome::Fault;
}

void Program::warn(Operation *op, const Twine &message, Type type, size_t index) {
  if (device.warned.insert(op).second)
    report(*this, Severity::Warning, op, message, type, index);
}

Outcome execute(const Steps &steps, Program &program) {
  while (program.position < steps.size())
    if (Outcome outcome = steps[program.position++](program); outcome != Outcome::Continue)
      return outcome;
  return Outcome::Continue;
}

Slot Translator::allocate(size_t size) {
  used += size;
  return {used - size, size};
}

void Translator::define(Value value) {
  size_t size = tile::elementCount(value.getType());
  std::vector<size_t> &offsets = reusable[size];
  if (offsets.empty()) {
    slots[value] = allocate(size);
    return;
  }
  slots[value] = {offsets.back(), size};
  offsets.pop_back();
}

Slots Translator::defineArguments(Block &block) {
  for (Value argument : block.getArguments())
    slots[argument] = allocate(tile::elementCount(argument.getType()));
  return slotsOf(block.getArguments());
}

Slots Translator::slotsOf(ValueRange values) const {
  Slots result;
  for (Value value : values)
    result.push_back(slot(value));
  return result;
}

size_t Translator::reserveStep() {
  steps.emplace_back();
  return steps.size() - 1;
}

void Translator::emitCopies(ArrayRef<Slot> from, ArrayRef<Slot> to) {
  SmallVector<std::pair<Slot, Slot>> saves;
  SmallVector<std::pair<Slot, Slot>> copies;
  for (auto [source, destination] : llvm::zip_equal(from, to)) {
    auto isSource = [&](Slot other) { return other.offset == source.offset; };
    if (isSource(destination))
      continue;
    Slot safe = source;
    if (llvm::any_of(to, isSource)) {
      safe = allocate(source.size);
      saves.emplace_back(source, safe);
    }
    copies.emplace_back(safe, destination);
  }
  saves.append(copies);
  emit([moves = std::move(saves)](Program &program) {
    for (auto [source, destination] : moves)
      llvm::copy(program[source], program[destination].begin());
  });
}

void Translator::error(Operation *op, const Twine &message) {
  device.diagnostics.report(diagnoseAt(op->getLoc(), Severity::Error, message, device.sources));
  failed = true;
}

void Translator::translate(Operation *op) {
  for (auto family : {translateElementwise, translateShape, translateMemory, translateControlFlow,
                      translateCombining, translateDebugging, translateInlineAsm})
    if (family(*this, op))
      return;
  error(op, "the interpreter cannot run `" + op->getName().getStringRef() + "`");
}

/// The op of the result's own block after which it is dead.
static Operation *lastUse(OpResult result) {
  Operation *last = result.getOwner();
  for (Operation *user : result.getUsers()) {
    Operation *ancestor = last->getBlock()->findAncestorOpInBlock(*user);
    if (last->isBeforeInBlock(ancestor))
      last = ancestor;
  }
  return last;
}

void Translator::translate(Block &block, ArrayRef<Slot> destinations) {
  DenseMap<Operation *, Slots> deaths;
  for (Operation &op : block) {
    for (OpResult result : op.getResults()) {
      define(result);
      deaths[lastUse(result)].push_back(slot(result));
    }
    if (&op == &block.back())
      emitCopies(slotsOf(op.getOperands()), destinations);
    else
      translate(&op);
    for (Slot dead : deaths.lookup(&op))
      reusable[dead.size].push_back(dead.offset);
  }
}

Steps Translator::translateApart(Block &block, ArrayRef<Slot> destinations) {
  Steps outer = std::exchange(steps, {});
  translate(block, destinations);
  return std::exchange(steps, std::move(outer));
}

} // namespace tritonc::interpreter
