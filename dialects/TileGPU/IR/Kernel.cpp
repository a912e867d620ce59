#include "TileGPU/IR/Kernel.h"

#include "TileGPU/IR/Cluster.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/IR/Tma.h"

using namespace mlir;

namespace tritonc::tilegpu {

static Choices choicesOf(func::FuncOp function) {
  Choices choices(*chipOf(function));
  if (auto given = function->getAttrOfType<DictionaryAttr>(kChoicesAttr))
    for (NamedAttribute entry : given)
      choices.set(entry.getName(), cast<IntegerAttr>(entry.getValue()).getInt());
  return choices;
}

Kernel::Kernel(func::FuncOp function)
    : function(function), chip(*chipOf(function)), choices(choicesOf(function)) {}

Kernel Kernel::configure(func::FuncOp function, const Chip &chip, const Choices &choices) {
  Builder builder(function);
  builder.getContext()->getOrLoadDialect<TileGPUDialect>()->addChip(chip);
  NamedAttrList departures;
  for (auto [name, value] : choices.departures())
    departures.append(name, builder.getI64IntegerAttr(value));
  function->setAttr(kChipAttr, builder.getStringAttr(chip.name));
  function->setAttr(kChoicesAttr, departures.getDictionary(builder.getContext()));
  updateLaunch(function, [&](LaunchShape &launch) {
    launch = {.warps = choices.warps, .residentWarps = choices.residentWarps.value_or(0)};
    if (isExplicit(function))
      launch.clusterBlocks = choices.programBlocks.value_or(1);
  });
  return Kernel(function);
}

void Kernel::require(StringRef choice, const HostExpr &guard) {
  OpBuilder builder = OpBuilder::atBlockBegin(&function.front());
  for (RequireOp earlier : function.getOps<RequireOp>())
    builder.setInsertionPointAfter(earlier);
  RequireOp::create(builder, function.getLoc(), choice,
                    HostExprAttr::get(builder.getContext(), guard));
}

bool Kernel::hasGuardFor(StringRef choice) const {
  return llvm::any_of(func::FuncOp(function).getOps<RequireOp>(),
                      [&](RequireOp op) { return op.getChoice() == choice; });
}

static Value appendParameter(func::FuncOp function, Type type, Attribute host) {
  unsigned index = function.getNumArguments();
  (void)function.insertArgument(index, type, {}, function.getLoc());
  function.setArgAttr(index, kHostAttr, host);
  return function.getArgument(index);
}

Value Kernel::addParameter(const HostExpr &value) {
  auto host = HostExprAttr::get(function.getContext(), value);
  for (BlockArgument parameter : function.getArguments())
    if (function.getArgAttr(parameter.getArgNumber(), kHostAttr) == host)
      return parameter;
  return appendParameter(function, IntegerType::get(function.getContext(), 32), host);
}

Value Kernel::addParameter(const TensorMap &map) {
  MLIRContext *context = function.getContext();
  auto wrap = [&](const HostExpr &expr) { return HostExprAttr::get(context, expr); };
  SmallVector<HostExprAttr> window;
  for (const HostExpr &entry :
       llvm::concat<const HostExpr>(map.lowerCorner, map.upperCorner, map.elementStrides))
    window.push_back(wrap(entry));
  return appendParameter(function, TensorMapType::get(context),
                         TensorMapAttr::get(context, map.elementBytes, wrap(map.base),
                                            llvm::map_to_vector(map.extents, wrap),
                                            llvm::map_to_vector(map.strideBytes, wrap), window,
                                            llvm::to_underlying(map.format), map.padsWithNaN));
}

bool Kernel::isHidden(BlockArgument parameter) const {
  return func::FuncOp(function).getArgAttr(parameter.getArgNumber(), kHostAttr) != nullptr;
}

void Kernel::remark(const Twine &text) const {
  emitRemark(UnknownLoc::get(function->getContext()), text);
}

void Kernel::remark(Operation *op, const Twine &text) const { emitRemark(op->getLoc(), text); }

unsigned Kernel::stagesOf(Operation *loop) const {
  return std::min(numberOn(loop, tile::kNumStagesAttr, choices.stages), choices.maxStages);
}

WarpSpecializeOp Kernel::warpSpecialization() const {
  auto all = func::FuncOp(function).getOps<WarpSpecializeOp>();
  return all.empty() ? nullptr : *all.begin();
}

OccupancyAttr Kernel::occupancy() const {
  auto planned = function->getAttrOfType<OccupancyAttr>(kOccupancyAttr);
  return planned ? planned
                 : OccupancyAttr::get(function->getContext(), 1, false, 0, false, false, false);
}

static TensorMap tensorMapOf(Value parameter, TensorMapAttr array) {
  TensorMap map{.elementBytes = array.getElementBytes(), .base = array.getBase().getValue()};
  for (HostExprAttr extent : array.getExtents())
    map.extents.push_back(extent.getValue());
  for (HostExprAttr stride : array.getStrides())
    map.strideBytes.push_back(stride.getValue());
  map.format = static_cast<TensorMap::Format>(array.getFormat());
  map.padsWithNaN = array.getPadsWithNaN();
  size_t corner = map.extents.size() - 2;
  for (auto [number, entry] : llvm::enumerate(array.getWindow()))
    (number < corner       ? map.lowerCorner
     : number < 2 * corner ? map.upperCorner
                           : map.elementStrides)
        .push_back(entry.getValue());
  // The host also encodes a map whose copies have turned out dead. That gets the smallest box.
  constexpr unsigned kLeastRowBytes = 16;
  map.box.assign(array.getWindow().empty() ? map.extents.size() : 2, 1);
  map.box.front() = kLeastRowBytes / map.elementBytes;
  for (Operation *user : parameter.getUsers()) {
    SmallVector<int64_t> box = mapBoxOf(user);
    if (box.empty())
      continue;
    auto store = dyn_cast<TmaStoreOp>(user);
    map.box.assign(box.begin(), box.end());
    map.swizzleBytes =
        (store ? *store.getPiece() : cast<MemDescType>(user->getOperand(0).getType()))
            .getSwizzleBytes();
  }
  return map;
}

EntryPoint extractEntryPoint(func::FuncOp kernel) {
  LaunchShape launch = launchOf(kernel);
  EntryPoint entry{.symbol = kernel.getName().str(),
                   .blockThreads = launch.warps * chipOf(kernel)->warpSize,
                   .clusterBlocks = launch.clusterBlocks,
                   .sharedBytes = launch.sharedBytes};
  if (launch.blocks)
    entry.grid = {launch.blocks.getValue(), 1, 1};
  else if (unsigned blocks = programBlocksOf(kernel); blocks > 1)
    entry.grid[0] = entry.grid[0] * blocks;
  for (RequireOp require : kernel.getOps<RequireOp>())
    entry.guard = both(entry.guard, require.getGuard().getValue());
  for (BlockArgument parameter : kernel.getArguments()) {
    Attribute host = kernel.getArgAttr(parameter.getArgNumber(), kHostAttr);
    if (auto value = dyn_cast_or_null<HostExprAttr>(host))
      entry.parameters.emplace_back(
          ComputedArgument{value.getValue(), tile::elementBits(parameter.getType())});
    else if (auto array = dyn_cast_or_null<TensorMapAttr>(host))
      entry.parameters.emplace_back(tensorMapOf(parameter, array));
    else
      entry.parameters.emplace_back(ForwardedArgument{parameter.getArgNumber()});
  }
  return entry;
}

} // namespace tritonc::tilegpu
