#include "AMD/AmdTarget.h"

#include "AMD/Async.h"
#include "AMD/CodeObject.h"
#include "AMD/DeviceLibraries.h"
#include "AMD/LateFunctions.h"
#include "AMD/Primitives.h"
#include "AMD/Product.h"
#include "AMD/Scalars.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/TargetSelect.h"

namespace tritonc::amd {

/// The lowering emits code that is unrolled and free of memory variables already, and the back end
/// has passes of its own, so this only has to inline the libraries and remove what is redundant.
static constexpr llvm::StringLiteral kInlining = "function(simplifycfg),always-inline,globaldce,";
static constexpr llvm::StringLiteral kCleanUp =
    "function(sroa,early-cse,simplifycfg,adce,instcombine<no-verify-fixpoint>,loop-mssa(licm),"
    "early-cse,adce,simplifycfg),globaldce";
/// Finds the inputs that a kernel does not need, each of which would take registers.
static constexpr llvm::StringLiteral kFinishing = "amdgpu-attributor";

static void initializeBackEnd() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
}

/// Assembly for AMD asks for `v` and `s` registers. These letters are PTX's, though a scalar
/// instruction may spell its register `r` too.
static void rejectPtx(tilegpu::ThreadEmitter &emitter, mlir::func::FuncOp kernel) {
  kernel.walk([&](tile::InlineAsmOp op) {
    if (op.getText().ltrim().starts_with("s_"))
      return;
    for (llvm::StringRef constraint : llvm::split(op.getConstraints(), ','))
      if (llvm::is_contained({"b", "c", "d", "f", "h", "l", "r"}, constraint.trim("=& ")))
        emitter.fail(op, "this inline assembly has PTX's constraints, and " + emitter.chip.name +
                             " needs AMDGCN");
  });
}

/// LLVM after 22 starts each kernel for gfx1250 with a global access that is in no clause, and so
/// does all code that is known to run there.
static void startWithPrefetch(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL)
      continue;
    llvm::IRBuilder<> builder(&function.front(), function.front().begin());
    auto *type =
        llvm::FunctionType::get(builder.getVoidTy(), builder.getInt64Ty(), /*isVarArg=*/false);
    builder.CreateCall(llvm::InlineAsm::get(type,
                                            "v_nop\n\tglobal_prefetch_b8 v0, $0 scope:SCOPE_SE",
                                            "s", /*hasSideEffects=*/true),
                       builder.getInt64(0));
  }
}

namespace {
class AmdTarget final : public Target {
public:
  explicit AmdTarget(const AmdChip &chip) : description(chip) {}

  const Chip &chip() const override { return description; }

  /// A kernel that calls neither library compiles without them.
  llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &options) const override {
    std::vector<std::string> paths;
    for (llvm::StringRef name : {"ocml.bc", "ockl.bc"})
      if (auto path = llvm::expectedToOptional(findDeviceLibrary(name, options)))
        paths.push_back(*path);
    return paths;
  }

  llvm::Expected<std::unique_ptr<llvm::Module>>
  lower(mlir::ModuleOp source, llvm::LLVMContext &context,
        const CodegenOptions &options) const override {
    mlir::func::FuncOp kernel = tile::kernelOf(source);
    LlvmBackend backend = makeBackend();
    std::unique_ptr<llvm::Module> module = backend.createModule(kernel.getName(), context);
    module->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", kCodeObjectVersion);

    llvm::IRBuilder<> builder(context);
    BitcodeLibrary ocml(*module, [&] { return findDeviceLibrary("ocml.bc", options); });
    Primitives primitives(builder, description);
    Scalars scalars(builder, options.fpFusion, description, ocml);
    tilegpu::ThreadEmitter emitter(builder, description, primitives, scalars);
    emitter.on<tilegpu::MmaOp>([&](tilegpu::ThreadEmitter &, tilegpu::MmaOp op) {
      lowerProduct(emitter, op, description);
    });
    if (description.hasDirectLoads)
      addDirectLoadLowerings(emitter, kernel);
    if (description.hasTdm) {
      addMbarrierLowerings(emitter);
      addTdmLowerings(emitter, kernel);
    }
    rejectPtx(emitter, kernel);
    llvm::Error emitted = emitter.emitKernel(kernel, *module, options.lineInfo);
    // A missing library is the cause of any call that then failed.
    if (llvm::Error error = linkDeviceLibrary(ocml, *module, description)) {
      consumeError(std::move(emitted));
      return error;
    }
    if (emitted)
      return emitted;
    if (llvm::Error error = backend.optimize(*module, (kInlining + kCleanUp).str()))
      return error;
    return module;
  }

  llvm::Expected<std::string> emitAssembly(llvm::Module &module,
                                           const CodegenOptions &options) const override {
    replaceLateFunctions(module);
    for (llvm::Function &function : module)
      separateDirectLoads(function);
    if (description.generation == Generation::Cdna5)
      startWithPrefetch(module);
    std::string passes = kFinishing.str();
    if (module.getFunction("__ockl_printf_append_string_n")) {
      BitcodeLibrary ockl(module, [&] { return findDeviceLibrary("ockl.bc", options); });
      ockl.declare("__ockl_printf_append_string_n");
      if (llvm::Error error = linkDeviceLibrary(ockl, module, description))
        return error;
      passes = (kInlining + kCleanUp + "," + kFinishing).str();
    }
    LlvmBackend backend = makeBackend();
    if (llvm::Error error = backend.optimize(module, passes))
      return error;
    return backend.emitAssembly(module);
  }

  llvm::Expected<DeviceImage> assemble(llvm::ArrayRef<std::string> assemblies,
                                       const CodegenOptions &) const override {
    llvm::Expected<DeviceImage> image = makeCodeObject(makeBackend(), assemblies);
    if (image)
      image->chip = &description;
    return image;
  }

private:
  LlvmBackend makeBackend() const {
    // Allocating halves of registers is new in LLVM, and spills more. Triton turns it off too.
    llvm::StringRef features = description.generation == Generation::Rdna3 ? "-real-true16" : "";
    return LlvmBackend({initializeBackEnd, "amdgcn-amd-amdhsa", description.name, features});
  }

  const AmdChip &description;
};
} // namespace

llvm::ArrayRef<const Target *> targets() {
  static const std::vector<AmdTarget> owned(chips().begin(), chips().end());
  static const auto pointers =
      llvm::map_to_vector(owned, [](const Target &target) { return &target; });
  return pointers;
}

} // namespace tritonc::amd
