#include "Sanitizer.h"

#include "Origins.h"
#include "Passes.h"

#include "mlir/IR/Verifier.h"

namespace tritonc::sanitize {
namespace {

/// The interpreter runs no pass, and would compute all that folding has left behind.
void removeUnusedOps(mlir::func::FuncOp kernel) {
  std::vector<mlir::Operation *> ops;
  kernel.walk([&](mlir::Operation *op) {
    if (op->getNumResults() && !op->getNumRegions() && mlir::isMemoryEffectFree(op))
      ops.push_back(op);
  });
  for (mlir::Operation *op : llvm::reverse(ops))
    if (op->use_empty())
      op->erase();
}

/// The passes know the tile dialect alone: no layouts, shared memory or partitions.
bool isExplicit(mlir::func::FuncOp kernel) {
  auto isOfGpu = [](llvm::StringRef name) { return name.starts_with("tilegpu."); };
  bool found = false;
  kernel.walk([&](mlir::Operation *op) {
    found |= isOfGpu(op->getName().getStringRef());
    for (mlir::NamedAttribute attribute : op->getDiscardableAttrs())
      found |= isOfGpu(attribute.getName());
  });
  return found;
}

/// Shadows take several times the registers of their values. With a large tile's usual warps, a
/// thread spills so many that ptxas needs minutes.
void spreadOverMoreWarps(mlir::func::FuncOp kernel, unsigned warpSize, GenerationRequest &request) {
  constexpr int64_t elementsPerThread = 8;
  constexpr int64_t mostThreads = 1024;
  int64_t largest = 1;
  bool needsItsWarps = request.launch.cooperative;
  kernel.walk([&](mlir::Operation *op) {
    auto assembly = mlir::dyn_cast<tile::InlineAsmOp>(op);
    needsItsWarps |= assembly && !assembly.getPure();
    for (mlir::Type type : op->getResultTypes())
      largest = std::max(largest, tile::elementCount(type));
  });
  unsigned warps = std::min(largest / elementsPerThread, mostThreads) / warpSize;
  if (needsItsWarps || warps <= request.config.numWarps)
    return;
  request.config.numWarps = warps;
  request.config.choices.erase("maxnreg");
}

class InstrumentingGenerator : public CodeGenerator {
public:
  using Instrument = std::function<void(mlir::func::FuncOp, GenerationRequest &)>;

  InstrumentingGenerator(const CodeGenerator &plain, Instrument instrument)
      : CodeGenerator(plain), plain(plain), instrument(std::move(instrument)) {}

  llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &options) const override {
    return plain.findTools(options);
  }

  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp module,
                                          const GenerationRequest &request) const override {
    mlir::func::FuncOp kernel = tile::kernelOf(module);
    if (isExplicit(kernel)) {
      kernel.emitError("`--sanitize` cannot instrument a Gluon kernel");
      return llvm::createStringError("cannot instrument `" + request.symbol + "`");
    }
    GenerationRequest adapted = request;
    instrument(kernel, adapted);
    removeUnusedOps(kernel);
    if (mlir::failed(mlir::verify(module)))
      return llvm::createStringError("cannot instrument `" + request.symbol + "`");
    return plain.generate(module, adapted);
  }

  llvm::Expected<Image> link(llvm::ArrayRef<std::string> code,
                             const CodegenOptions &options) const override {
    return plain.link(code, options);
  }

private:
  const CodeGenerator &plain;
  Instrument instrument;
};

/// Reads the record after each launch, so that a host function stops at the first bad kernel.
class CheckingDevice : public Device {
public:
  CheckingDevice(std::unique_ptr<Device> device, uint64_t record, const DeviceOptions &options)
      : origins(options.sources, record), plain(std::move(device)),
        diagnostics(options.diagnostics) {
    info = plain->info;
  }

  llvm::Expected<uint64_t> allocate(llvm::StringRef name, size_t bytes) override {
    return plain->allocate(name, bytes);
  }
  void release(uint64_t address) override { plain->release(address); }
  llvm::Error upload(uint64_t to, const void *from, size_t bytes) override {
    return plain->upload(to, from, bytes);
  }
  llvm::Error download(void *to, uint64_t from, size_t bytes) override {
    return plain->download(to, from, bytes);
  }
  llvm::Error copy(uint64_t to, uint64_t from, size_t bytes) override {
    return plain->copy(to, from, bytes);
  }
  llvm::Error clear(uint64_t address, size_t bytes) override {
    return plain->clear(address, bytes);
  }
  llvm::Error synchronize() override { return plain->synchronize(); }
  llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) override {
    return plain->time(work);
  }

  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &entry,
                                                     LaunchFlags flags) override {
    auto kernel = plain->load(image, entry, flags);
    if (!kernel)
      return kernel.takeError();
    return std::make_unique<Kernel>(*this, std::move(*kernel));
  }

  Origins origins;

private:
  struct Kernel : DeviceKernel {
    Kernel(CheckingDevice &device, std::unique_ptr<DeviceKernel> plain)
        : device(device), plain(std::move(plain)) {}

    llvm::Error launch(const HostValues &values) override {
      llvm::Error fault = plain->launch(values);
      return device.check(fault ? std::move(fault) : device.synchronize());
    }

    CheckingDevice &device;
    std::unique_ptr<DeviceKernel> plain;
  };

  /// The record may also explain a fault, if the device still gives it back.
  llvm::Error check(llvm::Error fault) {
    Origins::Record record;
    if (llvm::Error error = download(record.data(), origins.recordAddress, sizeof record)) {
      if (!fault)
        return error;
      llvm::consumeError(std::move(error));
      return fault;
    }
    std::optional<Diagnostic> found = origins.describe(record);
    if (!found)
      return fault;
    diagnostics.report(std::move(*found));
    return llvm::joinErrors(std::move(fault), llvm::make_error<KernelFault>(""));
  }

  std::unique_ptr<Device> plain;
  DiagnosticEngine &diagnostics;
};

} // namespace

llvm::Expected<std::unique_ptr<CodeGenerator>> attach(llvm::StringRef kind,
                                                      const CodeGenerator &plain,
                                                      std::unique_ptr<Device> &device,
                                                      const DeviceOptions &options) {
  if (kind == "fp")
    return std::make_unique<InstrumentingGenerator>(plain, [](mlir::func::FuncOp kernel, auto &) {
      usePlainFloatOps(kernel);
      spellOutInfinities(kernel);
      computeExactly(kernel);
    });

  // The code is for this run alone, so it can hold the record's address as a constant.
  Origins::Record empty;
  empty.fill(UINT64_MAX);
  llvm::Expected<uint64_t> record = device->allocate("the sanitizer's record", sizeof empty);
  if (!record)
    return record.takeError();
  if (llvm::Error error = device->upload(*record, empty.data(), sizeof empty))
    return error;
  auto checking = std::make_unique<CheckingDevice>(std::move(device), *record, options);
  Origins &origins = checking->origins;
  device = std::move(checking);
  return std::make_unique<InstrumentingGenerator>(
      plain, [&](mlir::func::FuncOp kernel, auto &request) {
        spreadOverMoreWarps(kernel, plain.warpSize, request);
        trackWraps(kernel, origins);
        trackNaNs(kernel, origins);
      });
}

} // namespace tritonc::sanitize
