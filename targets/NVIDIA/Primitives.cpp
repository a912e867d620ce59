#include "NVIDIA/Primitives.h"

#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/TileGPUDialect.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace mlir;
using namespace llvm::Intrinsic;

namespace tritonc::nvidia {

static constexpr unsigned kWarpSize = 32;
static constexpr uint32_t kAllLanes = ~0U;

void Primitives::markKernel(llvm::Function &function, func::FuncOp kernel) {
  using namespace tilegpu;
  LaunchShape launch = launchOf(kernel);
  threads = launch.warps * kWarpSize;
  function.setCallingConv(llvm::CallingConv::PTX_Kernel);
  function.addFnAttr("nvvm.reqntid", std::to_string(threads));
  if (launch.registers)
    function.addFnAttr("nvvm.maxnreg", std::to_string(launch.registers));
  if (launch.clusterBlocks > 1)
    function.addFnAttr("nvvm.cluster_dim", std::to_string(launch.clusterBlocks) + ",1,1");
}

void Primitives::markTensorMap(llvm::Argument &parameter) {
  llvm::AttrBuilder attributes(builder.getContext());
  attributes.addByValAttr(llvm::ArrayType::get(builder.getInt8Ty(), 128));
  attributes.addAlignmentAttr(64);
  attributes.addAttribute("nvvm.grid_constant");
  parameter.addAttrs(attributes);
}

llvm::Value *Primitives::threadId() {
  llvm::CallInst *id = builder.CreateIntrinsic(nvvm_read_ptx_sreg_tid_x, {});
  id->addRangeRetAttr(llvm::ConstantRange(APInt(32, 0), APInt(32, threads)));
  return id;
}

llvm::Value *Primitives::blockId(unsigned axis) {
  static constexpr ID ids[] = {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y,
                               nvvm_read_ptx_sreg_ctaid_z};
  return builder.CreateIntrinsic(ids[axis], {});
}

llvm::Value *Primitives::blockCount(unsigned axis) {
  static constexpr ID ids[] = {nvvm_read_ptx_sreg_nctaid_x, nvvm_read_ptx_sreg_nctaid_y,
                               nvvm_read_ptx_sreg_nctaid_z};
  return builder.CreateIntrinsic(ids[axis], {});
}

void Primitives::barrier(const tilegpu::Partition &partition) {
  llvm::Value *id = builder.getInt32(partition.barrierId);
  if (partition.barrierId == 0)
    builder.CreateIntrinsic(nvvm_barrier_cta_sync_aligned_all, {id});
  else
    builder.CreateIntrinsic(nvvm_barrier_cta_sync_aligned_count,
                            {id, builder.getInt32(partition.warps * kWarpSize)});
}

void Primitives::warpBarrier() {
  builder.CreateIntrinsic(nvvm_bar_warp_sync, {builder.getInt32(kAllLanes)});
}

llvm::Value *Primitives::shuffle(llvm::Value *word, llvm::Value *lane) {
  return builder.CreateIntrinsic(nvvm_shfl_sync_idx_i32, {builder.getInt32(kAllLanes), word, lane,
                                                          builder.getInt32(kWarpSize - 1)});
}

llvm::Value *Primitives::shuffleXor(llvm::Value *word, unsigned laneMask) {
  return builder.CreateIntrinsic(nvvm_shfl_sync_bfly_i32,
                                 {builder.getInt32(kAllLanes), word, builder.getInt32(laneMask),
                                  builder.getInt32(kWarpSize - 1)});
}

llvm::Value *Primitives::redux(ID id, llvm::Value *word) {
  return builder.CreateIntrinsic(id, {word, builder.getInt32(kAllLanes)});
}

/// `redux` takes only integers. Floats sort as integers do once a negative one's magnitude is
/// inverted, and a NaN can be sent to whichever end makes it win or lose.
llvm::Value *Primitives::reduceFloats(llvm::Value *value, bool takesMax, bool keepsNaN) {
  auto invertNegative = [&](llvm::Value *bits) {
    return builder.CreateXor(bits, builder.CreateAnd(builder.CreateAShr(bits, 31), INT32_MAX));
  };
  llvm::Value *key =
      builder.CreateSelect(builder.CreateFCmpUNO(value, value),
                           builder.getInt32(takesMax == keepsNaN ? INT32_MAX : INT32_MIN),
                           invertNegative(builder.CreateBitCast(value, builder.getInt32Ty())));
  llvm::Value *best = redux(takesMax ? nvvm_redux_sync_max : nvvm_redux_sync_min, key);
  return builder.CreateBitCast(invertNegative(best), value->getType());
}

llvm::Value *Primitives::reduceWarp(Operation *combiner, llvm::Value *value) {
  if (capability < 80)
    return nullptr;
  llvm::Type *type = value->getType();
  if (type->isFloatTy()) {
    if (!isa<arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp, arith::MinimumFOp>(combiner))
      return nullptr;
    return reduceFloats(value, isa<arith::MaxNumFOp, arith::MaximumFOp>(combiner),
                        isa<arith::MaximumFOp, arith::MinimumFOp>(combiner));
  }
  ID id = TypeSwitch<Operation *, ID>(combiner)
              .Case([](arith::AddIOp) { return nvvm_redux_sync_add; })
              .Case([](arith::AndIOp) { return nvvm_redux_sync_and; })
              .Case([](arith::OrIOp) { return nvvm_redux_sync_or; })
              .Case([](arith::XOrIOp) { return nvvm_redux_sync_xor; })
              .Case([](arith::MaxSIOp) { return nvvm_redux_sync_max; })
              .Case([](arith::MinSIOp) { return nvvm_redux_sync_min; })
              .Case([](arith::MaxUIOp) { return nvvm_redux_sync_umax; })
              .Case([](arith::MinUIOp) { return nvvm_redux_sync_umin; })
              .Default(ID{not_intrinsic});
  if (id == not_intrinsic || type->getScalarSizeInBits() > 32)
    return nullptr;
  bool isSigned = isa<arith::MaxSIOp, arith::MinSIOp>(combiner);
  return builder.CreateTrunc(
      redux(id, builder.CreateIntCast(value, builder.getInt32Ty(), isSigned)), type);
}

Primitives::Values Primitives::loadMatrices(llvm::Value *row, unsigned count, bool transposed) {
  static constexpr ID ids[][2] = {
      {nvvm_ldmatrix_sync_aligned_m8n8_x1_b16, nvvm_ldmatrix_sync_aligned_m8n8_x1_trans_b16},
      {nvvm_ldmatrix_sync_aligned_m8n8_x2_b16, nvvm_ldmatrix_sync_aligned_m8n8_x2_trans_b16},
      {nvvm_ldmatrix_sync_aligned_m8n8_x4_b16, nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16}};
  llvm::CallInst *all =
      builder.CreateIntrinsic(ids[llvm::Log2_32(count)][transposed], {row->getType()}, {row});
  // The intrinsic reads through the pointers of other lanes too.
  all->setConvergent();
  if (count == 1)
    return {all};
  Values words;
  for (unsigned number = 0; number < count; ++number)
    words.push_back(builder.CreateExtractValue(all, number));
  return words;
}

void Primitives::storeMatrices(llvm::Value *row, ArrayRef<llvm::Value *> words, bool transposed) {
  static constexpr ID ids[][2] = {
      {nvvm_stmatrix_sync_aligned_m8n8_x1_b16, nvvm_stmatrix_sync_aligned_m8n8_x1_trans_b16},
      {nvvm_stmatrix_sync_aligned_m8n8_x2_b16, nvvm_stmatrix_sync_aligned_m8n8_x2_trans_b16},
      {nvvm_stmatrix_sync_aligned_m8n8_x4_b16, nvvm_stmatrix_sync_aligned_m8n8_x4_trans_b16}};
  Values arguments = {row};
  llvm::append_range(arguments, words);
  builder
      .CreateIntrinsic(ids[llvm::Log2_32(words.size())][transposed], {row->getType()}, arguments)
      ->setConvergent();
}

llvm::Value *Primitives::readCycles(bool pinsArithmetic) {
  InlinePtx ptx(builder);
  // ptxas moves nothing across a profiler event.
  std::string text = std::string(pinsArithmetic ? "pmevent 0; " : "") + "mov.u32 " +
                     ptx.output(builder.getInt32Ty()) + ", %clock;";
  return ptx.emit(text, InlinePtx::Effects::Ordered).front();
}

llvm::Value *Primitives::readNanoseconds() {
  InlinePtx ptx(builder);
  std::string text = "mov.u64 " + ptx.output(builder.getInt64Ty()) + ", %globaltimer;";
  return ptx.emit(text, InlinePtx::Effects::Ordered).front();
}

llvm::Value *Primitives::string(StringRef text) {
  llvm::Value *&pointer = strings[text];
  if (!pointer)
    pointer =
        builder.CreateAddrSpaceCast(builder.CreateGlobalString(text, "text" + Twine(strings.size()),
                                                               tilegpu::kGlobalAddressSpace),
                                    builder.getPtrTy());
  return pointer;
}

void Primitives::callRuntime(StringRef name, llvm::Type *result,
                             ArrayRef<llvm::Value *> arguments) {
  auto types = llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
  builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                         name, llvm::FunctionType::get(result, types, /*isVarArg=*/false)),
                     arguments);
}

void Primitives::print(StringRef format, ArrayRef<llvm::Value *> arguments) {
  auto types = llvm::map_to_vector(arguments, [](llvm::Value *value) { return value->getType(); });
  auto *record = llvm::StructType::get(builder.getContext(), types);
  llvm::BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::Value *buffer = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(record);
  for (auto [number, argument] : llvm::enumerate(arguments))
    builder.CreateStore(argument, builder.CreateStructGEP(record, buffer, number));
  callRuntime("vprintf", builder.getInt32Ty(), {string(format), buffer});
}

void Primitives::failAssertion(StringRef message, StringRef file, unsigned line) {
  llvm::Value *kernel = string(builder.GetInsertBlock()->getParent()->getName());
  callRuntime("__assertfail", builder.getVoidTy(),
              {string(message), string(file), builder.getInt32(line), kernel,
               /*character size*/ builder.getInt64(1)});
}

} // namespace tritonc::nvidia
