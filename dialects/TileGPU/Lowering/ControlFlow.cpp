// Branches, loops, barriers and the position in the grid. Conditions and bounds are scalars, so all
// threads of a partition go the same way, except inside the region of a reduction, a scan or a map.

#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/RegisterOrder.h"

using namespace mlir;

namespace tritonc::tilegpu {

namespace {
/// Flattens the values that cross a branch into one list. Narrow elements cross as whole words:
/// a phi for each would make the assembler split and rebuild every word.
class Crossing {
public:
  /// `receivers` are the values as they are known on the far side.
  Crossing(ThreadEmitter &emitter, ValueRange receivers) : emitter(emitter) {
    for (Value receiver : receivers) {
      Layout layout = emitter.layoutOf(receiver);
      Member member{emitter.registerType(receiver.getType()), layout.registerCount(), {}};
      unsigned bytes = storageBytes(member.element);
      if (bytes < 4 && member.count * bytes >= 4 && !member.element->isIntegerTy(1)) {
        member.count = member.count * bytes / 4;
        member.packedOrder = RegisterOrder::wantedFor(receiver, layout);
      }
      members.push_back(member);
    }
  }

  Registers send(ValueRange values) const {
    Registers flat;
    for (auto [member, value] : llvm::zip_equal(members, values)) {
      Registers registers = emitter.get(value);
      if (member.packedOrder)
        registers = packWords(emitter.builder, member.packedOrder->arrange(registers));
      flat.append(registers);
    }
    return flat;
  }

  void receive(ValueRange values, ArrayRef<llvm::Value *> flat) const {
    for (auto [member, value] : llvm::zip_equal(members, values)) {
      Registers registers(flat.take_front(member.count));
      flat = flat.drop_front(member.count);
      if (member.packedOrder)
        registers =
            member.packedOrder->restore(unpackWords(emitter.builder, registers, member.element));
      emitter.set(value, registers);
    }
  }

private:
  struct Member {
    llvm::Type *element;
    unsigned count;
    std::optional<RegisterOrder> packedOrder;
  };

  ThreadEmitter &emitter;
  SmallVector<Member, 4> members;
};
} // namespace

/// Starts `block` with a phi for each of the values that arrive from `predecessor`.
static Registers enter(llvm::IRBuilder<> &builder, llvm::BasicBlock *block,
                       llvm::BasicBlock *predecessor, ArrayRef<llvm::Value *> incoming) {
  block->moveAfter(builder.GetInsertBlock());
  builder.SetInsertPoint(block);
  Registers phis;
  for (llvm::Value *value : incoming) {
    llvm::PHINode *phi = builder.CreatePHI(value->getType(), 2);
    phi->addIncoming(value, predecessor);
    phis.push_back(phi);
  }
  return phis;
}

static void addIncoming(ArrayRef<llvm::Value *> phis, llvm::BasicBlock *predecessor,
                        ArrayRef<llvm::Value *> incoming) {
  for (auto [phi, value] : llvm::zip_equal(phis, incoming))
    cast<llvm::PHINode>(phi)->addIncoming(value, predecessor);
}

static void lowerIf(ThreadEmitter &emitter, scf::IfOp op) {
  Crossing crossing(emitter, op.getResults());
  auto emitBranch = [&](Region &region) {
    if (region.empty())
      return Registers();
    emitter.emitOps(region.front());
    return crossing.send(region.front().getTerminator()->getOperands());
  };
  Registers results = emitter.ifThenElse(
      emitter.getScalar(op.getCondition()), [&] { return emitBranch(op.getThenRegion()); },
      [&] { return emitBranch(op.getElseRegion()); });
  crossing.receive(op.getResults(), results);
}

//   if (lower < upper)
//     do body while (i < upper - step, then i += step)
//
// The subtraction saturates, so a loop that ends near the largest integer does not wrap around.
static void lowerFor(ThreadEmitter &emitter, scf::ForOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *lower = emitter.getScalar(op.getLowerBound());
  llvm::Value *upper = emitter.getScalar(op.getUpperBound());
  llvm::Value *step = emitter.getScalar(op.getStep());
  bool isUnsigned = op.getUnsignedCmp();
  auto less = isUnsigned ? llvm::CmpInst::ICMP_ULT : llvm::CmpInst::ICMP_SLT;
  llvm::Value *lastStart = builder.CreateBinaryIntrinsic(
      isUnsigned ? llvm::Intrinsic::usub_sat : llvm::Intrinsic::ssub_sat, upper, step);

  Crossing crossing(emitter, op.getRegionIterArgs());
  Registers initial = crossing.send(op.getInitArgs());
  llvm::BasicBlock *before = builder.GetInsertBlock();
  llvm::BasicBlock *body = emitter.createBlock("for");
  llvm::BasicBlock *end = emitter.createBlock("endfor");
  builder.CreateCondBr(builder.CreateICmp(less, lower, upper), body, end);

  llvm::Value *counter = enter(builder, body, before, lower).front();
  Registers carried = enter(builder, body, before, initial);
  emitter.setScalar(op.getInductionVar(), counter);
  crossing.receive(op.getRegionIterArgs(), carried);
  emitter.emitOps(*op.getBody());
  Registers yielded = crossing.send(op.getYieldedValues());
  llvm::BasicBlock *latch = builder.GetInsertBlock();
  addIncoming(counter, latch, builder.CreateAdd(counter, step, "", isUnsigned, !isUnsigned));
  addIncoming(carried, latch, yielded);
  builder.CreateCondBr(builder.CreateICmp(less, counter, lastStart), body, end);

  Registers results = enter(builder, end, before, initial);
  addIncoming(results, latch, yielded);
  crossing.receive(op.getResults(), results);
}

static void lowerWhile(ThreadEmitter &emitter, scf::WhileOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Crossing crossing(emitter, op.getBeforeArguments());
  Registers initial = crossing.send(op.getInits());
  llvm::BasicBlock *before = builder.GetInsertBlock();
  llvm::BasicBlock *test = emitter.createBlock("while");
  llvm::BasicBlock *body = emitter.createBlock("do");
  llvm::BasicBlock *end = emitter.createBlock("endwhile");
  builder.CreateBr(test);

  Registers carried = enter(builder, test, before, initial);
  crossing.receive(op.getBeforeArguments(), carried);
  emitter.emitOps(*op.getBeforeBody());
  scf::ConditionOp condition = op.getConditionOp();
  for (auto [passed, argument, result] :
       llvm::zip_equal(condition.getArgs(), op.getAfterArguments(), op.getResults())) {
    emitter.set(argument, emitter.get(passed));
    emitter.set(result, emitter.get(passed));
  }
  builder.CreateCondBr(emitter.getScalar(condition.getCondition()), body, end);

  enter(builder, body, nullptr, {});
  emitter.emitOps(*op.getAfterBody());
  Registers yielded = crossing.send(op.getYieldOp().getOperands());
  addIncoming(carried, builder.GetInsertBlock(), yielded);
  builder.CreateBr(test);
  enter(builder, end, nullptr, {});
}

llvm::Value *inPrograms(ThreadEmitter &emitter, Operation *op, unsigned axis, llvm::Value *blocks) {
  unsigned shift = axis ? 0 : llvm::Log2_32(programBlocksOf(op));
  return shift ? emitter.builder.CreateLShr(blocks, shift) : blocks;
}

void addControlFlowLowerings(ThreadEmitter &emitter) {
  emitter.on<scf::IfOp>(lowerIf);
  emitter.on<scf::ForOp>(lowerFor);
  emitter.on<scf::WhileOp>(lowerWhile);
  emitter.on<BarrierOp>([](ThreadEmitter &emitter, BarrierOp) { emitter.barrier(); });
  emitter.on<tile::BarrierOp>([](ThreadEmitter &emitter, tile::BarrierOp) { emitter.barrier(); });
  emitter.on<tile::ProgramIdOp>([](ThreadEmitter &emitter, tile::ProgramIdOp op) {
    emitter.setScalar(
        op, inPrograms(emitter, op, op.getAxis(), emitter.primitives.blockId(op.getAxis())));
  });
  emitter.on<tile::NumProgramsOp>([](ThreadEmitter &emitter, tile::NumProgramsOp op) {
    emitter.setScalar(
        op, inPrograms(emitter, op, op.getAxis(), emitter.primitives.blockCount(op.getAxis())));
  });
  emitter.on<BlockIdOp>([](ThreadEmitter &emitter, BlockIdOp op) {
    emitter.setScalar(op, emitter.primitives.blockId(0));
  });
  emitter.on<BlockCountOp>([](ThreadEmitter &emitter, BlockCountOp op) {
    emitter.setScalar(op, emitter.primitives.blockCount(0));
  });
}

} // namespace tritonc::tilegpu
