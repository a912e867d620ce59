#include "AMD/Primitives.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Lowering/Packing.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"
#include "llvm/IR/Module.h"

#include <fmt/format.h>

using namespace mlir;
using namespace llvm::Intrinsic;

namespace tritonc::amd {

static constexpr unsigned kConstantAddressSpace = 4;

void waitForCounters(llvm::IRBuilderBase &builder, Counters left) {
  constexpr unsigned kAllExports = 7 << 4;
  builder.CreateIntrinsic(amdgcn_s_waitcnt,
                          {builder.getInt32(left.global % 16 | kAllExports | left.shared << 8 |
                                            left.global / 16 << 14)});
}

void Primitives::markKernel(llvm::Function &function, func::FuncOp kernel) {
  using namespace tilegpu;
  LaunchShape launch = launchOf(kernel);
  threads = launch.warps * chip.warpSize;
  ordersSharedOnly = kernel->hasAttr(kSharedOnlyBarriersAttr);
  avoidsRelease = ordersSharedOnly && chip.loadsInLaneOrder && contains<AsyncCopyOp>(kernel);
  function.setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
  function.addFnAttr("amdgpu-flat-work-group-size", fmt::format("{0},{0}", threads));
  function.addFnAttr("uniform-work-group-size", "true");
  // Blocks have one axis, so the hardware need not supply the others.
  function.addFnAttr("amdgpu-no-workitem-id-y");
  function.addFnAttr("amdgpu-no-workitem-id-z");
  if (launch.residentWarps)
    function.addFnAttr("amdgpu-waves-per-eu", std::to_string(launch.residentWarps));
}

llvm::Value *Primitives::threadId() {
  llvm::CallInst *id = builder.CreateIntrinsic(amdgcn_workitem_id_x, {});
  id->addRangeRetAttr(llvm::ConstantRange(APInt(32, 0), APInt(32, threads)));
  return id;
}

llvm::Value *Primitives::blockId(unsigned axis) {
  static constexpr ID ids[] = {amdgcn_workgroup_id_x, amdgcn_workgroup_id_y, amdgcn_workgroup_id_z};
  return builder.CreateIntrinsic(ids[axis], {});
}

/// The runtime's hidden arguments start with the grid's size in blocks.
llvm::Value *Primitives::blockCount(unsigned axis) {
  llvm::Type *i32 = builder.getInt32Ty();
  return builder.CreateLoad(
      i32,
      builder.CreateConstGEP1_32(i32, builder.CreateIntrinsic(amdgcn_implicitarg_ptr, {}), axis));
}

/// A barrier instruction waits for no memory access; the fences around it do. On RDNA a full
/// fence also waits for the global loads that were meant to run ahead.
void Primitives::synchronize(ID barrier, StringRef scope) {
  auto fence = [&](llvm::AtomicOrdering ordering, StringRef within) {
    llvm::FenceInst *instruction =
        builder.CreateFence(ordering, builder.getContext().getOrInsertSyncScopeID(within));
    if (ordersSharedOnly)
      instruction->setMetadata(
          llvm::LLVMContext::MD_mmra,
          llvm::MMRAMetadata::getTagMD(builder.getContext(), "amdgpu-synchronize-as", "local"));
  };
  fence(llvm::AtomicOrdering::Release, avoidsRelease ? "wavefront" : scope);
  if (avoidsRelease && scope == "workgroup")
    waitForCounters(builder, {.shared = 0});
  builder.CreateIntrinsic(barrier, {});
  fence(llvm::AtomicOrdering::Acquire, scope);
}

void Primitives::barrier(const tilegpu::Partition &) { synchronize(amdgcn_s_barrier, "workgroup"); }

void Primitives::warpBarrier() { synchronize(amdgcn_wave_barrier, "wavefront"); }

llvm::Value *Primitives::shuffle(llvm::Value *word, llvm::Value *lane) {
  if (isa<llvm::Constant>(lane))
    return builder.CreateIntrinsic(amdgcn_readlane, {word->getType()}, {word, lane});
  return builder.CreateIntrinsic(amdgcn_ds_bpermute, {builder.CreateShl(lane, 2), word});
}

/// RDNA's own counter has only 20 bits, so there the device's timer stands in.
llvm::Value *Primitives::readCycles(bool pinsArithmetic) {
  if (pinsArithmetic)
    builder.CreateIntrinsic(amdgcn_sched_barrier, {builder.getInt32(0)});
  return builder.CreateTrunc(chip.warpSize == 64 ? builder.CreateIntrinsic(amdgcn_s_memtime, {})
                                                 : readNanoseconds(),
                             builder.getInt32Ty());
}

llvm::Value *Primitives::readNanoseconds() {
  constexpr unsigned kGetRealTime = 131, kNanosecondsPerTick = 10;
  llvm::Value *ticks = chip.warpSize == 64
                           ? builder.CreateIntrinsic(amdgcn_s_memrealtime, {})
                           : builder.CreateIntrinsic(amdgcn_s_sendmsg_rtn, {builder.getInt64Ty()},
                                                     {builder.getInt32(kGetRealTime)});
  return builder.CreateMul(ticks, builder.getInt64(kNanosecondsPerTick));
}

llvm::Value *Primitives::moveWithDpp(llvm::Value *word, unsigned control) {
  llvm::Value *all = builder.getInt32(15);
  return builder.CreateIntrinsic(amdgcn_update_dpp, {word->getType()},
                                 {llvm::PoisonValue::get(word->getType()), word,
                                  builder.getInt32(control), all, all, builder.getTrue()});
}

/// Within a row of 16 lanes, DPP moves a value as part of the instruction that uses it. Further
/// than that, most chips have to go through the crossbar of shared memory.
llvm::Value *Primitives::shuffleXor(llvm::Value *word, unsigned laneMask) {
  constexpr unsigned kQuadIdentity = 0xe4, kRotateBy8 = 0x128, kMirrorHalves = 0x141, kXor = 0x160;
  if (laneMask < 4)
    return moveWithDpp(word, kQuadIdentity ^ laneMask * 0x55);
  if (laneMask < 16 && chip.isRdna())
    return moveWithDpp(word, kXor | laneMask);
  if (laneMask < 8)
    return shuffleXor(moveWithDpp(word, kMirrorHalves), laneMask ^ 7);
  if (laneMask == 8)
    return moveWithDpp(word, kRotateBy8);
  llvm::Value *no = builder.getFalse();
  if (laneMask == 16 && chip.isRdna())
    return builder.CreateIntrinsic(
        amdgcn_permlanex16, {word->getType()},
        {word, word, builder.getInt32(0x76543210), builder.getInt32(0xfedcba98), no, no});
  if (llvm::isPowerOf2_32(laneMask) && chip.generation == Generation::Cdna4) {
    llvm::Value *pair = builder.CreateIntrinsic(
        laneMask == 16 ? amdgcn_permlane16_swap : amdgcn_permlane32_swap, {word, word, no, no});
    return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(threadId(), laneMask)),
                                builder.CreateExtractValue(pair, 1),
                                builder.CreateExtractValue(pair, 0));
  }
  if (laneMask < 32)
    return builder.CreateIntrinsic(amdgcn_ds_swizzle,
                                   {word, builder.getInt32(laneMask << 10 | 31)});
  return shuffle(word,
                 builder.CreateXor(builder.CreateAnd(threadId(), chip.warpSize - 1), laneMask));
}

Primitives::Values Primitives::loadColumn(llvm::Value *quarter) {
  unsigned rows = chip.columnLoadRows;
  llvm::Value *column =
      builder.CreateIntrinsic(rows == 8 ? amdgcn_ds_load_tr16_b128 : amdgcn_ds_read_tr16_b64,
                              {llvm::FixedVectorType::get(builder.getInt16Ty(), rows)}, {quarter});
  return tilegpu::unpackVector(
      builder,
      builder.CreateBitCast(column, llvm::FixedVectorType::get(builder.getInt32Ty(), rows / 2)));
}

/// These functions stay declarations, which the emulator knows, until instructions are selected.
llvm::Value *Primitives::callRuntime(StringRef name, ArrayRef<llvm::Value *> arguments) {
  auto types = llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
  auto *type = llvm::FunctionType::get(builder.getInt64Ty(), types, /*isVarArg=*/false);
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(("__ockl_" + name).str(), type),
      arguments);
}

llvm::Value *Primitives::appendText(llvm::Value *message, StringRef text, bool isLast) {
  llvm::Value *bytes = builder.CreateAddrSpaceCast(
      builder.CreateGlobalString(text, "text", kConstantAddressSpace), builder.getPtrTy());
  return callRuntime("printf_append_string_n",
                     {message, bytes, builder.getInt64(text.size() + 1), builder.getInt32(isLast)});
}

void Primitives::print(StringRef format, ArrayRef<llvm::Value *> arguments) {
  constexpr size_t kPerCall = 7;
  llvm::Value *message =
      appendText(callRuntime("printf_begin", builder.getInt64(0)), format, arguments.empty());
  while (!arguments.empty()) {
    ArrayRef<llvm::Value *> some = arguments.take_front(kPerCall);
    arguments = arguments.drop_front(some.size());
    Values operands = {message, builder.getInt32(some.size())};
    for (llvm::Value *argument : some)
      operands.push_back(builder.CreateZExtOrBitCast(argument, builder.getInt64Ty()));
    operands.append(kPerCall - some.size(), builder.getInt64(0));
    operands.push_back(builder.getInt32(arguments.empty()));
    message = callRuntime("printf_append_args", operands);
  }
}

void Primitives::failAssertion(StringRef message, StringRef file, unsigned line) {
  llvm::Value *report = appendText(callRuntime("fprintf_stderr_begin", {}),
                                   "device assertion failed: %s\n", /*isLast=*/false);
  appendText(report, fmt::format("{} at {}:{}", message.str(), file.str(), line),
             /*isLast=*/true);
  builder.CreateIntrinsic(trap, {});
}

} // namespace tritonc::amd
