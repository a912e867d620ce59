// The ops that make tiles, or move their elements about.

#include "Translator.h"

using namespace mlir;

namespace tritonc::interpreter {

static uint64_t bitsOf(Attribute scalar) {
  if (auto real = dyn_cast<FloatAttr>(scalar))
    return real.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(scalar).getValue().getZExtValue();
}

static void translateConstant(Translator &translator, arith::ConstantOp op) {
  std::vector<uint64_t> values;
  auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
  if (dense && !dense.isSplat())
    llvm::transform(dense.getValues<Attribute>(), std::back_inserter(values), bitsOf);
  else
    values.push_back(bitsOf(dense ? dense.getSplatValue<Attribute>() : op.getValue()));
  translator.emit([values, result = translator.slot(op)](Program &program) {
    if (values.size() == 1)
      llvm::fill(program[result], values[0]);
    else
      llvm::copy(values, program[result].begin());
  });
}

/// The row-major strides of a value; zero along an axis of size 1.
static SmallVector<int64_t> stridesOf(Value value) {
  SmallVector<int64_t> strides(tile::shapeOf(value.getType()));
  int64_t count = 1;
  for (int64_t &stride : llvm::reverse(strides)) {
    int64_t side = stride;
    stride = side == 1 ? 0 : count;
    count *= side;
  }
  return strides;
}

static uint64_t *copyStrided(const uint64_t *from, uint64_t *to, ArrayRef<int64_t> shape,
                             ArrayRef<int64_t> strides) {
  for (int64_t i = 0; i < shape[0]; ++i, from += strides[0])
    if (shape.size() == 1)
      *to++ = *from;
    else
      to = copyStrided(from, to, shape.drop_front(), strides.drop_front());
  return to;
}

/// `result[i, j] = source[start + i * strides[0] + j * strides[1]]`, for any rank.
static void emitStrided(Translator &translator, Value source, Value result,
                        const SmallVector<int64_t> &strides, size_t start = 0) {
  translator.emit([=, from = translator.slot(source), to = translator.slot(result),
                   shape = tile::shapeOf(result.getType())](Program &program) {
    copyStrided(program[from].data() + start, program[to].data(), shape, strides);
  });
}

static void translateTranspose(Translator &translator, tile::TransposeOp op) {
  SmallVector<int64_t> source = stridesOf(op.getSource());
  SmallVector<int64_t> strides;
  for (int32_t axis : op.getOrder())
    strides.push_back(source[axis]);
  emitStrided(translator, op.getSource(), op, strides);
}

static void translateSplit(Translator &translator, tile::SplitOp op) {
  SmallVector<int64_t> strides = stridesOf(op.getSource());
  strides.pop_back();
  for (OpResult half : op->getResults())
    emitStrided(translator, op.getSource(), half, strides, half.getResultNumber());
}

static void translateJoin(Translator &translator, tile::JoinOp op) {
  translator.emit([halves = translator.slotsOf(op->getOperands()),
                   result = translator.slot(op)](Program &program) {
    for (auto [i, element] : llvm::enumerate(program[result]))
      element = program[halves[i % 2]][i / 2];
  });
}

static void translateGather(Translator &translator, tile::GatherOp op) {
  AxisView from(op.getSource().getType(), op.getAxis());
  AxisView to(op.getType(), op.getAxis());
  translator.emit([=, source = translator.slot(op.getSource()),
                   indices = translator.slot(op.getIndices()),
                   result = translator.slot(op)](Program &program) {
    for (size_t line = 0; line < to.lineCount(); ++line)
      for (size_t position = 0; position < to.length; ++position) {
        size_t at = to.at(line, position);
        uint64_t index = program[indices][at];
        if (index >= from.length)
          program.warn(op,
                       fmt::format("`tl.gather` index {} is outside an axis of {} elements",
                                   static_cast<int32_t>(index), from.length),
                       op->getResult(0).getType(), at);
        program[result][at] = program[source][from.at(line, index % from.length)];
      }
  });
}

/// The ops with no operands.
static bool translateSource(Translator &translator, Operation *op) {
  Slot result = translator.slot(op->getResult(0));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    translateConstant(translator, constant);
  else if (auto range = dyn_cast<tile::RangeOp>(op))
    translator.emit([result, start = static_cast<uint32_t>(range.getStart())](Program &program) {
      std::iota(program[result].begin(), program[result].end(), start);
    });
  else if (auto id = dyn_cast<tile::ProgramIdOp>(op))
    translator.emit([result, axis = id.getAxis()](Program &program) {
      program.scalar(result) = program.id[axis];
    });
  else if (auto count = dyn_cast<tile::NumProgramsOp>(op))
    translator.emit([result, axis = count.getAxis()](Program &program) {
      program.scalar(result) = program.device.launch.values.grid[axis];
    });
  else
    return false;
  return true;
}

bool translateShape(Translator &translator, Operation *op) {
  if (op->getNumResults() == 0)
    return false;
  if (op->getNumOperands() == 0)
    return translateSource(translator, op);

  Value source = op->getOperand(0);
  Value result = op->getResult(0);
  if (isa<tile::ReshapeOp, tile::ItemOp>(op))
    translator.emitCopies(translator.slot(source), translator.slot(result));
  else if (isa<tile::SplatOp>(op))
    emitStrided(translator, source, result,
                SmallVector<int64_t>(tile::shapeOf(result.getType()).size(), 0));
  else if (isa<tile::BroadcastOp>(op))
    emitStrided(translator, source, result, stridesOf(source));
  else if (auto transpose = dyn_cast<tile::TransposeOp>(op))
    translateTranspose(translator, transpose);
  else if (auto split = dyn_cast<tile::SplitOp>(op))
    translateSplit(translator, split);
  else if (auto join = dyn_cast<tile::JoinOp>(op))
    translateJoin(translator, join);
  else if (auto gather = dyn_cast<tile::GatherOp>(op))
    translateGather(translator, gather);
  else
    return false;
  return true;
}

} // namespace tritonc::interpreter
