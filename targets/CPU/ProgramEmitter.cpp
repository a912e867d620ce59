// Walks a kernel, and keeps track of where its values are.

#include "CPU/ProgramEmitter.h"

#include "CPU/Support/Launch.h"

using namespace mlir;

namespace tritonc::cpu {

/// A strided read may load one whole pair of vectors past the end of the last buffer.
constexpr uint64_t scratchSlack = 256;

ProgramEmitter::ProgramEmitter(const Inputs &inputs, llvm::Function &function)
    : inputs(inputs), builder(llvm::BasicBlock::Create(function.getContext(), "", &function)),
      elements(builder, inputs.support, inputs.fpFusion), function(function) {}

ProgramEmitter::AtLine::AtLine(ProgramEmitter &emitter, Operation *op)
    : builder(emitter.builder), outer(builder.getCurrentDebugLocation()) {
  // A folded constant has no place of its own.
  if (emitter.inputs.lines && (!outer || tile::positionOf(op->getLoc()).line))
    builder.SetCurrentDebugLocation(emitter.inputs.lines->translate(op->getLoc()));
}

LogicalResult ProgramEmitter::emitKernel() {
  AtLine line(*this, inputs.kernel);
  Block &body = func::FuncOp(inputs.kernel).front();
  for (BlockArgument argument : body.getArguments()) {
    llvm::Value *address = builder.CreateConstGEP1_32(builder.getInt64Ty(), function.getArg(0),
                                                      argument.getArgNumber());
    bind(argument, {address, argument.getType()});
  }
  emitBlock(body, {});
  builder.CreateRet(builder.getInt32(static_cast<int32_t>(Status::Success)));
  return failure(failed);
}

uint64_t ProgramEmitter::scratchBytes() const { return usedBytes + scratchSlack; }

void ProgramEmitter::error(Operation *op, const Twine &message) {
  if (!std::exchange(failed, true))
    op->emitError(message);
}

llvm::Value *ProgramEmitter::readPlace(size_t offset, unsigned axis) {
  return builder.CreateLoad(builder.getInt32Ty(),
                            builder.CreateConstGEP1_64(builder.getInt8Ty(), function.getArg(1),
                                                       offset + axis * sizeof(uint32_t)));
}

llvm::Value *ProgramEmitter::programId(unsigned axis) {
  return readPlace(offsetof(Place, id), axis);
}
llvm::Value *ProgramEmitter::gridSize(unsigned axis) {
  return readPlace(offsetof(Place, grid), axis);
}

llvm::AllocaInst *ProgramEmitter::variable(llvm::Value *initial) {
  llvm::AllocaInst *address = elements.stackSlot(initial->getType());
  builder.CreateStore(initial, address);
  return address;
}

llvm::Value *ProgramEmitter::valueOf(llvm::AllocaInst *variable) {
  return builder.CreateLoad(variable->getAllocatedType(), variable);
}

Buffer ProgramEmitter::allocate(Type type, Value owner, int64_t panel) {
  if (!isa<RankedTensorType>(type))
    return {elements.stackSlot(elements.memoryType(type)), type};
  if (inputs.plan.isInRegisters())
    return {elements.stackSlot(vectorOf(elements.memoryType(type), tile::elementCount(type))),
            type};
  uint64_t bytes = llvm::alignTo(tile::elementCount(type) * elementBytes(type), scratchAlignment);
  SmallVector<uint64_t> &free = freeOffsets[bytes];
  uint64_t offset =
      free.empty() ? std::exchange(usedBytes, usedBytes + bytes) : free.pop_back_val();
  releasedAfter[owner ? inputs.plan.lastUse(owner) : current].push_back({offset, bytes});
  return {builder.CreateConstGEP1_64(builder.getInt8Ty(), function.getArg(2), offset), type, panel};
}

void ProgramEmitter::release(Operation *op) {
  for (Allocation allocation : releasedAfter.lookup(op))
    freeOffsets[allocation.bytes].push_back(allocation.offset);
  releasedAfter.erase(op);
  loans.remove_if([&](const auto &loan) { return inputs.plan.lastUse(loan.first) == op; });
}

Buffer ProgramEmitter::define(Value result) {
  Buffer buffer = wanted.lookup(result);
  if (!buffer.base)
    buffer = allocate(result.getType(), result, panelFor(result, inputs.instructions));
  return buffers[result] = buffer;
}

const Buffer *ProgramEmitter::findBuffer(Value value) const {
  auto found = buffers.find(value);
  return found == buffers.end() ? nullptr : &found->second;
}

void ProgramEmitter::bind(Value value, const Buffer &buffer) {
  if (isa<RankedTensorType>(value.getType()))
    buffers[value] = buffer;
  else
    scalars[value] = read(buffer, {});
}

void ProgramEmitter::copy(Value value, const Buffer &buffer) {
  const Buffer *source = isa<RankedTensorType>(value.getType()) ? findBuffer(value) : nullptr;
  if (source && source->base == buffer.base)
    return;
  forEach(value.getType(), inputs.instructions.lanes,
          [&](const Position &position) { write(buffer, position, read(value, position)); });
}

void ProgramEmitter::emit(Operation *op) {
  AtLine line(*this, op);
  for (auto family : {emitVectorAccess, emitScalarAccess, emitControlFlow, emitDot, emitCombining,
                      emitRearrangement, emitDebugging})
    if (family(*this, op))
      return;
  for (OpResult result : op->getResults()) {
    Known known;
    if (!isa<RankedTensorType>(result.getType())) {
      scalars[result] = compute(result, {}, known);
    } else if (!inputs.plan.isFused(result)) {
      Buffer buffer = define(result);
      forEach(result.getType(), inputs.instructions.lanes, [&](const Position &position) {
        write(buffer, position, compute(result, position, known));
        prefetchLoans(result.getType(), position);
      });
    }
  }
}

void ProgramEmitter::emitBlock(Block &block, ArrayRef<Buffer> destinations) {
  Operation *terminator = block.getTerminator();
  for (auto [value, destination] : llvm::zip(terminator->getOperands(), destinations))
    if (value.getParentBlock() == &block && isa<RankedTensorType>(value.getType()))
      wanted[value] = destination;

  Operation *outer = current;
  for (Operation &op : block.without_terminator()) {
    current = &op;
    emit(&op);
    for (Value result : op.getResults())
      if (const Buffer *buffer = findBuffer(result))
        bind(result, Buffer(*buffer));
    release(&op);
  }
  for (auto [value, destination] : llvm::zip(terminator->getOperands(), destinations))
    copy(value, destination);
  release(terminator);
  current = outer;
}

unsigned ProgramEmitter::lanesFor(Region &region) const {
  auto takesVectors = [](Operation &op) {
    return (isa<arith::ConstantOp>(op) || tile::ScalarEmitter::handles(&op)) &&
           !isa<RankedTensorType>(op.getResult(0).getType());
  };
  return llvm::all_of(region.front().without_terminator(), takesVectors) ? inputs.instructions.lanes
                                                                         : 1;
}

SmallVector<llvm::Value *> ProgramEmitter::call(Region &region, ArrayRef<llvm::Value *> arguments) {
  for (auto [parameter, argument] : llvm::zip_equal(region.getArguments(), arguments))
    scalars[parameter] = argument;
  emitBlock(region.front(), {});
  SmallVector<llvm::Value *> results;
  for (Value result : region.front().getTerminator()->getOperands())
    results.push_back(elements.splat(read(result), lanesOf(arguments[0])));
  return results;
}

} // namespace tritonc::cpu
