#include "Support/LlvmBackend.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace tritonc {

std::mutex &llvmRegistryMutex() {
  static std::mutex mutex;
  return mutex;
}

LlvmBackend::LlvmBackend(const Description &description) {
  static StringSet<> initialized;
  std::scoped_lock lock(llvmRegistryMutex());
  if (initialized.insert(description.triple).second)
    description.initialize();
  Triple triple(description.triple);
  std::string unused;
  auto relocation = description.isPositionIndependent ? std::optional(Reloc::PIC_) : std::nullopt;
  machine.reset(TargetRegistry::lookupTarget(triple, unused)
                    ->createTargetMachine(triple, description.processor, description.features, {},
                                          relocation));
}

LlvmBackend::~LlvmBackend() = default;

std::unique_ptr<Module> LlvmBackend::createModule(StringRef name, LLVMContext &context) const {
  auto module = std::make_unique<Module>(name, context);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());
  return module;
}

Error LlvmBackend::optimize(Module &module, StringRef pipeline) const {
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
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(module, modules);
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

/// Skips the optional passes of instruction selection whose time grows with the square of the size.
struct QuadraticPassGate final : OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef name, StringRef) const override {
    return name != "codegenprepare" && name != "slsr";
  }
};
} // namespace

/// Strength reduction compares each multiple of a value with all earlier ones.
static bool hasManyMultiples(const Module &module) {
  constexpr unsigned kMany = 64;
  DenseMap<const Value *, unsigned> counts;
  for (const Function &function : module)
    for (const Instruction &product : instructions(function))
      if (product.getOpcode() == Instruction::Mul && isa<ConstantInt>(product.getOperand(1)) &&
          ++counts[product.getOperand(0)] > kMany)
        return true;
  return false;
}

static Expected<std::string> emitFile(TargetMachine &machine, Module &module,
                                      CodeGenFileType type) {
  SmallString<0> text;
  raw_svector_ostream stream(text);
  legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr, type);

  LLVMContext &context = module.getContext();
  std::string firstError;
  std::unique_ptr<DiagnosticHandler> outer = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(firstError));
  constexpr unsigned kLongModuleInstructions = 8000;
  OptPassGate &outerGate = context.getOptPassGate();
  QuadraticPassGate gate;
  if (module.getInstructionCount() > kLongModuleInstructions || hasManyMultiples(module))
    context.setOptPassGate(gate);
  passes.run(module);
  context.setOptPassGate(outerGate);
  context.setDiagnosticHandler(std::move(outer));
  if (!firstError.empty())
    return createStringError(firstError);
  return text.str().str();
}

Expected<std::string> LlvmBackend::emitAssembly(Module &module) const {
  return emitFile(*machine, module, CodeGenFileType::AssemblyFile);
}

Expected<std::string> LlvmBackend::emitObject(Module &module) const {
  return emitFile(*machine, module, CodeGenFileType::ObjectFile);
}

} // namespace tritonc
