#include "Emulator/Emulator.h"
#include "HostKernel.h"
#include "Scheduler.h"

namespace tritonc::emulator {

constexpr unsigned mostClusterBlocks = 16;

static llvm::Error launchError(const EntryPoint &entry, const llvm::Twine &message) {
  return llvm::createStringError("error: cannot launch '" + entry.symbol + "': " + message);
}

static std::string elementTypeOf(const TensorMap &map) {
  using enum TensorMap::Format;
  if (map.format == Unsigned || map.format == PaddedFp4)
    return map.format == Unsigned ? "" : "e2m1";
  const char *kind = map.format == Signed ? "s" : map.format == Float ? "f" : "bf";
  return kind + std::to_string(8 * map.elementBytes);
}

static BoundTensorMap bind(const TensorMap &map, const HostValues &values) {
  BoundTensorMap bound{.elementBytes = map.elementBytes,
                       .elementType = elementTypeOf(map),
                       .base = static_cast<uint64_t>(map.base.evaluate(values)),
                       .strideBytes = {map.elementBytes},
                       .box = map.box,
                       .swizzleBytes = map.swizzleBytes,
                       .fillsWithNan = map.padsWithNaN};
  for (const HostExpr &extent : map.extents)
    bound.extents.push_back(extent.evaluate(values));
  for (const HostExpr &stride : map.strideBytes)
    bound.strideBytes.push_back(stride.evaluate(values));
  for (auto [lower, upper, step] :
       llvm::zip(map.lowerCorner, map.upperCorner,
                 llvm::ArrayRef(map.elementStrides).drop_front(map.isIm2col())))
    bound.traversals.push_back({static_cast<int>(lower.evaluate(values)),
                                static_cast<int>(upper.evaluate(values)),
                                static_cast<unsigned>(step.evaluate(values))});
  return bound;
}

static llvm::Expected<uint64_t> evaluate(const DeviceParameter &parameter, Grid &grid) {
  const HostValues &values = grid.launch.values;
  if (const auto *forwarded = std::get_if<ForwardedArgument>(&parameter)) {
    if (forwarded->index >= values.arguments.size())
      return llvm::createStringError("too few arguments");
    return values.arguments[forwarded->index];
  }
  if (const auto *computed = std::get_if<ComputedArgument>(&parameter))
    return computed->value.evaluate(values);
  grid.tensorMaps.push_back(bind(std::get<TensorMap>(parameter), values));
  if (llvm::Error error = grid.instructions.verify(grid.tensorMaps.back()))
    return error;
  return reinterpret_cast<uint64_t>(&grid.tensorMaps.back());
}

llvm::Error run(const llvm::Module &module, const EntryPoint &entry, const Launch &launch,
                const InstructionSet &instructions) {
  Grid grid{.launch = launch,
            .instructions = instructions,
            .blockThreads = entry.blockThreads,
            .clusterBlocks = entry.clusterBlocks,
            .warpSize = instructions.warpSize()};
  for (auto [blocks, expression] : llvm::zip_equal(grid.blocks, entry.grid)) {
    int64_t size = expression.evaluate(launch.values);
    if (size < 0 || size > INT32_MAX)
      return launchError(entry, "the grid has a side of " + llvm::Twine(size));
    blocks = size;
  }
  if (llvm::is_contained(grid.blocks, 0))
    return llvm::Error::success();
  if (grid.blockThreads == 0 || grid.blockThreads > 1024 || grid.blockThreads % grid.warpSize != 0)
    return launchError(entry, "a block cannot have " + llvm::Twine(grid.blockThreads) + " threads");
  if (grid.clusterBlocks == 0 || grid.blocks[0] % grid.clusterBlocks != 0)
    return launchError(entry, "the grid is not a whole number of clusters");
  if (grid.clusterBlocks > mostClusterBlocks)
    return launchError(entry,
                       "a cluster cannot have " + llvm::Twine(grid.clusterBlocks) + " blocks");
  for (const BoundTensorMap &map : launch.tensorMaps)
    if (llvm::Error error = instructions.verify(map))
      return launchError(entry, llvm::toString(std::move(error)));

  std::vector<uint64_t> parameters;
  for (const DeviceParameter &parameter : entry.parameters)
    if (llvm::Error error = evaluate(parameter, grid).moveInto(parameters.emplace_back()))
      return launchError(entry, llvm::toString(std::move(error)));

  std::unique_ptr<HostKernel> kernel;
  if (llvm::Error error = HostKernel::compile(module, entry, instructions).moveInto(kernel))
    return error;
  if (kernel->parameterCount != parameters.size())
    return launchError(entry, "it takes " + llvm::Twine(kernel->parameterCount) +
                                  " parameters, not " + llvm::Twine(parameters.size()));
  grid.sharedBytes = kernel->staticSharedBytes + entry.sharedBytes;
  grid.readsFlags = kernel->readsFlags();
  auto body = [&] { kernel->entry(parameters.data()); };
  return Scheduler(grid, kernel->stackBytes, body).run();
}

} // namespace tritonc::emulator
