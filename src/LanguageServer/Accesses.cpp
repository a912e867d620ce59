#include "Accesses.h"

#include "Pipeline/Pipeline.h"
#include "TileGPU/Analysis/VectorWidth.h"
#include "TileGPU/IR/TileGPUDialect.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::lsp {

/// Why a vector has no more than `width` elements.
static std::string explainWidth(Operation *op, Value pointer, Value mask, unsigned width) {
  AccessAttr access = accessOf(op);
  int64_t side = access ? tile::shapeOf(pointer.getType())[access.getAxis()] : 1;
  if (width == side)
    return "the tile is no wider";
  if (access.getContiguous() == width)
    return "no longer run of addresses is known to be consecutive";
  if (access.getAligned() == width)
    return "no longer run is known to be aligned";
  if (mask && access.getMaskRun() == width)
    return "the mask may change within a longer run";
  return "the layout gives a thread no more neighbours";
}

static std::string describeVectors(Operation *op, StringRef verb, Value pointer, Value mask) {
  Type element = cast<tile::PointerType>(getElementTypeOrSelf(pointer)).getPointee();
  unsigned width = vectorWidthOf(op, pointer, mask);
  unsigned bytes = width * std::max(tile::elementBits(element) / 8, 1U);
  std::string text = fmt::format("each thread {} {} bytes at a time", verb.str(), bytes);
  if (bytes == 16 || !isa<RankedTensorType>(pointer.getType()))
    return text;
  return text + ": " + explainWidth(op, pointer, mask, width);
}

static std::string describe(Operation *op) {
  if (auto load = dyn_cast<tile::LoadOp>(op))
    return describeVectors(op, "loads", load.getPointer(), load.getMask());
  if (auto store = dyn_cast<tile::StoreOp>(op))
    return describeVectors(op, "stores", store.getPointer(), store.getMask());
  if (auto copy = dyn_cast<AsyncCopyOp>(op))
    return describeVectors(op, "copies ahead, to shared memory,", copy.getPointer(),
                           copy.getMask());
  return "";
}

/// For an access that the planner never weighed for TMA, and so left no remark on.
static std::string explainNoTma(ModuleOp kernel, const Chip &chip) {
  if (!chip.hasWarpSpecialization)
    return "tritonc uses none on " + chip.name.str();
  if (!kernel.walk([](WarpSpecializeOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return "it serves only kernels whose producer warps feed a loop of dots";
  return "it is no tile that the producer warps could fetch ahead";
}

std::vector<std::string> explainAccesses(ModuleOp kernel, SourceRange call, const Chip &chip,
                                         const TuningConfig &config) {
  // A remark names only a line, so the call's accesses get one that nothing else has.
  MLIRContext *context = kernel.getContext();
  Location marked = FileLineColLoc::get(context, "", 1, 1);
  LineColumn begin = call.file->getLineColumn(call.begin), end = call.file->getLineColumn(call.end);
  auto wanted = FileLineColRange::get(context, call.file->getPath(), begin.line, begin.column,
                                      end.line, end.column);
  bool hasAccess = false;
  kernel.walk([&](Operation *op) {
    bool isWanted = isa<tile::LoadOp, tile::StoreOp>(op) &&
                    op->getLoc()->findInstanceOf<FileLineColRange>() == wanted;
    op->setLoc(isWanted ? marked : UnknownLoc::get(context));
    hasAccess |= isWanted;
  });
  if (!hasAccess)
    return {};

  std::string failure;
  ScopedDiagnosticHandler keepFailure(context, [&](mlir::Diagnostic &d) { failure = d.str(); });
  auto variants = buildGpuVariants(kernel, chip, "kernel",
                                   {.numWarps = config.numWarps,
                                    .numStages = config.numStages,
                                    .choices = config.choices,
                                    .buildsOnlyBest = true});
  if (failed(variants))
    return {fmt::format("It does not compile for {}", chip.name.str()), failure};

  GpuVariant &best = variants->front();
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> facts;
  facts.insert(fmt::format("On {}, in the variant `{}`", chip.name.str(), best.entry.label));
  best.module->walk([&](Operation *op) {
    if (std::string text = op->getLoc() == marked ? describe(op) : ""; !text.empty())
      facts.insert(text);
  });
  for (StringRef note : best.notes)
    if (note.consume_front("line 1: ") || note.starts_with("no producer warps"))
      facts.insert(note.str());
  if (facts.size() == 1)
    facts.insert("the compiler has removed this access, or merged it with another");
  else if (llvm::none_of(facts, [](StringRef fact) { return fact.contains("TMA"); }))
    facts.insert("no TMA: " + explainNoTma(*best.module, chip));
  return facts.takeVector();
}

} // namespace tritonc::lsp
