// Ops that treat each element on its own: arithmetic, `tile.map` and inline assembly.

#include "Tile/IR/LinkedCall.h"
#include "TileGPU/Lowering/LinkFunction.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/RegisterOrder.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace mlir;

namespace tritonc::tilegpu {

/// Of the registers whose numbers differ only in `bits`, puts the first in place of all.
static void repeatFirst(Registers &registers, unsigned bits) {
  for (unsigned number = 0; number < registers.size(); ++number)
    registers[number] = registers[number & ~bits];
}

/// The registers of each operand, with scalars repeated, in the given order.
static SmallVector<Registers> arrangeOperands(ThreadEmitter &emitter, Operation *op,
                                              const RegisterOrder &order) {
  SmallVector<Registers> operands;
  for (Value operand : op->getOperands()) {
    Registers registers = emitter.get(operand);
    if (!isa<RankedTensorType>(operand.getType()))
      registers.resize(order.size(), registers.front());
    else if (uint32_t repeats = numberOn(op, kRepeatsAttr))
      repeatFirst(registers, emitter.layoutOf(operand).registerOf(repeats));
    operands.push_back(order.arrange(registers));
  }
  return operands;
}

static std::string describe(Operation *op) {
  std::string text;
  llvm::raw_string_ostream os(text);
  auto call = dyn_cast<tile::LibraryCallOp>(op);
  os << '`' << (call ? call.getCallee() : op->getName().getStringRef()) << "` on (";
  llvm::interleaveComma(op->getOperandTypes(), os,
                        [&](Type type) { os << getElementTypeOrSelf(type); });
  return text + ")";
}

void lowerElementwise(ThreadEmitter &emitter, Operation *op) {
  Value result = op->getResult(0);
  Layout layout = emitter.layoutOf(result);
  unsigned width = std::min(emitter.scalars.packing(op), layout.registerCount());
  RegisterOrder order =
      width > 1 ? RegisterOrder::wantedFor(result, layout) : RegisterOrder(layout, {});
  SmallVector<Registers> operands = arrangeOperands(emitter, op, order);

  // Broadcasts repeat registers, so many groups have the same inputs.
  std::map<Registers, Registers> emitted;
  Registers results;
  for (unsigned first = 0; first < order.size(); first += width) {
    Registers inputs;
    for (ArrayRef<llvm::Value *> operand : operands)
      llvm::append_range(inputs, operand.slice(first, width));
    auto [entry, isNew] = emitted.try_emplace(inputs);
    if (isNew) {
      Registers packed;
      for (ArrayRef<llvm::Value *> operand : operands)
        packed.push_back(packVector(emitter.builder, operand.slice(first, width)));
      llvm::Value *output = emitter.scalars.emit(op, packed);
      if (!output)
        return emitter.fail(op, describe(op) + " is not supported on " + emitter.chip.name);
      entry->second = unpackVector(emitter.builder, output);
    }
    results.append(entry->second);
  }
  emitter.set(result, order.restore(results));
}

/// Where `bound` lies from `first` on, as an i32: -1 if before it, and at most `limit`.
static llvm::Value *distanceTo(llvm::IRBuilder<> &builder, llvm::Value *first, llvm::Value *bound,
                               bool isUnsigned, unsigned limit) {
  llvm::Value *distance =
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, builder.CreateSub(bound, first),
                                    llvm::ConstantInt::get(first->getType(), limit));
  llvm::Value *isBefore =
      isUnsigned ? builder.CreateICmpULT(bound, first) : builder.CreateICmpSLT(bound, first);
  // Frozen, so that the optimizer does not take it apart again for each comparison.
  return builder.CreateFreeze(builder.CreateSelect(
      isBefore, builder.getInt32(-1), builder.CreateTrunc(distance, builder.getInt32Ty())));
}

/// `first + c < bound` is `c < bound - first`: one instruction for each constant `c`, of 32 bits.
static void lowerCompare(ThreadEmitter &emitter, arith::CmpIOp op) {
  constexpr int kLeastBits = 3;
  Layout layout = emitter.layoutOf(op);
  uint32_t steps = numberOn(op, kStepsAttr);
  uint32_t repeats = numberOn(op, kRepeatsAttr);
  if (std::popcount(steps & ~repeats & layout.registerMask()) < kLeastBits)
    return lowerElementwise(emitter, op);

  unsigned shift = std::countr_zero(steps);
  llvm::CmpInst::Predicate predicate = tile::predicateOf(op);
  bool isUnsigned = llvm::CmpInst::isUnsigned(predicate);
  Registers counters = emitter.get(op.getLhs()), bounds = emitter.get(op.getRhs());
  DenseMap<std::pair<llvm::Value *, llvm::Value *>, llvm::Value *> distances;
  BitMatrix indices = layout.registers();
  Registers results;
  for (unsigned number = 0; number < counters.size(); ++number) {
    uint32_t index = indices(number) & ~repeats;
    unsigned first = layout.registerOf(index & ~steps);
    llvm::Value *&distance = distances[{counters[first], bounds[first]}];
    if (!distance)
      distance = distanceTo(emitter.builder, counters[first], bounds[first], isUnsigned,
                            (steps >> shift) + 1);
    results.push_back(emitter.builder.CreateICmp(llvm::ICmpInst::getSignedPredicate(predicate),
                                                 emitter.builder.getInt32((index & steps) >> shift),
                                                 distance));
  }
  emitter.set(op, results);
}

static void lowerMap(ThreadEmitter &emitter, tile::MapOp op) {
  RegisterOrder order(emitter.layoutOf(op.getInputs().front()), {});
  SmallVector<Registers> operands = arrangeOperands(emitter, op, order);
  SmallVector<Registers> results(op.getNumResults());
  for (unsigned number = 0; number < order.size(); ++number) {
    Registers inputs;
    for (const Registers &operand : operands)
      inputs.push_back(operand[number]);
    Registers outputs = emitter.emitScalarBlock(op.getCombiner().front(), inputs);
    for (auto [result, output] : llvm::zip_equal(results, outputs))
      result.push_back(output);
  }
  for (auto [value, registers] : llvm::zip_equal(op.getResults(), results))
    emitter.set(value, registers);
}

namespace {
/// How `pack` elements of one type are handed to assembly: narrow ones share 32-bit registers.
struct AsmOperand {
  AsmOperand(llvm::Type *element, unsigned pack)
      : element(element), perRegister(std::clamp(4 / storageBytes(element), 1U, pack)),
        registers(pack / perRegister) {}

  llvm::Type *registerType() const {
    if (perRegister == 1)
      return element;
    return llvm::Type::getIntNTy(element->getContext(), 8 * perRegister * storageBytes(element));
  }

  llvm::Type *element;
  unsigned perRegister;
  unsigned registers;
};
} // namespace

/// LLVM ends the process on a `$` that it cannot expand.
static llvm::Error checkReferences(StringRef text, unsigned operands) {
  while (!(text = text.drop_until([](char c) { return c == '$'; })).empty()) {
    StringRef reference =
        text.take_until([](char c) { return llvm::isSpace(c) || c == ',' || c == ';'; });
    if (text.consume_front("$$") || text.consume_front("${:uid}"))
      continue;
    text = text.drop_front();
    bool isBraced = text.consume_front("{");
    unsigned number = 0;
    bool isValid = !text.consumeInteger(10, number) && number < operands;
    if (isBraced && text.consume_front(":"))
      text = text.substr(1);
    if (!isValid || (isBraced && !text.consume_front("}")))
      return llvm::createStringError("`" + reference + "` names none of its " + Twine(operands) +
                                     " operands; write `$$` for a dollar sign");
  }
  return llvm::Error::success();
}

static llvm::Expected<llvm::FunctionCallee> declareAsm(ThreadEmitter &emitter,
                                                       tile::InlineAsmOp op) {
  if (!llvm::isPowerOf2_32(op.getPack()))
    return llvm::createStringError("`pack` must be a power of two");
  auto registerTypes = [&](TypeRange types) {
    SmallVector<llvm::Type *> all;
    for (Type type : types) {
      AsmOperand operand(emitter.registerType(type), op.getPack());
      all.append(operand.registers, operand.registerType());
    }
    return all;
  };
  SmallVector<llvm::Type *> outputs = registerTypes(op.getResultTypes());
  llvm::Type *result = outputs.empty() ? emitter.builder.getVoidTy() : outputs.front();
  if (outputs.size() > 1)
    result = llvm::StructType::get(emitter.builder.getContext(), outputs);
  auto *type = llvm::FunctionType::get(result, registerTypes(op.getOperandTypes()), false);
  if (auto library = op->getAttrOfType<StringAttr>(tile::kLibraryAttr))
    return linkFunction(*emitter.builder.GetInsertBlock()->getModule(), library, op.getText(),
                        type);
  std::string constraints = op.getConstraints().str();
  llvm::erase_if(constraints, llvm::isSpace);
  if (llvm::Error error = llvm::InlineAsm::verify(type, constraints))
    return error;
  if (llvm::Error error = checkReferences(op.getText(), outputs.size() + type->getNumParams()))
    return error;
  return llvm::InlineAsm::get(type, op.getText(), constraints, !op.getPure());
}

static bool isMemoryFence(tile::InlineAsmOp op) {
  static const llvm::Regex fence(
      R"(membar\.(gl|sys)|fence(\.(sc|acq_rel|acquire|release))?\.(gpu|sys))");
  return !op.getPure() && fence.match(op.getText());
}

static void lowerInlineAsm(ThreadEmitter &emitter, tile::InlineAsmOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Expected<llvm::FunctionCallee> callee = declareAsm(emitter, op);
  if (!callee && op->hasAttr(tile::kLibraryAttr))
    return emitter.fail(op, "cannot call `" + op.getText() + "`: " + toString(callee.takeError()));
  if (!callee)
    return emitter.fail(op, "invalid inline assembly: " + toString(callee.takeError()));

  Layout layout;
  for (Value value : llvm::concat<Value>(op->getResults(), op->getOperands()))
    if (isa<RankedTensorType>(value.getType()))
      layout = emitter.layoutOf(value);
  RegisterOrder order(layout, {});
  unsigned pack = op.getPack();
  if ((pack - 1) & (layout.lanes.reachedBits() | layout.warps.reachedBits()))
    return emitter.fail(op, "the layout gives the elements of one pack to different threads");
  SmallVector<Registers> operands = arrangeOperands(emitter, op, order);
  SmallVector<Registers> results(op.getNumResults());
  for (unsigned first = 0; first < order.size(); first += pack) {
    Registers inputs;
    for (const Registers &operand : operands) {
      Registers group;
      for (unsigned position = first; position < first + pack; ++position)
        group.push_back(position < order.size()
                            ? operand[position]
                            : llvm::Constant::getNullValue(operand[0]->getType()));
      bool isPacked = AsmOperand(group[0]->getType(), pack).perRegister > 1;
      inputs.append(isPacked ? packWords(builder, group) : group);
    }
    llvm::CallInst *call = builder.CreateCall(*callee, inputs);
    call->setConvergent();
    call->setDoesNotThrow();
    if (op.getPure()) {
      call->setDoesNotAccessMemory();
      call->addFnAttr(llvm::Attribute::WillReturn);
    }

    unsigned next = 0;
    for (auto [type, result] : llvm::zip_equal(op.getResultTypes(), results)) {
      AsmOperand output(emitter.registerType(type), pack);
      Registers group;
      for (unsigned count = 0; count < output.registers; ++count)
        group.push_back(call->getType()->isStructTy() ? builder.CreateExtractValue(call, next++)
                                                      : call);
      result.append(output.perRegister > 1 ? unpackWords(builder, group, output.element) : group);
    }
  }
  for (auto [value, registers] : llvm::zip_equal(op.getResults(), results))
    emitter.set(value, order.restore(registers));
  // One thread polls or signals for all, so its fence must cover the others.
  if (isMemoryFence(op) && !isInCombiner(op))
    emitter.barrier();
}

void addElementwiseLowerings(ThreadEmitter &emitter) {
  emitter.on<arith::CmpIOp>(lowerCompare);
  emitter.on<tile::MapOp>(lowerMap);
  emitter.on<tile::InlineAsmOp>(lowerInlineAsm);
}

} // namespace tritonc::tilegpu
