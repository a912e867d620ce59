#include "HostKernel.h"
#include "Scheduler.h"

#include "Numerics/FloatFormat.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

namespace orc = llvm::orc;
using tritonc::numerics::FloatFormat;

namespace tritonc::emulator {

constexpr llvm::StringLiteral entrySymbol = "tritonc.entry";

// The conversions that x86 code calls for. A 16-bit float travels in the low bits of a `float`.
template <FloatFormat Format, typename Wide>
static float narrow(Wide value) {
  return llvm::bit_cast<float>(static_cast<uint32_t>(numerics::encode(Format, value)));
}

template <typename Wide>
static Wide widenHalf(float half) {
  return static_cast<Wide>(numerics::decode(FloatFormat::F16, llvm::bit_cast<uint32_t>(half)));
}

static llvm::Error defineRuntime(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  auto define = [&](llvm::StringRef name, auto *function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          llvm::JITSymbolFlags::Exported};
  };
  define(executeSymbol, &execute);
  define("__truncsfbf2", &narrow<FloatFormat::BF16, float>);
  define("__truncdfbf2", &narrow<FloatFormat::BF16, double>);
  define("__truncsfhf2", &narrow<FloatFormat::F16, float>);
  define("__truncdfhf2", &narrow<FloatFormat::F16, double>);
  define("__extendhfsf2", &widenHalf<float>);
  define("__extendhfdf2", &widenHalf<double>);
  return jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols)));
}

static llvm::Expected<std::unique_ptr<orc::LLJIT>> createJit() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  orc::JITTargetMachineBuilder machine{llvm::Triple(llvm::sys::getProcessTriple())};
  // Only features that change no result: the newer bf16 conversions flush denormals.
  llvm::StringMap<bool> available = llvm::sys::getHostCPUFeatures();
  for (const char *feature : {"sse4.2", "avx2", "f16c", "fma"})
    if (available.lookup(feature))
      machine.getFeatures().AddFeature(feature);
  // Most kernels take longer to compile than to run.
  machine.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
  return orc::LLJITBuilder()
      .setJITTargetMachineBuilder(std::move(machine))
      .setPlatformSetUp(orc::setUpInactivePlatform)
      .create();
}

static llvm::Expected<std::unique_ptr<llvm::Module>> copyInto(llvm::LLVMContext &context,
                                                              const llvm::Module &module) {
  llvm::SmallString<0> bitcode;
  llvm::raw_svector_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return llvm::parseBitcodeFile({bitcode, module.getName()}, context);
}

/// Adds a function that calls the kernel with the values in an array.
static void addEntry(llvm::Function &kernel) {
  llvm::IRBuilder<> builder(kernel.getContext());
  auto *entry = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, entrySymbol, kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  llvm::SmallVector<llvm::Value *> arguments;
  for (llvm::Argument &parameter : kernel.args())
    arguments.push_back(builder.CreateLoad(
        parameter.getType(),
        builder.CreateConstGEP1_32(builder.getInt64Ty(), entry->getArg(0), parameter.getArgNo())));
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

/// Unoptimized code may give every value a place of its own in the frame.
static size_t frameBytes(llvm::Function &function) {
  const llvm::DataLayout &layout = function.getDataLayout();
  size_t bytes = 0;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (auto *variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      bytes += variable->getAllocationSize(layout).value_or(llvm::TypeSize::getZero());
    if (instruction.getType()->isSized())
      bytes += 16 + 4 * layout.getTypeAllocSize(instruction.getType());
  }
  return bytes;
}

HostKernel::HostKernel() = default;
HostKernel::~HostKernel() = default;

llvm::Error HostKernel::translate(llvm::Module &module, const EntryPoint &entryPoint,
                                  const InstructionSet &instructions) {
  llvm::StringRef symbol = entryPoint.symbol;
  llvm::Function *kernel = module.getFunction(symbol);
  if (!kernel || kernel->isDeclaration())
    return llvm::createStringError("error: the module has no kernel '" + symbol + "'");
  module.setTargetTriple(jit->getTargetTriple());
  module.setDataLayout(jit->getDataLayout());
  module.setModuleInlineAsm("");
  parameterCount = kernel->arg_size();
  staticSharedBytes = placeSharedMemory(module, instructions, entryPoint.clusterBlocks > 1);
  constexpr size_t handlerStackBytes = 128 << 10;
  stackBytes = handlerStackBytes;
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    if (llvm::Error error = instrument(function, instructions, table))
      return error;
    llvm::stripDebugInfo(function);
    adaptToHost(function);
    stackBytes += frameBytes(function);
  }
  llvm::StripDebugInfo(module);
  // A kernel may have the name of a function that its host code calls, such as `exp2f`.
  kernel->setName("tritonc.kernel");
  addEntry(*kernel);
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<HostKernel>>
HostKernel::compile(const llvm::Module &module, const EntryPoint &entryPoint,
                    const InstructionSet &instructions) {
  std::unique_ptr<HostKernel> kernel(new HostKernel);
  if (llvm::Error error = createJit().moveInto(kernel->jit))
    return error;
  if (llvm::Error error = defineRuntime(*kernel->jit))
    return error;
  auto context = std::make_unique<llvm::LLVMContext>();
  context->setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> copy;
  if (llvm::Error error = copyInto(*context, module).moveInto(copy))
    return error;
  if (llvm::Error error = kernel->translate(*copy, entryPoint, instructions))
    return error;
  if (llvm::Error error = kernel->jit->addIRModule({std::move(copy), std::move(context)}))
    return error;
  llvm::Expected<orc::ExecutorAddr> address = kernel->jit->lookup(entrySymbol);
  if (!address)
    return address.takeError();
  kernel->entry = address->toPtr<void(const uint64_t *)>();
  return kernel;
}

} // namespace tritonc::emulator
