// ptxas is an optimizing compiler itself, and the lowering emits code that is unrolled and free of
// memory variables already. So LLVM only has to remove what is redundant, and a short list of
// passes does that in a fraction of the time of -O3.

#include "NVIDIA/Backend.h"

#include "NVIDIA/Assembler.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace tritonc::nvidia {

/// That of CUDA 12.8, the first to know every chip in the table.
static constexpr StringLiteral kPtxVersion = "+ptx87";

static constexpr StringLiteral kPasses =
    "nvvm-reflect,"
    "function(simplifycfg),always-inline,globaldce,"
    "function(sroa,early-cse,simplifycfg,adce,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),early-cse,adce,simplifycfg)";

static const llvm::Target &initializeBackEnd(const Triple &triple) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // Makes shared pointers 32 bits wide. LLVM offers no other way to ask for it.
  cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "nvptx-short-ptr", "true");
  std::string unused;
  return *TargetRegistry::lookupTarget(triple, unused);
}

Backend::Backend(const Chip &chip) {
  Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target &target = initializeBackEnd(triple);
  machine.reset(target.createTargetMachine(triple, architectureOf(chip), kPtxVersion, {},
                                           std::nullopt, std::nullopt, CodeGenOptLevel::Default));
}

Backend::~Backend() = default;

std::unique_ptr<Module> Backend::createModule(StringRef name, LLVMContext &context) const {
  auto module = std::make_unique<Module>(name, context);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  return module;
}

/// Several modules are joined into one PTX file, so each needs its own private names.
static void prefixPrivateNames(Module &module) {
  for (GlobalValue &value : module.global_values())
    if (value.hasLocalLinkage())
      value.setName(module.getName() + "_" + value.getName());
}

Error Backend::optimize(Module &module) const {
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    return createStringError("the lowering made invalid LLVM IR: " + problems);

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager calls;
  ModuleAnalysisManager modules;
  PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, kPasses))
    return error;
  passes.run(module, modules);
  prefixPrivateNames(module);
  return Error::success();
}

namespace {
/// Keeps errors, such as a bad constraint in inline assembly, from ending the process.
struct ErrorCollector final : DiagnosticHandler {
  explicit ErrorCollector(std::string &firstError) : firstError(firstError) {}

  bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
    if (diagnostic.getSeverity() == DS_Error && firstError.empty()) {
      raw_string_ostream stream(firstError);
      DiagnosticPrinterRawOStream printer(stream);
      diagnostic.print(printer);
    }
    return true;
  }

  std::string &firstError;
};
} // namespace

Expected<std::string> Backend::emitPtx(Module &module) const {
  SmallString<0> ptx;
  raw_svector_ostream stream(ptx);
  legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::AssemblyFile);

  LLVMContext &context = module.getContext();
  std::string firstError;
  std::unique_ptr<DiagnosticHandler> outer = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(firstError));
  passes.run(module);
  context.setDiagnosticHandler(std::move(outer));
  if (!firstError.empty())
    return createStringError(firstError);
  return ptx.str().str();
}

} // namespace tritonc::nvidia
