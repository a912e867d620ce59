// To keep the memory bus busy, a chip needs megabytes of loads in flight. A program that loads,
// reduces and then stores has none in flight for most of its life, and if it is large, too few
// others share its multiprocessor to fill the gap. A prefetch needs no register and cannot change a
// result, so each load is followed by one for what the same load will read a little later: in the
// next iteration of its loop, or in a program that has yet to start.
//
//   %x = tile.load %p(pid) if %m(pid)     ->    %x = tile.load %p(pid) if %m(pid)
//                                               tilegpu.prefetch %p(pid + d), %m(pid + d) & ...
//
// Only addresses that will really be read are asked for.

#include "Tile/Analysis/IndexFacts.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Analysis/Footprints.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Schedule/ExpandPipeline.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// A loop asks this far ahead, within `kMaxIterationsAhead`.
constexpr int64_t kLoopAheadBytes = 4096;
constexpr int64_t kMaxIterationsAhead = 8;
/// Few programs that load this much in an iteration fit on a multiprocessor together.
constexpr int64_t kLargeIterationBytes = 48 * 1024;
/// Outside loops, smaller loads do not repay the arithmetic on their addresses.
constexpr int64_t kLeastLoadBytes = 512;
/// Nor do those of shorter lines, of which a neighbouring program fetches the rest.
constexpr int64_t kLeastLineBytes = 128;
/// Small programs gain only in a launch that reads this much. In shorter ones they lose up to 10%.
constexpr int64_t kLongLaunchBytes = int64_t{120} << 20;
constexpr unsigned kGridAxes = 3;

namespace {

/// A load whose addresses can be computed for another iteration or program.
struct Stream {
  tile::LoadOp load;
  /// The ops within the scope that its addresses, its mask and the branches around it depend on.
  SmallVector<Operation *> slice = {};
  SmallVector<scf::IfOp> branches = {};
};

} // namespace

static int64_t bytesOf(ArrayRef<Stream> streams) {
  int64_t bytes = 0;
  for (const Stream &stream : streams)
    bytes += bytesOf(stream.load);
  return bytes;
}

/// All ops that `values` depend on, short of block arguments, in program order.
static SmallVector<Operation *> dependenciesOf(ValueRange values,
                                               const DenseMap<Operation *, unsigned> &positions) {
  llvm::SetVector<Operation *> found;
  SmallVector<Value> pending(values);
  while (!pending.empty())
    if (Operation *source = pending.pop_back_val().getDefiningOp(); source && found.insert(source))
      llvm::append_range(pending, source->getOperands());
  SmallVector<Operation *> ops(found.getArrayRef());
  llvm::sort(ops, [&](Operation *a, Operation *b) { return positions.at(a) < positions.at(b); });
  return ops;
}

/// Whether the last of `dependencies` depends on all of `part`, or on both a quotient and a
/// remainder of it.
static bool dependsOnWhole(ArrayRef<Operation *> dependencies, Operation *part) {
  enum Reach : uint8_t { Quotient = 1, Remainder = 2, Whole = 3 };
  DenseMap<Operation *, unsigned> reaches;
  for (Operation *op : dependencies) {
    unsigned reach = op == part ? Whole : 0;
    for (Value operand : op->getOperands())
      reach |= reaches.lookup(operand.getDefiningOp());
    if (reach == Whole && isa<arith::DivSIOp, arith::DivUIOp>(op))
      reach = Quotient;
    if (reach == Whole && isa<arith::RemSIOp, arith::RemUIOp>(op))
      reach = Remainder;
    reaches[op] = reach;
  }
  return reaches.lookup(dependencies.back()) == Whole;
}

namespace {

class CachePlanner {
public:
  explicit CachePlanner(Kernel &kernel) : kernel(kernel), builder(kernel.function) {
    kernel.function.walk([&](Operation *op) { positions.try_emplace(op, positions.size()); });
  }
  void prefetchAll();
  void markLastReads();

private:
  llvm::MapVector<Operation *, SmallVector<Stream>> streamsByScope() const;
  std::optional<Stream> streamOf(tile::LoadOp load, Operation *scope) const;
  SmallVector<Stream> withoutShared(ArrayRef<Stream> streams) const;
  PrefetchOp prefetch(const Stream &stream, const IRMapping &later, Value exists);
  void prefetchIterations(scf::ForOp loop, ArrayRef<Stream> streams, int64_t aheadBytes);
  void prefetchPrograms(ArrayRef<Stream> streams, int64_t aheadBytes);

  Kernel &kernel;
  OpBuilder builder;
  DenseMap<Operation *, unsigned> positions;
};

} // namespace

std::optional<Stream> CachePlanner::streamOf(tile::LoadOp load, Operation *scope) const {
  auto access = accessOf(load);
  int64_t runBytes =
      (access ? access.getContiguous() : 1) * tile::pointeeBytes(load.getPointer().getType());
  bool repays = isLoop(scope)
                    ? runBytes >= std::min<int64_t>(kernel.chip.prefetchBytes, bytesOf(load))
                    : runBytes >= kLeastLineBytes && bytesOf(load) >= kLeastLoadBytes;
  if (load.getIsVolatile() || !repays)
    return std::nullopt;
  Stream stream{load};
  SmallVector<Value> inputs = {load.getPointer()};
  if (load.getMask())
    inputs.push_back(load.getMask());
  for (Operation *parent = load->getParentOp(); parent != scope; parent = parent->getParentOp()) {
    stream.branches.push_back(cast<scf::IfOp>(parent));
    inputs.push_back(stream.branches.back().getCondition());
  }

  // The prefetch has a layout of its own, so its tiles must all be computed from scalars.
  auto loop = dyn_cast<scf::ForOp>(scope);
  bool advances = false;
  auto isRepeatable = [&](Value value) {
    bool isTile = isa<RankedTensorType>(value.getType());
    if (Operation *op = value.getDefiningOp())
      return isPointwise(op) || isa<tile::ProgramIdOp, tile::NumProgramsOp>(op) ||
             (!isTile && !scope->isAncestor(op));
    bool isCounter = loop && value == loop.getInductionVar();
    advances |= isCounter;
    return isCounter || (!isTile && (!loop || loop.isDefinedOutsideOfLoop(value)));
  };
  SmallVector<Operation *> dependencies = dependenciesOf(inputs, positions);
  for (Operation *op : dependencies) {
    if (scope->isAncestor(op))
      stream.slice.push_back(op);
    if (isPointwise(op))
      llvm::append_range(inputs, op->getOperands());
  }
  // What all programs read is in the cache already.
  bool isOwn = llvm::any_of(dependenciesOf(load.getPointer(), positions),
                            [](Operation *op) { return isa<tile::ProgramIdOp>(op); });
  if (loop)
    isOwn |= !matchPattern(loop.getLowerBound(), m_Constant());
  if (!llvm::all_of(inputs, isRepeatable) || !isOwn || (loop && !advances))
    return std::nullopt;
  return stream;
}

/// Asks for the load's data, with the operands that `later` gives, if `exists`.
PrefetchOp CachePlanner::prefetch(const Stream &stream, const IRMapping &later, Value exists) {
  tile::LoadOp load = stream.load;
  Location location = load.getLoc();
  for (scf::IfOp branch : stream.branches) {
    Value isTaken = later.lookupOrDefault(branch.getCondition());
    if (!branch.getThenRegion().isAncestor(load->getParentRegion()))
      isTaken = arith::XOrIOp::create(builder, location, isTaken,
                                      arith::ConstantIntOp::create(builder, location, 1, 1));
    exists = arith::AndIOp::create(builder, location, exists, isTaken);
  }
  auto asTile = [&](Value value) -> Value {
    if (isa<RankedTensorType>(value.getType()))
      return value;
    Shape shape = tile::shapeOf(load.getType());
    auto type = shape.empty() ? RankedTensorType::get(1, value.getType())
                              : RankedTensorType::get(shape, value.getType());
    return tile::SplatOp::create(builder, location, type, value);
  };
  Value mask = asTile(exists);
  if (load.getMask())
    mask = arith::AndIOp::create(builder, location, mask,
                                 asTile(later.lookupOrDefault(load.getMask())));

  auto op =
      PrefetchOp::create(builder, location, asTile(later.lookupOrDefault(load.getPointer())), mask);
  unsigned run = kernel.chip.prefetchBytes / tile::pointeeBytes(load.getPointer().getType());
  if (auto access = accessOf(load))
    op->setAttr(kAccessAttr, AccessAttr::get(builder.getContext(), access.getAxis(), run,
                                             access.getAligned(), access.getMaskRun(), false, 0));
  return op;
}

/// A grid of many small programs has enough loads in flight by itself, and more would only push
/// data out of the cache. So for those the host decides.
void CachePlanner::prefetchIterations(scf::ForOp loop, ArrayRef<Stream> streams,
                                      int64_t aheadBytes) {
  Location location = loop.getLoc();
  builder.setInsertionPointToStart(loop.getBody());
  Value pays = arith::ConstantIntOp::create(builder, location, 1, 1);
  if (bytesOf(streams) < kLargeIterationBytes) {
    Value isSparse = kernel.addParameter(less(programCount(), aheadBytes / bytesOf(streams)));
    pays = arith::TruncIOp::create(builder, location, builder.getI1Type(), isSparse);
  }
  EarlySchedule schedule{.end = EarlySchedule::End::Mask};
  schedule.distance =
      std::clamp<int64_t>(kLoopAheadBytes / bytesOf(streams), 1, kMaxIterationsAhead);
  for (const Stream &stream : streams) {
    builder.setInsertionPointAfter(stream.load);
    Operation *op = prefetch(stream, IRMapping(), pays);
    schedule.groups.push_back({{op}, op});
    kernel.remark(stream.load, "a later iteration's data is prefetched");
  }
  expand(loop, schedule);
}

/// Programs start in the order of their ids, first axis fastest. The host splits the distance into
/// a digit for each axis, and the kernel adds those with carries.
void CachePlanner::prefetchPrograms(ArrayRef<Stream> streams, int64_t aheadBytes) {
  Location location = kernel.function.getLoc();
  unsigned axes = 1;
  for (tile::ProgramIdOp id : collect<tile::ProgramIdOp>(kernel.function))
    axes = std::max(axes, id.getAxis() + 1);
  HostExpr distance = std::max<int64_t>(aheadBytes / bytesOf(streams), 1);

  builder.setInsertionPointToStart(&kernel.function.front());
  Type i32 = builder.getI32Type();
  std::array<Value, kGridAxes> ids;
  Value fits;
  for (unsigned axis = 0; axis < axes; ++axis) {
    bool isLast = axis + 1 == axes;
    HostExpr digit = isLast ? distance : distance % HostExpr::gridSize(axis);
    distance = distance / HostExpr::gridSize(axis);
    Value step = digit.asConstant()
                     ? arith::ConstantIntOp::create(builder, location, i32, *digit.asConstant())
                     : kernel.addParameter(digit);
    Value id = arith::AddIOp::create(builder, location, step,
                                     tile::ProgramIdOp::create(builder, location, i32, axis));
    if (fits)
      id = arith::SelectOp::create(
          builder, location, fits, id,
          arith::AddIOp::create(builder, location, id,
                                arith::ConstantIntOp::create(builder, location, i32, 1)));
    Value size = tile::NumProgramsOp::create(builder, location, i32, axis);
    fits = arith::CmpIOp::create(builder, location, arith::CmpIPredicate::ult, id, size);
    ids[axis] = isLast
                    ? id
                    : arith::SelectOp::create(builder, location, fits, id,
                                              arith::SubIOp::create(builder, location, id, size));
  }

  if (bytesOf(streams) < kLargeIterationBytes && !kernel.choices.prefetchMiB) {
    Value isLong = kernel.addParameter(less(kLongLaunchBytes / bytesOf(streams), programCount()));
    fits = arith::AndIOp::create(
        builder, location, fits,
        arith::TruncIOp::create(builder, location, builder.getI1Type(), isLong));
  }

  for (const Stream &stream : streams) {
    IRMapping later;
    for (Operation *op : stream.slice)
      if (auto id = dyn_cast<tile::ProgramIdOp>(op))
        later.map(id.getResult(), ids[id.getAxis()]);
    builder.setInsertionPointAfter(stream.load);
    for (Operation *op : stream.slice)
      if (!later.contains(op->getResult(0)))
        builder.clone(*op, later);
    prefetch(stream, later, fits);
    kernel.remark(stream.load, "a later program's data is prefetched");
  }
}

/// Whether two loops read the same addresses, iteration by iteration.
static bool readAlike(const Stream &first, const Stream &second) {
  return areAlike(first.load->getOperand(0), first.load->getParentOfType<scf::ForOp>(),
                  second.load->getOperand(0), second.load->getParentOfType<scf::ForOp>());
}

/// A row that one loop has read and another reads again is of no use after that, and nor is what
/// the second loop writes. They leave the cache before the rows that other programs still need.
void CachePlanner::markLastReads() {
  llvm::MapVector<Operation *, SmallVector<Stream>> scopes = streamsByScope();
  SmallVector<const Stream *> streams;
  for (const auto &[scope, members] : scopes)
    if (isa<scf::ForOp>(scope))
      llvm::append_range(streams, llvm::make_pointer_range(members));
  for (const Stream *stream : streams) {
    tile::LoadOp load = stream->load;
    auto alike = llvm::filter_to_vector(streams, [&](const Stream *other) {
      return other == stream ||
             (loopAround(other->load) != loopAround(load) && readAlike(*other, *stream));
    });
    auto evictFirst = [](auto access) {
      if (access.getCache() == tile::Cache::Default &&
          access.getEviction() == tile::Eviction::Normal)
        access.setCache(tile::Cache::CS);
    };
    if (alike.size() < 2 || alike.back() != stream || bytesOf(load) < kLeastLoadBytes)
      continue;
    evictFirst(load);
    llvm::for_each(collect<tile::StoreOp>(loopAround(load)), evictFirst);
    kernel.remark(load, "this load reads its data for the last time");
  }
}

llvm::MapVector<Operation *, SmallVector<Stream>> CachePlanner::streamsByScope() const {
  llvm::MapVector<Operation *, SmallVector<Stream>> scopes;
  for (tile::LoadOp load : collect<tile::LoadOp>(kernel.function)) {
    Operation *scope = load->getParentOp();
    while (isa<scf::IfOp>(scope))
      scope = scope->getParentOp();
    if (isa<func::FuncOp, scf::ForOp>(scope))
      if (std::optional<Stream> stream = streamOf(load, scope))
        scopes[scope].push_back(std::move(*stream));
  }
  return scopes;
}

/// Further loads of one array are mostly a stencil's, and read the same lines.
static SmallVector<Stream> firstOfEachArray(ArrayRef<Stream> streams) {
  DenseSet<Value> arrays;
  SmallVector<Stream> firsts;
  for (const Stream &stream : streams) {
    Value array = tile::rootPointer(pointerOf(stream.load));
    if (!array || arrays.insert(array).second)
      firsts.push_back(stream);
  }
  return firsts;
}

/// A prefetch passes the multiprocessor's own cache. If many programs ask for the same few lines,
/// such as those of a layer's weights, they all queue at one slice of the next.
SmallVector<Stream> CachePlanner::withoutShared(ArrayRef<Stream> streams) const {
  SmallVector<tile::ProgramIdOp> ids = collect<tile::ProgramIdOp>(kernel.function);
  auto countOwnAxes = [&](const Stream &stream) {
    SmallVector<Operation *> dependencies = dependenciesOf(pointerOf(stream.load), positions);
    return llvm::count_if(ids, [&](Operation *id) { return dependsOnWhole(dependencies, id); });
  };
  auto counts = llvm::map_to_vector(streams, countOwnAxes);
  SmallVector<Stream> own;
  for (auto [stream, count] : llvm::zip(streams, counts))
    if (count == *llvm::max_element(counts))
      own.push_back(stream);
  return own;
}

void CachePlanner::prefetchAll() {
  // A program that only streams is short and small, and enough of those run together.
  bool pauses = contains<tile::ReduceOp, tile::ScanOp, tile::TransposeOp>(kernel.function);
  for (auto &[scope, streams] : streamsByScope()) {
    auto loop = dyn_cast<scf::ForOp>(scope);
    bool isSmall = !loop && bytesOf(streams) < kLargeIterationBytes;
    unsigned usual = isSmall ? kernel.chip.tuning.smallPrefetchMiB : kernel.chip.tuning.prefetchMiB;
    int64_t aheadMiB = kernel.choices.prefetchMiB.value_or(loop || pauses ? usual : 0);
    if (aheadMiB && loop)
      prefetchIterations(loop, streams, aheadMiB << 20);
    else if (aheadMiB)
      prefetchPrograms(withoutShared(firstOfEachArray(streams)), aheadMiB << 20);
  }
}

static bool takesHints(Kernel &kernel) {
  return kernel.chip.prefetchBytes && !contains<tile::DotOp>(kernel.function);
}

static void markLastReads(Kernel &kernel) {
  if (kernel.choices.cacheHints && takesHints(kernel))
    CachePlanner(kernel).markLastReads();
}

static void planCaching(Kernel &kernel) {
  if (takesHints(kernel))
    CachePlanner(kernel).prefetchAll();
}

#define GEN_PASS_DEF_MARKLASTREADS
#define GEN_PASS_DEF_PLANCACHING
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct MarkLastReads : KernelPass<impl::MarkLastReadsBase<MarkLastReads>, markLastReads> {};
struct PlanCaching : KernelPass<impl::PlanCachingBase<PlanCaching>, planCaching> {};
} // namespace

} // namespace tritonc::tilegpu
