// `cp.async`: each thread copies 4 to 16 bytes to shared memory, without its registers.

#include "NVIDIA/Async/Lowerings.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/SharedTransfer.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

using Terms = llvm::SmallSetVector<llvm::Value *, 4>;

static Terms conjunctsOf(llvm::Value *mask) {
  Terms terms;
  SmallVector<llvm::Value *> pending = {mask};
  while (!pending.empty()) {
    llvm::Value *term = pending.pop_back_val();
    if (auto *both = dyn_cast<llvm::BinaryOperator>(term);
        both && both->getOpcode() == llvm::Instruction::And)
      llvm::append_range(pending, both->operands());
    else
      terms.insert(term);
  }
  return terms;
}

/// LLVM would make a select of each term of the mask, where ptxas chains the comparisons into one
/// predicate.
static llvm::Value *select(llvm::IRBuilder<> &builder, llvm::Value *mask, llvm::Value *size,
                           llvm::Value *otherwise) {
  if (mask == builder.getTrue())
    return size;
  InlinePtx ptx(builder);
  std::string result = ptx.output(builder.getInt32Ty());
  std::string first = ptx.input(size), second = ptx.input(otherwise);
  return ptx
      .emit(fmt::format("selp.u32 {}, {}, {}, {};", result, first, second, ptx.input(mask)),
            InlinePtx::Effects::None)
      .front();
}

/// A copy fills the bytes past its source size with zeros. What all of a vector's masks share, such
/// as the test of its row, comes last, so that the rows can share the rest.
static llvm::Value *sourceSize(llvm::IRBuilder<> &builder, ArrayRef<llvm::Value *> masks,
                               unsigned bytes) {
  llvm::Value *size = builder.getInt32(0);
  if (masks.size() == 1)
    return select(builder, masks.front(), builder.getInt32(bytes), size);
  SmallVector<Terms> terms = llvm::map_to_vector(masks, conjunctsOf);
  Terms shared = terms.front();
  for (const Terms &own : terms)
    shared.remove_if([&](llvm::Value *term) { return !own.contains(term); });
  auto all = [&](const Terms &conjuncts) {
    llvm::Value *mask = builder.getTrue();
    for (llvm::Value *term : conjuncts)
      mask = conjoin(builder, mask, term);
    return mask;
  };
  for (auto [number, own] : llvm::enumerate(terms)) {
    own.set_subtract(shared);
    size = select(builder, all(own), builder.getInt32((number + 1) * bytes / masks.size()), size);
  }
  return select(builder, all(shared), size, builder.getInt32(0));
}

namespace {

/// A thread's part of one copy.
class ThreadCopy {
public:
  ThreadCopy(ThreadEmitter &emitter, AsyncCopyOp op);

  /// Whether all of its vectors are aligned; null if that is known.
  llvm::Value *testAlignment() const;
  void start();
  /// The slow path, through registers.
  void moveElements();

private:
  static BitMatrix byteOffsetsOf(MemDescType memory);
  void startVectors(llvm::Value *condition);
  llvm::Value *targetAt(unsigned first) {
    return addresses.at(offsets(vectors.order().indexAt(first)));
  }
  /// One for each element of a ragged vector, and else one for all.
  Registers masksAt(unsigned first) const {
    return ragged.empty() ? Registers{vectors.maskAt(first)}
                          : Registers(ArrayRef(ragged).slice(first, vectors.width()));
  }

  ThreadEmitter &emitter;
  llvm::IRBuilder<> &builder;
  AsyncCopyOp op;
  Layout layout;
  GlobalVectors vectors;
  unsigned bytes;
  BitMatrix offsets;
  SharedAddresses addresses;
  llvm::Value *isFirst;
  Registers ragged;
};

} // namespace

BitMatrix ThreadCopy::byteOffsetsOf(MemDescType memory) {
  BitMatrix elementOffsets = memory.getOffsets(), offsets;
  for (uint32_t column : elementOffsets.columns())
    offsets.append(column * memory.getElementBytes());
  return offsets;
}

ThreadCopy::ThreadCopy(ThreadEmitter &emitter, AsyncCopyOp op)
    : emitter(emitter), builder(emitter.builder), op(op), layout(emitter.layoutOf(op.getPointer())),
      vectors(emitter, op, op.getPointer(), op.getMask()),
      bytes(vectors.width() * vectors.elementBytes()),
      offsets(byteOffsetsOf(op.getTarget().getType())),
      addresses(emitter, emitter.getScalar(op.getTarget()), offsets.after(layout.lanes),
                offsets.after(layout.warps)),
      isFirst(emitter.isFirstReplica(layout)) {
  if (op.getAccess().getRagged())
    ragged = vectors.order().arrange(emitter.get(op.getMask()));
}

llvm::Value *ThreadCopy::testAlignment() const {
  if (AsyncCopyOp(op).getAccess().getAligned() >= vectors.width())
    return nullptr;
  llvm::Value *bits = builder.getInt32(0);
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width())
    bits =
        builder.CreateOr(builder.CreatePtrToInt(vectors.pointerAt(first), bits->getType()), bits);
  return builder.CreateIsNull(builder.CreateAnd(bits, bytes - 1));
}

void ThreadCopy::start() {
  // Out of predicates, ptxas branches round each guarded copy. An author's layout may give a thread
  // dozens of them, each with a mask of its own.
  if (op.getMask() && isExplicit(op))
    emitter.ifThen(isFirst, [&] { startVectors(/*condition=*/nullptr); });
  else
    startVectors(isFirst);
}

void ThreadCopy::startVectors(llvm::Value *condition) {
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width()) {
    InlinePtx ptx(builder);
    std::string guard = ptx.guard(condition);
    std::string target = ptx.input(targetAt(first));
    std::string source = ptx.input(vectors.pointerAt(first));
    std::string size =
        op.getMask() ? ", " + ptx.input(sourceSize(builder, masksAt(first), bytes)) : "";
    ptx.emit(fmt::format("{}cp.async.{}.shared.global [{}], [{}], {}{};", guard,
                         bytes == 16 ? "cg" : "ca", target, source, bytes, size));
  }
}

void ThreadCopy::moveElements() {
  llvm::Type *element = builder.getIntNTy(8 * vectors.elementBytes());
  Registers zero = packWords(builder, llvm::Constant::getNullValue(element));
  emitter.ifThen(isFirst, [&] {
    for (unsigned first = 0; first < vectors.order().size(); first += vectors.width()) {
      Registers masks = masksAt(first);
      llvm::Value *vector =
          llvm::PoisonValue::get(llvm::FixedVectorType::get(element, vectors.width()));
      for (unsigned number = 0; number < vectors.width(); ++number) {
        GlobalAccess access{
            emitter.offsetBy(vectors.pointerAt(first), number * vectors.elementBytes()),
            masks[number % masks.size()]};
        Registers loaded =
            unpackWords(builder, emitter.primitives.loadGlobal(access, zero), element);
        vector = builder.CreateInsertElement(vector, loaded.front(), number);
      }
      builder.CreateAlignedStore(vector, targetAt(first), llvm::Align(bytes));
    }
  });
}

static void lowerCopy(ThreadEmitter &emitter, AsyncCopyOp op) {
  llvm::Value *isAligned = ThreadCopy(emitter, op).testAlignment();
  if (!isAligned)
    return ThreadCopy(emitter, op).start();
  emitter.ifThenElse(
      isAligned, [&] { return ThreadCopy(emitter, op).start(), Registers(); },
      [&] { return ThreadCopy(emitter, op).moveElements(), Registers(); });
}

void addAsyncCopyLowerings(ThreadEmitter &emitter) {
  emitter.on<AsyncCopyOp>(lowerCopy);
  emitter.on<AsyncCommitOp>([](ThreadEmitter &self, AsyncCommitOp) {
    InlinePtx(self.builder).emit("cp.async.commit_group;");
  });
  emitter.on<AsyncWaitOp>([](ThreadEmitter &self, AsyncWaitOp op) {
    InlinePtx(self.builder).emit(fmt::format("cp.async.wait_group {};", op.getPending()));
  });
  emitter.on<AsyncArriveOp>([](ThreadEmitter &self, AsyncArriveOp op) {
    InlinePtx ptx(self.builder);
    ptx.emit(fmt::format("cp.async.mbarrier.arrive{}.shared::cta.b64 [{}];",
                         op.getExtra() ? "" : ".noinc",
                         ptx.input(self.getScalar(op.getBarrier()))));
  });
}

} // namespace tritonc::nvidia
