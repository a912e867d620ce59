// `cp.async`: each thread copies 4 to 16 bytes to shared memory, without its registers.

#include "NVIDIA/Async/Lowerings.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/Lowering/GlobalAccesses.h"
#include "TileGPU/Lowering/SharedTransfer.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

/// A copy whose source size is 0 reads nothing and writes zeros. LLVM would make a select of each
/// term of the mask, where ptxas chains the comparisons into one predicate.
static llvm::Value *sourceSize(llvm::IRBuilder<> &builder, ArrayRef<llvm::Value *> masks,
                               unsigned bytes) {
  llvm::Value *size = nullptr;
  for (auto [number, mask] : llvm::enumerate(masks)) {
    InlinePtx ptx(builder);
    std::string longer = ptx.output(builder.getInt32Ty());
    std::string shorter = size ? ptx.input(size) : "0";
    size = ptx.emit(fmt::format("selp.u32 {}, {}, {}, {};", longer,
                                (number + 1) * bytes / masks.size(), shorter, ptx.input(mask)),
                    InlinePtx::Effects::None)
               .front();
  }
  return size;
}

static void lowerCopy(ThreadEmitter &emitter, AsyncCopyOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  MemDescType member = op.getTarget().getType();
  Layout layout = emitter.layoutOf(op.getPointer());
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  unsigned bytes = vectors.width() * member.getElementBytes();
  BitMatrix elementOffsets = member.getOffsets();
  BitMatrix offsets;
  for (uint32_t column : elementOffsets.columns())
    offsets.append(column * member.getElementBytes());

  SharedAddresses addresses(emitter, emitter.getScalar(op.getTarget()), offsets.after(layout.lanes),
                            offsets.after(layout.warps));
  llvm::Value *isFirst = emitter.isFirstReplica(layout);
  Registers ragged;
  if (op.getAccess().getRagged())
    ragged = vectors.order().arrange(emitter.get(op.getMask()));
  for (unsigned first = 0; first < vectors.order().size(); first += vectors.width()) {
    InlinePtx ptx(builder);
    std::string guard = ptx.guard(isFirst);
    std::string target = ptx.input(addresses.at(offsets(vectors.order().indexAt(first))));
    std::string source = ptx.input(vectors.pointerAt(first));
    std::string size;
    if (!ragged.empty())
      size = ", " +
             ptx.input(sourceSize(builder, ArrayRef(ragged).slice(first, vectors.width()), bytes));
    else if (op.getMask())
      size = ", " + ptx.input(sourceSize(builder, vectors.maskAt(first), bytes));
    ptx.emit(fmt::format("{}cp.async.{}.shared.global [{}], [{}], {}{};", guard,
                         bytes == 16 ? "cg" : "ca", target, source, bytes, size));
  }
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
    ptx.emit(fmt::format("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [{}];",
                         ptx.input(self.getScalar(op.getBarrier()))));
  });
}

} // namespace tritonc::nvidia
