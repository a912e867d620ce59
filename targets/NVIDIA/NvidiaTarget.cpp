#include "NVIDIA/NvidiaTarget.h"

#include "NVIDIA/Assembler.h"
#include "NVIDIA/Async/Async.h"
#include "NVIDIA/Backend.h"
#include "NVIDIA/Chips.h"
#include "NVIDIA/Matrix/Matrix.h"
#include "NVIDIA/Primitives.h"
#include "NVIDIA/Scalars.h"
#include "NVIDIA/Toolkit.h"
#include "TileGPU/IR/Kernel.h"
#include "TileGPU/Lowering/ThreadEmitter.h"

#include "llvm/IR/IntrinsicsNVPTX.h"

namespace tritonc::nvidia {

static bool awaitsPreviousKernel(mlir::func::FuncOp kernel) {
  auto stopAtWait = [](tile::InlineAsmOp op) {
    return op.getText().contains("griddepcontrol.wait") ? mlir::WalkResult::interrupt()
                                                        : mlir::WalkResult::advance();
  };
  return kernel.walk(stopAtWait).wasInterrupted();
}

/// LLVM would reject these too, but with no source position.
static void checkConstraints(mlir::func::FuncOp kernel, tilegpu::ThreadEmitter &emitter) {
  kernel.walk([&](tile::InlineAsmOp op) {
    for (llvm::StringRef constraint : llvm::split(op.getConstraints(), ',')) {
      llvm::StringRef kind = constraint.trim(" =&");
      if (!kind.starts_with("~") && kind.find_first_not_of("bchrlqfdNni0123456789") != kind.npos)
        emitter.fail(op, "`" + constraint.trim() + "` is not a constraint of PTX, which has " +
                             "b, c, h, r, l, f and d for registers and n for constants");
    }
  });
}

namespace {
class NvidiaTarget final : public Target {
public:
  explicit NvidiaTarget(const Chip &chip) : description(chip) {}

  const Chip &chip() const override { return description; }

  llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &options) const override {
    std::vector<std::string> paths;
    for (llvm::StringRef name : {"ptxas", "fatbinary"})
      if (llvm::Error error = findTool(name, options).moveInto(paths.emplace_back()))
        return error;
    if (llvm::Error error = findLibdevice(options).moveInto(paths.emplace_back()))
      return error;
    return paths;
  }

  llvm::Expected<std::unique_ptr<llvm::Module>>
  lower(mlir::ModuleOp source, llvm::LLVMContext &context,
        const CodegenOptions &options) const override {
    mlir::func::FuncOp kernel = tile::kernelOf(source);
    Backend backend(description);
    std::unique_ptr<llvm::Module> module = backend.createModule(kernel.getName(), context);

    unsigned capability = computeCapability(description);
    llvm::IRBuilder<> builder(context);
    BitcodeLibrary libdevice(*module, [&] { return findLibdevice(options); });
    Primitives primitives(builder, capability);
    Scalars scalars(builder, options.fpFusion, capability, tilegpu::Kernel(kernel).choices.packsF32,
                    libdevice);
    tilegpu::ThreadEmitter emitter(builder, description, primitives, scalars);
    addMatrixLowerings(emitter, capability);
    bool mustWait = options.dependentLaunch && capability >= 90 &&
                    !(options.sourceMayWait && awaitsPreviousKernel(kernel));
    // Nothing lets the next kernel in early: its waiting blocks cost up to 15% of a short kernel.
    auto followPreviousKernel = [&] {
      if (std::exchange(mustWait, false))
        builder.CreateIntrinsic(llvm::Intrinsic::nvvm_griddepcontrol_wait, {});
    };
    addAsyncLowerings(emitter, followPreviousKernel);
    checkConstraints(kernel, emitter);
    llvm::Error emitted = emitter.emitKernel(kernel, *module, options.lineInfo);
    // A missing library is the cause of any call that then failed.
    if (llvm::Error error = libdevice.link()) {
      consumeError(std::move(emitted));
      return error;
    }
    if (emitted)
      return emitted;
    builder.SetInsertPointPastAllocas(&emitter.function());
    followPreviousKernel();
    if (llvm::Error error = backend.optimize(*module))
      return error;
    return module;
  }

  llvm::Expected<std::string> emitAssembly(llvm::Module &module,
                                           const CodegenOptions &) const override {
    return Backend(description).emitAssembly(module);
  }

  llvm::Expected<DeviceImage> assemble(llvm::ArrayRef<std::string> assemblies,
                                       const CodegenOptions &options) const override {
    return assemblePtx(description, assemblies, options);
  }

private:
  const Chip &description;
};
} // namespace

llvm::ArrayRef<const Target *> targets() {
  static const std::vector<NvidiaTarget> owned(chips().begin(), chips().end());
  static const auto pointers =
      llvm::map_to_vector(owned, [](const Target &target) { return &target; });
  return pointers;
}

const Target *findTarget(llvm::StringRef name) {
  for (const Target *target : targets())
    if (target->chip().name == name)
      return target;
  return nullptr;
}

} // namespace tritonc::nvidia
