// Dots, histograms, and the ops that run a scalar region: reductions, scans and maps.

#include "Numerics/MatrixProduct.h"
#include "Translator.h"

using namespace mlir;

namespace tritonc::interpreter {
namespace {

/// Sums in double and rounds once, so that the result is at least as exact as any back end's. Sums
/// of i8 products are exact in a double too.
void translateDot(Translator &translator, tile::DotOp op) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  size_t rows = shape[shape.size() - 2];
  size_t columns = shape.back();
  size_t depth = op.getLhs().getType().getShape().back();
  auto reader = [&](Value value) {
    return [slot = translator.slot(value), type = ElementType(value.getType())](Program &program) {
      std::vector<double> numbers(slot.size);
      for (auto [number, bits] : llvm::zip_equal(numbers, program[slot]))
        number = type.isFloat ? type.decode(bits) : static_cast<double>(type.toSigned(bits));
      return numbers;
    };
  };

  translator.emit([=, readLhs = reader(op.getLhs()), readRhs = reader(op.getRhs()),
                   readSums = reader(op.getAccumulator()), result = translator.slot(op),
                   type = ElementType(op.getType())](Program &program) {
    std::vector<double> lhs = readLhs(program);
    std::vector<double> rhs = readRhs(program);
    std::vector<double> sums = readSums(program);
    for (size_t batch = 0; batch < result.size / (rows * columns); ++batch)
      numerics::addProduct(&sums[batch * rows * columns], &lhs[batch * rows * depth],
                           &rhs[batch * depth * columns], {rows, depth, columns});
    for (auto [bits, sum] : llvm::zip_equal(program[result], sums))
      bits = type.isFloat ? type.encode(sum) : type.truncate(static_cast<int64_t>(sum));
  });
}

void translateHistogram(Translator &translator, tile::HistogramOp op) {
  translator.emit([source = translator.slot(op.getSource()), mask = translator.slot(op.getMask()),
                   bins = translator.slot(op)](Program &program) {
    llvm::fill(program[bins], 0);
    for (auto [i, value] : llvm::enumerate(program[source]))
      if (value < bins.size && (!mask || program[mask][i]))
        ++program[bins][value];
  });
}

/// Element `index` of each of several tiles.
struct Elements {
  ArrayRef<Slot> tiles;
  size_t index;
};

void copy(Program &program, Elements from, Elements to) {
  for (auto [source, destination] : llvm::zip_equal(from.tiles, to.tiles))
    program[destination][to.index] = program[source][from.index];
}

/// The scalar region of an op, as a function.
class Region {
public:
  Region(Translator &translator, Operation *op) : op(op) {
    Block &body = op->getRegion(0).front();
    arguments = translator.defineArguments(body);
    for (unsigned i = 0; i < op->getNumResults(); ++i)
      results.push_back(translator.allocate(1));
    steps = translator.translateApart(body, results);
  }

  /// Returns false after a fault.
  bool call(Program &program, std::initializer_list<Elements> sides, Elements destination) const {
    const Slot *argument = arguments.data();
    for (Elements side : sides)
      for (Slot tile : side.tiles)
        program.scalar(*argument++) = program[tile][side.index];

    size_t resume = std::exchange(program.position, 0);
    Outcome outcome = Outcome::Yield;
    while (outcome == Outcome::Yield)
      outcome = execute(steps, program);
    if (outcome == Outcome::Blocked)
      program.fault(op, "a loop in this function never ends");
    program.position = resume;
    copy(program, {results, 0}, destination);
    return outcome == Outcome::Continue;
  }

private:
  Operation *op;
  Slots arguments;
  Slots results;
  Steps steps;
};

/// Combines neighbours in a tree, which keeps the rounding error of a long sum small.
void translateReduce(Translator &translator, tile::ReduceOp op) {
  AxisView view(op.getInputs()[0].getType(), op.getAxis());
  Slots partial;
  for (unsigned i = 0; i < op->getNumOperands(); ++i)
    partial.push_back(translator.allocate(view.length));
  translator.emitStep([=, combiner = Region(translator, op),
                       inputs = translator.slotsOf(op.getInputs()),
                       outputs = translator.slotsOf(op.getOutputs())](Program &program) {
    for (size_t line = 0; line < view.lineCount(); ++line) {
      for (size_t i = 0; i < view.length; ++i)
        copy(program, {inputs, view.at(line, i)}, {partial, i});
      for (size_t count = view.length / 2; count > 0; count /= 2)
        for (size_t i = 0; i < count; ++i)
          if (!combiner.call(program, {{partial, 2 * i}, {partial, 2 * i + 1}}, {partial, i}))
            return Outcome::Fault;
      copy(program, {partial, 0}, {outputs, line});
    }
    return Outcome::Continue;
  });
}

/// Doubles the combined span at each level, for the same reason.
void translateScan(Translator &translator, tile::ScanOp op) {
  AxisView view(op.getInputs()[0].getType(), op.getAxis());
  Slots outputs = translator.slotsOf(op.getOutputs());
  size_t flip = op.getReverse() ? view.length - 1 : 0;
  translator.emitCopies(translator.slotsOf(op.getInputs()), outputs);
  translator.emitStep([=, combiner = Region(translator, op)](Program &program) {
    for (size_t line = 0; line < view.lineCount(); ++line)
      for (size_t span = 1; span < view.length; span *= 2)
        for (size_t i = span; i < view.length; i = (i + 1) | span) {
          Elements earlier{outputs, view.at(line, ((i & -span) - 1) ^ flip)};
          Elements own{outputs, view.at(line, i ^ flip)};
          if (!combiner.call(program, {earlier, own}, own))
            return Outcome::Fault;
        }
    return Outcome::Continue;
  });
}

void translateMap(Translator &translator, tile::MapOp op) {
  translator.emitStep([function = Region(translator, op),
                       inputs = translator.slotsOf(op.getInputs()),
                       outputs = translator.slotsOf(op.getOutputs())](Program &program) {
    for (size_t i = 0; i < inputs[0].size; ++i)
      if (!function.call(program, {{inputs, i}}, {outputs, i}))
        return Outcome::Fault;
    return Outcome::Continue;
  });
}

} // namespace

bool translateCombining(Translator &translator, Operation *op) {
  if (auto dot = dyn_cast<tile::DotOp>(op))
    translateDot(translator, dot);
  else if (auto histogram = dyn_cast<tile::HistogramOp>(op))
    translateHistogram(translator, histogram);
  else if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    translateReduce(translator, reduce);
  else if (auto scan = dyn_cast<tile::ScanOp>(op))
    translateScan(translator, scan);
  else if (auto map = dyn_cast<tile::MapOp>(op))
    translateMap(translator, map);
  else
    return false;
  return true;
}

} // namespace tritonc::interpreter
