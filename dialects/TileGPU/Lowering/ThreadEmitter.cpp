#include "TileGPU/Lowering/ThreadEmitter.h"

#include "Tile/Lowering/SourceLines.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/Recorder.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>

#include <map>

using namespace mlir;

namespace tritonc::tilegpu {

ThreadEmitter::ThreadEmitter(llvm::IRBuilder<> &builder, const Chip &chip,
                             GpuPrimitives &primitives, tile::ScalarEmitter &scalars)
    : builder(builder), chip(chip), primitives(primitives), scalars(scalars) {
  addControlFlowLowerings(*this);
  addShapeLowerings(*this);
  addElementwiseLowerings(*this);
  addGlobalAccessLowerings(*this);
  addAtomicLowerings(*this);
  addSharedMemoryLowerings(*this);
  addConversionLowerings(*this);
  addReduceLowerings(*this);
  addScanLowerings(*this);
  addLookupLowerings(*this);
  addDebugLowerings(*this);
  on<tile::DotOp>(lowerFmaDot);
  auto emitNothing = [](ThreadEmitter &, Operation *) {};
  on<RequireOp>(emitNothing);
  on<ScratchOp>(emitNothing);
  on<NextProgramOp>(emitNothing);
}

ThreadEmitter::~ThreadEmitter() = default;

void ThreadEmitter::declareFunction(func::FuncOp kernel, llvm::Module &module) {
  auto parameters =
      llvm::map_to_vector(kernel.getArgumentTypes(), [&](Type type) { return registerType(type); });
  llvmFunction =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), parameters, false),
                             llvm::Function::ExternalLinkage, kernel.getName(), module);
  llvmFunction->setConvergent();
  llvmFunction->setDoesNotThrow();
  primitives.markKernel(*llvmFunction, kernel);
  for (auto [argument, parameter] : llvm::zip(kernel.getArguments(), llvmFunction->args())) {
    if (auto name = kernel.getArgAttrOfType<StringAttr>(argument.getArgNumber(), tile::kNameAttr))
      parameter.setName(name.getValue());
    if (isa<TensorMapType>(argument.getType()))
      primitives.markTensorMap(parameter);
    setScalar(argument, &parameter);
  }
}

llvm::Error ThreadEmitter::emitKernel(func::FuncOp kernel, llvm::Module &module, bool lineInfo) {
  declareFunction(kernel, module);
  builder.SetInsertPoint(createBlock("entry"));
  if (lineInfo) {
    sourceLines = std::make_unique<tile::SourceLines>(*llvmFunction, kernel.getLoc());
    builder.SetCurrentDebugLocation(sourceLines->translate(kernel.getLoc()));
  }

  inPartition({.warps = launchOf(kernel).warps}, [&] {
    if (kernel->hasAttr(kRecordsAttr))
      recorder = std::make_unique<Recorder>(*this, kernel);
    emitOps(kernel.front());
    if (recorder)
      recorder->finish();
  });
  builder.CreateRetVoid();
  if (!firstError.empty())
    return llvm::createStringError(firstError);
  return llvm::Error::success();
}

void ThreadEmitter::fail(Operation *op, const Twine &message) {
  if (!firstError.empty())
    return;
  tile::SourcePosition at = tile::positionOf(op->getLoc());
  firstError = fmt::format("{}:{}:{}: error: {}", at.file.str(), at.line, at.column, message.str());
}

//===--- Values -----------------------------------------------------------===//

Registers ThreadEmitter::get(Value value) {
  if (auto found = values.find(value); found != values.end())
    return found->second;
  Operation *owner = value.getDefiningOp();
  fail(owner ? owner : value.getParentBlock()->getParentOp(),
       "internal error: a value is used that was never lowered");
  return Registers(layoutOf(value).registerCount(),
                   llvm::PoisonValue::get(registerType(value.getType())));
}

void ThreadEmitter::set(Value value, Registers registers) { values[value] = std::move(registers); }

llvm::Type *ThreadEmitter::registerType(Type type) const {
  if (isa<MemDescType>(type))
    return builder.getPtrTy(kSharedAddressSpace);
  if (isa<TensorMapType>(type))
    return builder.getPtrTy();
  if (isa<TmemType>(type))
    return builder.getInt32Ty();
  return scalars.typeOf(type);
}

Layout ThreadEmitter::layoutOf(Value value) const {
  if (isa<RankedTensorType>(value.getType()))
    return tilegpu::layoutOf(value.getType());
  auto ignoring = [](unsigned count) {
    return BitMatrix(SmallVector<uint32_t>(llvm::Log2_32_Ceil(count), 0));
  };
  return {0, ignoring(chip.warpSize), ignoring(partition().warps)};
}

//===--- Threads ----------------------------------------------------------===//

void ThreadEmitter::inPartition(const Partition &partition, llvm::function_ref<void()> body) {
  llvm::SaveAndRestore outer(current);
  current.partition = partition;
  current.threadId = primitives.threadId();
  if (partition.firstWarp)
    current.threadId =
        builder.CreateSub(current.threadId, builder.getInt32(partition.firstWarp * chip.warpSize));
  current.uniformWarpId = primitives.shuffle(warpId(), builder.getInt32(0));
  body();
  // The optimizer keeps every shuffle.
  if (auto *shuffle = dyn_cast<llvm::Instruction>(current.uniformWarpId); shuffle->use_empty())
    shuffle->eraseFromParent();
}

llvm::Value *ThreadEmitter::laneId() { return builder.CreateAnd(threadId(), chip.warpSize - 1); }

llvm::Value *ThreadEmitter::warpId() {
  return builder.CreateLShr(threadId(), llvm::Log2_32(chip.warpSize));
}

llvm::Value *ThreadEmitter::apply(const BitMatrix &map, llvm::Value *input) {
  // All input bits that move the same distance take one mask and one shift.
  std::map<int, uint32_t> inputsByDistance;
  for (unsigned bit = 0; bit < map.size(); ++bit)
    for (uint32_t left = map[bit]; left; left &= left - 1)
      inputsByDistance[std::countr_zero(left) - static_cast<int>(bit)] |= 1U << bit;

  llvm::Value *result = nullptr;
  for (auto [distance, inputs] : inputsByDistance) {
    llvm::Value *term = builder.CreateAnd(input, inputs);
    if (distance)
      term = distance > 0 ? builder.CreateShl(term, distance) : builder.CreateLShr(term, -distance);
    result = result ? builder.CreateXor(result, term) : term;
  }
  return result ? result : builder.getInt32(0);
}

llvm::Value *ThreadEmitter::applyToThread(const BitMatrix &lanes, const BitMatrix &warps) {
  BitMatrix threads = lanes;
  while (threads.size() < llvm::Log2_32(chip.warpSize))
    threads.append(0);
  for (uint32_t column : warps.columns())
    threads.append(column);
  return apply(threads, threadId());
}

// Clusters lie along the grid's first axis, so a block's rank is the low bits of its number.
llvm::Value *ThreadEmitter::firstIndex(const Layout &layout) {
  llvm::Value *index = applyToThread(layout.lanes, layout.warps);
  if (!layout.blocks.reachedBits())
    return index;
  return builder.CreateOr(index, apply(layout.blocks, primitives.blockId(0)));
}

llvm::Value *ThreadEmitter::isFirstReplica(const Layout &layout) {
  uint32_t copies = layout.lanes.ignoredBits() | layout.warps.ignoredBits() * chip.warpSize;
  llvm::Value *isFirst =
      copies ? builder.CreateIsNull(builder.CreateAnd(threadId(), copies)) : builder.getTrue();
  if (uint32_t ranks = layout.blocks.ignoredBits())
    return builder.CreateAnd(isFirst,
                             builder.CreateIsNull(builder.CreateAnd(primitives.blockId(0), ranks)));
  return isFirst;
}

//===--- Memory -----------------------------------------------------------===//

llvm::Value *ThreadEmitter::sharedBase() {
  if (!sharedMemory) {
    sharedMemory = new llvm::GlobalVariable(
        *function().getParent(), llvm::ArrayType::get(builder.getInt8Ty(), 0),
        /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage, nullptr, "tritonc_shared",
        nullptr, llvm::GlobalValue::NotThreadLocal, kSharedAddressSpace);
    sharedMemory->setAlignment(llvm::Align(1024));
  }
  return sharedMemory;
}

llvm::Value *ThreadEmitter::scratchOf(Operation *op) {
  std::optional<unsigned> offset = scratchOffsetOf(op);
  if (!offset)
    fail(op, "internal error: no shared memory was allocated for `" + op->getName().getStringRef() +
                 "`");
  return offsetBy(sharedBase(), offset.value_or(0));
}

llvm::Value *ThreadEmitter::offsetBy(llvm::Value *pointer, llvm::Value *bytes) {
  return builder.CreatePtrAdd(pointer, bytes);
}

llvm::Value *ThreadEmitter::offsetBy(llvm::Value *pointer, unsigned bytes) {
  return bytes ? offsetBy(pointer, builder.getInt32(bytes)) : pointer;
}

llvm::AllocaInst *ThreadEmitter::createVariable(llvm::Type *type) {
  llvm::BasicBlock &entry = function().getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

//===--- Control ----------------------------------------------------------===//

llvm::BasicBlock *ThreadEmitter::createBlock(StringRef name) {
  return llvm::BasicBlock::Create(builder.getContext(), name, llvmFunction);
}

void ThreadEmitter::emitOp(Operation &op) {
  llvm::DebugLoc outer = builder.getCurrentDebugLocation();
  if (sourceLines)
    builder.SetCurrentDebugLocation(sourceLines->translate(op.getLoc()));
  if (recorder)
    recorder->record(&op, kRecordsBeforeAttr);
  if (auto found = lowerings.find(op.getName().getTypeID()); found != lowerings.end())
    found->second(&op);
  else if (tile::ScalarEmitter::handles(&op))
    lowerElementwise(*this, &op);
  else
    fail(&op, "`" + op.getName().getStringRef() + "` is not supported on " + chip.name);
  if (recorder)
    recorder->record(&op, kRecordsAfterAttr);
  builder.SetCurrentDebugLocation(outer);
}

void ThreadEmitter::emitOps(Block &block) {
  for (Operation &op : block)
    if (!op.hasTrait<OpTrait::IsTerminator>())
      emitOp(op);
}

SmallVector<Registers> ThreadEmitter::emitBlock(Block &block, ArrayRef<Registers> arguments) {
  for (auto [argument, registers] : llvm::zip_equal(block.getArguments(), arguments))
    set(argument, registers);
  emitOps(block);
  SmallVector<Registers> results;
  for (Value operand : block.getTerminator()->getOperands())
    results.push_back(get(operand));
  return results;
}

Registers ThreadEmitter::emitScalarBlock(Block &block, ArrayRef<llvm::Value *> arguments) {
  for (auto [argument, scalar] : llvm::zip_equal(block.getArguments(), arguments))
    setScalar(argument, scalar);
  emitOps(block);
  Registers results;
  for (Value operand : block.getTerminator()->getOperands())
    results.push_back(getScalar(operand));
  return results;
}

void ThreadEmitter::ifThen(llvm::Value *condition, llvm::function_ref<void()> body) {
  if (condition == builder.getTrue())
    return body();
  llvm::BasicBlock *taken = createBlock("then");
  llvm::BasicBlock *end = createBlock("endif");
  builder.CreateCondBr(condition, taken, end);
  builder.SetInsertPoint(taken);
  body();
  builder.CreateBr(end);
  end->moveAfter(builder.GetInsertBlock());
  builder.SetInsertPoint(end);
}

void ThreadEmitter::onOneLane(llvm::Value *isChosen, llvm::function_ref<void()> body) {
  recorder ? recorder->onOneLane(isChosen, body) : ifThen(isChosen, body);
}

Registers ThreadEmitter::ifThenElse(llvm::Value *condition,
                                    llvm::function_ref<Registers()> thenBody,
                                    llvm::function_ref<Registers()> elseBody) {
  llvm::BasicBlock *thenStart = createBlock("then");
  llvm::BasicBlock *elseStart = createBlock("else");
  llvm::BasicBlock *end = createBlock("endif");
  builder.CreateCondBr(condition, thenStart, elseStart);
  auto emitBranch = [&](llvm::BasicBlock *start, llvm::function_ref<Registers()> body) {
    start->moveAfter(builder.GetInsertBlock());
    builder.SetInsertPoint(start);
    Registers results = body();
    builder.CreateBr(end);
    return std::pair(results, builder.GetInsertBlock());
  };
  auto [thenValues, thenEnd] = emitBranch(thenStart, thenBody);
  auto [elseValues, elseEnd] = emitBranch(elseStart, elseBody);

  end->moveAfter(elseEnd);
  builder.SetInsertPoint(end);
  Registers results;
  for (auto [thenValue, elseValue] : llvm::zip_equal(thenValues, elseValues)) {
    llvm::PHINode *phi = builder.CreatePHI(thenValue->getType(), 2);
    phi->addIncoming(thenValue, thenEnd);
    phi->addIncoming(elseValue, elseEnd);
    results.push_back(phi);
  }
  return results;
}

} // namespace tritonc::tilegpu
