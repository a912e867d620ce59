#include "Build/CodeGenerator.h"
#include "Build/Parallel.h"
#include "Build/TimeReport.h"
#include "NVIDIA/NvidiaTarget.h"
#include "NVIDIA/Portability.h"
#include "Pipeline/Pipeline.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Lowering/SourceLines.h"
#include "TileGPU/IR/TileGPUDialect.h"
#include "TileGPU/Transforms/PlaceMarks.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"

namespace tritonc {
namespace {

void nameFilesFromKernel(mlir::ModuleOp module) {
  auto home = tile::kernelOf(module).getLoc()->findInstanceOf<mlir::FileLineColRange>();
  if (!home)
    return;
  mlir::AttrTypeReplacer replacer;
  replacer.addReplacement([&](mlir::FileLineColRange range) {
    std::string file = tile::pathFromKernel(range.getFilename(), home.getFilename());
    auto renamed = mlir::FileLineColRange::get(module.getContext(), file, range.getStartLine(),
                                               range.getStartColumn(), range.getEndLine(),
                                               range.getEndColumn());
    return std::pair<mlir::Attribute, mlir::WalkResult>(renamed, mlir::WalkResult::skip());
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/false, /*replaceLocs=*/true);
}

/// Whether a variant has instructions that only its chip's family has. Then so has its image.
bool staysInFamily(const GpuVariant &variant) {
  mlir::WalkResult walk = variant.module.get().walk([](mlir::Operation *op) {
    auto split = mlir::dyn_cast<tilegpu::WarpSpecializeOp>(op);
    bool isSpecial = split ? !split.getRegisters().empty() : mlir::isa<tilegpu::TmemReserveOp>(op);
    return isSpecial ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  });
  return walk.wasInterrupted();
}

/// Code for one chip may run on a later one with only `sharedBytes` of shared memory. This follows
/// each variant that needs more with one that has the same guard and fits, if there is any. A
/// launch skips the variants that do not fit its device.
void addSmallerVariants(std::vector<GpuVariant> &variants, mlir::ModuleOp module, const Chip &chip,
                        unsigned sharedBytes, PipelineOptions options) {
  auto fits = [&](const GpuVariant &variant) { return variant.entry.sharedBytes <= sharedBytes; };
  if (llvm::all_of(variants, fits) || llvm::any_of(variants, staysInFamily))
    return;
  // Tiles that are too large for a later chip are no error on the one that was asked for.
  mlir::ScopedDiagnosticHandler silence(module.getContext(), [](mlir::Diagnostic &) {});
  options.choices["shared_bytes"] = static_cast<int>(sharedBytes);
  auto smaller = buildGpuVariants(module, chip, "smaller", options);
  if (mlir::failed(smaller)) {
    for (GpuVariant &variant : variants)
      if (!fits(variant))
        variant.notes.push_back(fmt::format(
            "no variant fits later chips with {} KiB of shared memory", sharedBytes >> 10));
    return;
  }
  for (auto large = variants.begin(); large != variants.end(); ++large) {
    auto twin = llvm::find_if(*smaller, [&](const GpuVariant &variant) {
      return variant.module && variant.entry.guard == large->entry.guard;
    });
    if (fits(*large) || twin == smaller->end())
      continue;
    twin->entry.symbol = large->entry.symbol + "_small";
    twin->entry.label += fmt::format(", within {} KiB", sharedBytes >> 10);
    tile::kernelOf(*twin->module).setName(twin->entry.symbol);
    large = variants.insert(large + 1, std::move(*twin));
  }
}

/// One variant in LLVM IR. Each has its own context, so that they can go on in parallel.
struct LoweredVariant {
  size_t index = 0;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  std::string failure;
};

class GpuGenerator : public CodeGenerator {
public:
  GpuGenerator(const Target &target, Backend backend, GpuImage kind) : target(target), kind(kind) {
    chip = &target.chip();
    this->backend = backend;
    name = std::array{"", "emulate:", "cuda:"}[llvm::to_underlying(kind)] + chip->name.str();
    arch = chip->name.substr(backend == Backend::Cuda ? strlen("sm_") : 0);
    warpSize = chip->warpSize;
    isSimulated = kind != GpuImage::MachineCode;
  }

  llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &options) const override {
    return isEmulated() ? std::vector<std::string>() : target.findTools(options);
  }

  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp module,
                                          const GenerationRequest &request) const override {
    const TuningConfig &config = request.config;
    auto variants = request.times->measure("GPU passes", [&] {
      PipelineOptions options{config.numWarps, config.numStages, config.choices,
                              /*verifiesEachPass=*/isEmulated(), request.options.fpFusion};
      auto built = buildGpuVariants(module, *chip, request.symbol, options);
      if (mlir::succeeded(built) && backend == Backend::Cuda)
        addSmallerVariants(*built, module, *chip, nvidia::leastSharedBytes(*chip), options);
      return built;
    });
    if (mlir::failed(variants))
      return llvm::createStringError("cannot compile `" + request.symbol + "` for " + name);

    CompiledKernel kernel;
    for (GpuVariant &variant : *variants)
      kernel.entries.push_back({variant.entry, variant.notes});
    std::optional<size_t> picked = request.pick ? request.pick(kernel.entries) : std::nullopt;

    CodegenOptions options = request.options;
    options.lineInfo |= isEmulated();
    options.dependentLaunch = request.launch.startsEarly();
    options.sourceMayWait = request.launch.dependent.value_or(false);
    std::deque<LoweredVariant> lowered;
    for (auto [index, variant] : llvm::enumerate(*variants)) {
      if (request.pick && index != picked)
        continue;
      if (auto marking = module->getAttrOfType<mlir::IntegerAttr>(tilegpu::kMarkingAttr))
        kernel.stages[variant.entry.symbol + tilegpu::kMarksStage.str()] =
            placeMarks(tile::kernelOf(*variant.module),
                       static_cast<tilegpu::Marking>(marking.getInt()))
                .str();
      request.keepStage(kernel, variant.entry.symbol, "tilegpu", *variant.module);
      LoweredVariant &next = lowered.emplace_back();
      next.index = index;
      if (options.lineInfo && !isSimulated)
        nameFilesFromKernel(*variant.module);
      auto lower = [&] { return target.lower(*variant.module, next.context, options); };
      if (llvm::Error error =
              request.times->measure("lowering to LLVM", lower).moveInto(next.module))
        return error;
      request.keepStage(kernel, variant.entry.symbol, "llvm", *next.module);
    }

    parallelFor(lowered.size(), [&](size_t number) {
      LoweredVariant &variant = lowered[number];
      auto run = [&] { return emit(*variant.module, options); };
      if (llvm::Error error = request.times->measure("instruction selection", run)
                                  .moveInto(kernel.entries[variant.index].code))
        variant.failure = llvm::toString(std::move(error));
    });
    for (const LoweredVariant &variant : lowered)
      if (!variant.failure.empty())
        return llvm::createStringError(variant.failure);
    return kernel;
  }

  llvm::Expected<Image> link(llvm::ArrayRef<std::string> code,
                             const CodegenOptions &options) const override {
    if (isEmulated())
      return CodeGenerator::link(code, options);
    llvm::Expected<DeviceImage> image = target.assemble(code, options);
    if (!image)
      return image.takeError();
    if (kind == GpuImage::Fatbin)
      if (llvm::Error error = nvidia::makeFatbin(*image, options).moveInto(image->binary))
        return error;
    return Image{std::move(image->binary), std::move(image->resources), std::move(image->assembly)};
  }

private:
  bool isEmulated() const { return kind == GpuImage::Bitcode; }

  llvm::Expected<std::string> emit(llvm::Module &module, const CodegenOptions &options) const {
    if (!isEmulated())
      return target.emitAssembly(module, options);
    std::string bitcode;
    llvm::raw_string_ostream os(bitcode);
    llvm::WriteBitcodeToFile(module, os);
    return bitcode;
  }

  const Target &target;
  GpuImage kind;
};

} // namespace

std::unique_ptr<CodeGenerator> createGpuGenerator(const Target &target, Backend backend,
                                                  GpuImage kind) {
  return std::make_unique<GpuGenerator>(target, backend, kind);
}

} // namespace tritonc
