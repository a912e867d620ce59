// Reads elements of a tile: from its buffer, or by computing them from its operands'.

#include "CPU/ProgramEmitter.h"

#include "llvm/Analysis/VectorUtils.h"

using namespace mlir;

namespace tritonc::cpu {

/// In elements. Along the last axis of a buffer with panels, it holds within a panel.
static int64_t strideOf(const Buffer &buffer, unsigned axis) {
  ArrayRef<int64_t> inner = tile::shapeOf(buffer.type).drop_front(axis + 1);
  int64_t stride = ShapedType::getNumElements(inner);
  return buffer.panel && !inner.empty() ? stride / inner.back() * buffer.panel : stride;
}

llvm::Value *ProgramEmitter::addressOf(const Buffer &buffer, const Position &position) {
  llvm::Value *address = buffer.base;
  auto advance = [&](llvm::Value *count, int64_t stride) {
    auto *step = llvm::ArrayType::get(elements.memoryType(buffer.type), stride);
    address = builder.CreateInBoundsGEP(step, address, count);
  };
  for (auto [axis, coordinate] : llvm::enumerate(position.coordinates)) {
    if (!buffer.panel || axis + 1 < position.coordinates.size()) {
      advance(coordinate, strideOf(buffer, axis));
      continue;
    }
    int64_t lines = tile::elementCount(buffer.type) / sideOf(buffer.type, axis);
    advance(builder.CreateLShr(coordinate, llvm::Log2_64(buffer.panel)), lines * buffer.panel);
    advance(builder.CreateAnd(coordinate, buffer.panel - 1), 1);
  }
  return address;
}

llvm::Value *ProgramEmitter::read(const Buffer &buffer, const Position &position) {
  llvm::Value *address = addressOf(buffer, position);
  llvm::Type *element = elements.memoryType(buffer.type);
  llvm::Align alignment(elementBytes(buffer.type));
  unsigned lanes = position.lanes;
  int64_t stride = lanes == 1 ? 1 : strideOf(buffer, position.axis);

  llvm::Value *stored = nullptr;
  if (stride <= 2) {
    stored = builder.CreateAlignedLoad(vectorOf(element, lanes * stride), address, alignment);
    if (stride == 2)
      stored = builder.CreateShuffleVector(stored, llvm::createStrideMask(0, 2, lanes));
  } else {
    llvm::Value *steps = builder.CreateStepVector(vectorOf(builder.getInt32Ty(), lanes));
    steps = builder.CreateMul(steps, llvm::ConstantInt::get(steps->getType(), stride));
    stored = builder.CreateMaskedGather(vectorOf(element, lanes),
                                        builder.CreateGEP(element, address, steps), alignment);
  }
  return elements.fromMemory(stored, buffer.type);
}

void ProgramEmitter::write(const Buffer &buffer, const Position &position, llvm::Value *value) {
  builder.CreateAlignedStore(elements.toMemory(elements.splat(value, position.lanes)),
                             addressOf(buffer, position), llvm::Align(elementBytes(buffer.type)));
}

std::optional<Position> ProgramEmitter::sourcePosition(OpResult result, const Position &position) {
  Operation *op = result.getOwner();
  Position source = position;
  if (isa<tile::SplatOp>(op))
    return Position();
  if (isa<tile::HintOp>(op))
    return source;
  if (auto item = dyn_cast<tile::ItemOp>(op)) {
    source.coordinates.assign(item.getSource().getType().getRank(), builder.getInt64(0));
  } else if (isa<tile::SplitOp>(op)) {
    source.coordinates.push_back(builder.getInt64(result.getResultNumber()));
  } else if (auto transpose = dyn_cast<tile::TransposeOp>(op)) {
    for (auto [axis, from] : llvm::enumerate(transpose.getOrder()))
      source.coordinates[from] = position.coordinates[axis];
    source.axis = transpose.getOrder()[position.axis];
  } else if (auto broadcast = dyn_cast<tile::BroadcastOp>(op)) {
    ArrayRef<int64_t> shape = broadcast.getSource().getType().getShape();
    for (auto [coordinate, side] : llvm::zip_equal(source.coordinates, shape))
      coordinate = side == 1 ? builder.getInt64(0) : coordinate;
    source.lanes = shape[position.axis] == 1 ? 1 : position.lanes;
  } else if (auto reshape = dyn_cast<tile::ReshapeOp>(op); reshape && keepsAxes(reshape)) {
    ArrayRef<int64_t> from = reshape.getSource().getType().getShape();
    source = {SmallVector<llvm::Value *, 4>(from.size(), builder.getInt64(0)), 0, position.lanes};
    unsigned next = 0;
    for (auto [axis, side] : llvm::enumerate(reshape.getType().getShape())) {
      if (side == 1)
        continue;
      while (from[next] == 1)
        ++next;
      source.axis = axis == position.axis ? next : source.axis;
      source.coordinates[next++] = position.coordinates[axis];
    }
  } else {
    return std::nullopt;
  }
  return source;
}

llvm::Value *ProgramEmitter::readConstant(arith::ConstantOp op, const Position &position) {
  auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!dense || dense.isSplat())
    return elements.constantOf(dense ? dense.getSplatValue<Attribute>() : op.getValue());
  SmallVector<llvm::Constant *> values;
  for (Attribute value : dense.getValues<Attribute>())
    values.push_back(cast<llvm::Constant>(elements.toMemory(elements.constantOf(value))));
  // One more, for a read of every second element.
  values.push_back(values.back());
  auto *type = llvm::ArrayType::get(values[0]->getType(), values.size());
  auto *table =
      new llvm::GlobalVariable(*function.getParent(), type, true, llvm::GlobalValue::PrivateLinkage,
                               llvm::ConstantArray::get(type, values));
  return read(Buffer{table, op.getType()}, position);
}

llvm::Value *ProgramEmitter::compute(OpResult result, const Position &position, Known &known) {
  Operation *op = result.getOwner();
  AtLine line(*this, op);
  if (std::optional<Position> source = sourcePosition(result, position))
    return read(op->getOperand(0), *source, known);
  if (isa<tile::ReshapeOp>(op))
    return read(Buffer{findBuffer(op->getOperand(0))->base, result.getType()}, position);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return readConstant(constant, position);
  if (auto id = dyn_cast<tile::ProgramIdOp>(op))
    return programId(id.getAxis());
  if (auto count = dyn_cast<tile::NumProgramsOp>(op))
    return gridSize(count.getAxis());
  if (auto range = dyn_cast<tile::RangeOp>(op)) {
    llvm::Value *first = builder.CreateTrunc(position.coordinates[0], builder.getInt32Ty());
    first = elements.splat(builder.CreateAdd(first, builder.getInt32(range.getStart())),
                           position.lanes);
    return position.lanes == 1
               ? first
               : builder.CreateAdd(first, builder.CreateStepVector(first->getType()));
  }

  llvm::Value *value = nullptr;
  if (tile::ScalarEmitter::handles(op)) {
    SmallVector<llvm::Value *> operands;
    for (Value operand : op->getOperands())
      operands.push_back(read(operand, position, known));
    value = elements.apply(op, operands);
  }
  if (value)
    return value;
  error(op, isa<tile::InlineAsmOp>(op) ? "inline assembly is for a GPU, and the target is the CPU"
                                       : "the CPU target has no code for this operation");
  return llvm::Constant::getNullValue(elements.registerType(result.getType()));
}

llvm::Value *ProgramEmitter::read(Value value, const Position &position, Known &known) {
  if (!isa<RankedTensorType>(value.getType()))
    return scalars.lookup(value);
  for (const auto &[other, at, result] : known)
    if (other == value && at == position)
      return result;
  llvm::Value *result = nullptr;
  if (inputs.plan.isFused(value))
    result = compute(cast<OpResult>(value), position, known);
  else if (inputs.plan.isBorrowed(value))
    result = readLoan(value, position);
  else
    result = read(*findBuffer(value), position);
  known.emplace_back(value, position, result);
  return result;
}

llvm::Value *ProgramEmitter::read(Value value, const Position &position) {
  Known known;
  return read(value, position, known);
}

llvm::Value *ProgramEmitter::readLanes(Value value, const Position &position, Known known) {
  return elements.splat(read(value, position, known), position.lanes);
}

} // namespace tritonc::cpu
