#include "CPU/CpuTarget.h"

#include "CPU/ProgramEmitter.h"
#include "CPU/SupportCode.h"
#include "Support/LlvmBackend.h"

#include "llvm/Support/TargetSelect.h"

namespace tritonc::cpu {

/// The loops are already vector loops, so they need only tidying.
constexpr llvm::StringLiteral pipeline =
    "always-inline,globaldce,function(sroa,early-cse<memssa>,simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop-mssa(licm),simplifycfg,adce)";

static void initializeX86() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
}

static void initializeAArch64() {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

static LlvmBackend backendFor(const llvm::Triple &triple) {
  const Architecture &architecture = triple.isAArch64() ? kAArch64 : kX86;
  const InstructionSet &least = architecture.levels.front();
  return LlvmBackend({triple.isAArch64() ? initializeAArch64 : initializeX86, architecture.triple,
                      least.processor(), least.features, /*isPositionIndependent=*/true});
}

void initializeLlvm() { backendFor(llvm::Triple(kX86.triple)); }

/// As in `tritonc_add.BLOCK_128.RELU_True`.
static std::string nameWithConstants(mlir::ModuleOp kernel, llvm::StringRef symbol) {
  constexpr size_t maxCharacters = 200;
  auto constants = kernel->getAttrOfType<mlir::StringAttr>(kConstantsAttr);
  std::string name = symbol.str();
  if (!constants || constants.empty())
    return name;
  name += '.';
  for (char c : constants.getValue().take_front(maxCharacters))
    if (c != '\'')
      name += c == ' ' ? '.' : llvm::isAlnum(c) ? c : '_';
  return name;
}

static llvm::Function *declareProgram(llvm::Module &module, llvm::StringRef symbol,
                                      const InstructionSet &instructions) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  auto *type = llvm::FunctionType::get(builder.getInt32Ty(), {pointer, pointer, pointer}, false);
  auto *function = llvm::Function::Create(type, llvm::Function::InternalLinkage,
                                          symbol + "." + instructions.name, module);
  std::string bits = std::to_string(32 * instructions.lanes);
  function->addFnAttr("target-cpu", instructions.processor());
  if (!instructions.features.empty())
    function->addFnAttr("target-features", instructions.features);
  function->addFnAttr("prefer-vector-width", bits);
  function->addFnAttr("min-legal-vector-width", bits);
  function->addFnAttr("no-builtins");
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->setUWTableKind(llvm::UWTableKind::Default);
  for (llvm::Argument &argument : function->args())
    argument.addAttr(llvm::Attribute::NoAlias);
  return function;
}

static void emitEntryPoint(llvm::Module &module, const LoweringOptions &options,
                           llvm::ArrayRef<llvm::Constant *> programs, uint64_t scratchBytes) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  llvm::Type *word = builder.getInt32Ty();
  // Weak, because two objects may hold the same kernel under the same name.
  auto *entry =
      llvm::Function::Create(llvm::FunctionType::get(word, {pointer, word, word, word}, false),
                             llvm::Function::WeakODRLinkage, options.symbol, module);
  entry->setVisibility(llvm::GlobalValue::HiddenVisibility);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));

  auto *tableType = llvm::ArrayType::get(pointer, programs.size());
  auto *table = new llvm::GlobalVariable(module, tableType, true, llvm::GlobalValue::PrivateLinkage,
                                         llvm::ConstantArray::get(tableType, programs));
  llvm::Value *detector =
      module.getOrInsertFunction(options.architecture.detector, word).getCallee();
  llvm::SmallVector<llvm::Value *> arguments = {table, detector, builder.getInt64(scratchBytes)};
  llvm::append_range(arguments, llvm::make_pointer_range(entry->args()));
  llvm::FunctionCallee launch = module.getOrInsertFunction(
      options.cooperative ? "tritoncLaunchCooperative" : "tritoncLaunch", word, pointer, pointer,
      builder.getInt64Ty(), pointer, word, word, word);
  builder.CreateRet(builder.CreateCall(launch, arguments));
}

llvm::Expected<std::unique_ptr<llvm::Module>>
lower(mlir::ModuleOp kernel, llvm::LLVMContext &context, const LoweringOptions &options) {
  LlvmBackend backend = backendFor(llvm::Triple(options.architecture.triple));
  std::unique_ptr<llvm::Module> module = backend.createModule("kernel", context);
  auto support = loadSupport(*module);
  if (!support)
    return support.takeError();

  mlir::func::FuncOp function = tile::kernelOf(kernel);
  tile::IndexAnalysis indices(function);
  llvm::SmallVector<llvm::Constant *> programs;
  uint64_t scratchBytes = 0;
  for (InstructionSet instructions :
       options.only ? llvm::ArrayRef(*options.only) : options.architecture.levels) {
    llvm::Function *program =
        declareProgram(*module, nameWithConstants(kernel, options.symbol), instructions);
    StoragePlan plan(function, indices, instructions.registerLine);
    if (plan.isInRegisters())
      instructions.lanes = instructions.registerLine;
    std::optional<tile::SourceLines> lines;
    if (options.lineInfo)
      lines.emplace(*program, function.getLoc(), tile::SourceLines::Form::Dwarf);
    ProgramEmitter emitter({function, plan, indices, instructions, **support, options.fpFusion,
                            lines ? &*lines : nullptr},
                           *program);
    if (mlir::failed(emitter.emitKernel()))
      return llvm::createStringError("the kernel cannot run on the CPU");
    programs.push_back(program);
    scratchBytes = std::max(scratchBytes, emitter.scratchBytes());
  }
  programs.resize(options.architecture.levels.size(), programs.back());
  emitEntryPoint(*module, options, programs, scratchBytes);

  if (llvm::Error error = linkVectorMath(*module, std::move(*support)))
    return error;
  if (llvm::Error error = backend.optimize(*module, pipeline))
    return error;
  return module;
}

llvm::Expected<std::string> emitObject(llvm::Module &module) {
  if (llvm::Error error = linkSupport(module))
    return error;
  return backendFor(module.getTargetTriple()).emitObject(module);
}

} // namespace tritonc::cpu
