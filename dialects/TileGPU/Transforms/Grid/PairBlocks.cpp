// Two blocks can share a product: each has its own left operand and sums, but only half of the
// right operand, and the first starts it for both. They take neighbouring programs, which mostly
// want the same right operand. Whether they do is only known as they run:
//
//   for even in the pair's programs {
//     same = whether even and even + 1 have the same loops and right operands
//     for round in 0 .. (same ? 1 : 2) {
//       program = even + (same ? rank : round)
//       if it is this block's own { all of the program } else { just its share of the products }
//     }
//   }

#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

constexpr int64_t kPair = 2;

/// A ring, and the number of one of its members.
using Member = std::pair<Operation *, unsigned>;

/// The scalars that follow from a program's number alone, and decide some other values.
class Deciders {
public:
  explicit Deciders(scf::ForOp programs) : programs(programs) {}

  /// These fail for what depends on memory.
  bool add(Value value);
  bool addControlOf(Operation *op);

  /// Whether two programs have the same.
  Value buildAreSame(ImplicitLocOpBuilder &builder, Value first, Value second) const;

private:
  bool isOutside(Value value) const {
    return !programs->getParentRegion()->isAncestor(value.getParentRegion());
  }
  bool followsFromNumber(Value value);
  Value rebuild(OpBuilder &builder, Value value, IRMapping &copies) const;

  scf::ForOp programs;
  SmallVector<Value> found;
  DenseSet<Value> seen;
  DenseMap<Value, bool> follows;
};

class Pairing {
public:
  explicit Pairing(Kernel &kernel)
      : kernel(kernel), split(kernel.warpSpecialization()),
        builder(kernel.function.getLoc(), kernel.function.getContext()) {}
  /// Gives why the blocks cannot pair, or null.
  const char *plan();
  void apply();

private:
  const char *addProduct(Operation *product);
  bool isShared(Operation *op) const;
  void halveOperands(Value rank);
  void dealRounds(Region &partition, Value rank, Value isSame);
  void deepenRings();

  Kernel &kernel;
  WarpSpecializeOp split;
  ImplicitLocOpBuilder builder;
  /// Those that the partition of the products takes from or fills.
  llvm::SetVector<Operation *> rings;
  /// The right operands, with the axis of their columns, and their scales.
  llvm::MapVector<Member, unsigned> halved;
  DenseSet<Member> rightScales;
  std::optional<Deciders> deciders;
};

} // namespace

static bool isArithmetic(Operation *op) {
  return op && isMemoryEffectFree(op) && op->getNumRegions() == 0;
}

bool Deciders::followsFromNumber(Value value) {
  if (isOutside(value) || value == programs.getInductionVar())
    return true;
  if (auto known = follows.find(value); known != follows.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  bool result = isArithmetic(op) && llvm::all_of(op->getOperands(), [&](Value operand) {
                  return followsFromNumber(operand);
                });
  return follows[value] = result;
}

bool Deciders::add(Value value) {
  if (isOutside(value) || !seen.insert(value).second)
    return true;
  if (followsFromNumber(value)) {
    found.push_back(value);
    return value.getType().isInteger();
  }
  Operation *op = value.getDefiningOp();
  if (isArithmetic(op))
    return llvm::all_of(op->getOperands(), [&](Value operand) { return add(operand); });
  Operation *owner = op ? op : value.getParentBlock()->getParentOp();
  Value merge = mergeOf(value);
  return isControlFlow(owner) && addControlOf(owner) &&
         (!merge ||
          llvm::all_of(inputsOf(merge), [&](OpOperand *input) { return add(input->get()); }));
}

bool Deciders::addControlOf(Operation *op) {
  SmallVector<Value> values;
  for (; op != programs; op = op->getParentOp()) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      values.append({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      values.push_back(loop.getConditionOp().getCondition());
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      values.push_back(branch.getCondition());
  }
  return llvm::all_of(values, [&](Value value) { return add(value); });
}

Value Deciders::rebuild(OpBuilder &builder, Value value, IRMapping &copies) const {
  if (!isOutside(value) && !copies.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      rebuild(builder, operand, copies);
    builder.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookupOrDefault(value);
}

Value Deciders::buildAreSame(ImplicitLocOpBuilder &builder, Value first, Value second) const {
  IRMapping ofFirst, ofSecond;
  ofFirst.map(programs->getRegion(0).getArgument(0), first);
  ofSecond.map(programs->getRegion(0).getArgument(0), second);
  Value all = arith::ConstantIntOp::create(builder, 1, 1);
  for (Value value : found) {
    Value one = rebuild(builder, value, ofFirst), other = rebuild(builder, value, ofSecond);
    all = arith::AndIOp::create(
        builder, all, arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, one, other));
  }
  return all;
}

/// Null unless the blocks are persistent.
static scf::ForOp programsOf(Region &partition) {
  for (scf::ForOp loop : partition.getOps<scf::ForOp>())
    if (isOverPrograms(loop))
      return loop;
  return nullptr;
}

static Member memberOf(Value buffer) {
  if (auto view = buffer.getDefiningOp<ReinterpretOp>())
    buffer = view.getSource();
  return {storageOf(buffer), cast<OpResult>(buffer).getResultNumber()};
}

static Member memberOf(PutTmaOp put) { return {put.getRing().getDefiningOp(), put.getMember()}; }

static MemDescType halfOf(MemDescType whole, unsigned axis) {
  SmallVector<int64_t> shape(whole.getTile().getShape());
  shape[axis] /= kPair;
  return bufferFor(whole.getTile().clone(shape), whole.getInnerAxis());
}

const char *Pairing::addProduct(Operation *product) {
  Shape sums = tileIn(product->getOperand(2)).getShape();
  if (product->hasAttr("sumsTransposed") || sums[0] < 128 || sums[1] < 32 || sums[1] > 256)
    return "a product needs 128 rows or more, and 32 to 256 columns";
  Value rhs = product->getOperand(1);
  unsigned axis = !product->hasAttr("rhsTransposed");
  if (!halfOf(cast<MemDescType>(rhs.getType()), axis).getLayout().isSwizzled())
    return "half of a right operand has lines of less than 32 bytes";
  if (halved.try_emplace(memberOf(rhs), axis).first->second != axis)
    return "a right operand is also read in another way";
  if (auto scaled = dyn_cast<TmemScaledMmaOp>(product))
    for (Operation *user : storageOf(scaled.getRhsScales())->getUsers())
      if (auto copy = dyn_cast<TmemCopyOp>(user))
        rightScales.insert(memberOf(copy.getSource()));
  return nullptr;
}

const char *Pairing::plan() {
  if (!split || split.getPartitions().size() != 3)
    return "the products have no warp of their own";
  scf::ForOp programs = programsOf(split.getPartitions()[1]);
  if (!programs)
    return "the blocks are not persistent";
  SmallVector<Member> readWhole;
  for (Operation *op : collect<Operation *>(programs)) {
    if (isa<AcquireOp>(op) && loopAround(op) != programs)
      return "a program has several tiles";
    if (isa<AcquireOp, GetOp>(op))
      rings.insert(op->getOperand(0).getDefiningOp());
    if (isa<TmemCopyOp>(op) || isTmemProduct(op))
      readWhole.push_back(memberOf(op->getOperand(0)));
    if (const char *obstacle = isTmemProduct(op) ? addProduct(op) : nullptr)
      return obstacle;
  }
  if (llvm::any_of(readWhole, [&](Member member) { return halved.contains(member); }))
    return "a right operand is also read in another way";

  deciders.emplace(programsOf(split.getProducer()));
  for (PutTmaOp put : collect<PutTmaOp>(split)) {
    if (!isShared(put))
      continue;
    auto *half = halved.find(memberOf(put));
    if (put.getIsBox() || (half != halved.end() && llvm::count(put.getAxes(), half->second) != 1))
      return "an operand is not always one box";
    bool mustAgree = half != halved.end() || rightScales.contains(memberOf(put));
    if (!deciders->addControlOf(put) ||
        (mustAgree && !llvm::all_of(put.getStarts(), [&](Value at) { return deciders->add(at); })))
      return "the loops or the right operands depend on memory";
  }
  return nullptr;
}

/// Whether a block does `op` for the other's program too.
bool Pairing::isShared(Operation *op) const {
  return isa<TmemStoreOp>(op) ||
         (op->getNumOperands() && rings.contains(op->getOperand(0).getDefiningOp()));
}

void Pairing::halveOperands(Value rank) {
  for (auto [member, axis] : halved) {
    auto ring = cast<RingOp>(member.first);
    SmallVector<MemDescType> types(ring.getType().getMembers());
    MemDescType half = types[member.second] = halfOf(types[member.second], axis);
    ring.getResult().setType(RingType::get(ring.getContext(), types));
    for (Operation *user : ring->getUsers()) {
      if (isa<GetOp>(user))
        user->getResult(member.second).setType(half);
      auto put = dyn_cast<PutTmaOp>(user);
      if (!put || put.getMember() != member.second)
        continue;
      builder.setInsertionPoint(put);
      OpOperand &start =
          put.getStartsMutable()[llvm::find(put.getAxes(), axis) - put.getAxes().begin()];
      Value side = arith::ConstantIntOp::create(builder, half.getTile().getDimSize(axis), 32);
      start.set(
          arith::AddIOp::create(builder, start.get(), arith::MulIOp::create(builder, rank, side)));
    }
  }
}

/// The program's own ops are those after `isSame`.
void Pairing::dealRounds(Region &partition, Value rank, Value isSame) {
  scf::ForOp programs = programsOf(partition);
  auto constant = [&](int value) { return arith::ConstantIntOp::create(builder, value, 32); };
  builder.setInsertionPoint(programs);
  programs.setLowerBound(arith::SubIOp::create(builder, programs.getLowerBound(), rank));
  SmallVector<Operation *> body;
  for (Operation *op = isSame.getDefiningOp()->getNextNode(); op->getNextNode();
       op = op->getNextNode())
    body.push_back(op);

  builder.setInsertionPointAfterValue(isSame);
  Value even = programs.getInductionVar(), zero = constant(0), one = constant(1);
  // The last program may have no neighbour.
  Value left = arith::SubIOp::create(builder, programs.getUpperBound(), even);
  Value count = arith::MinSIOp::create(builder, left, constant(kPair));
  isSame = arith::AndIOp::create(
      builder, isSame, arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, count, one));
  auto rounds =
      scf::ForOp::create(builder, zero, arith::SelectOp::create(builder, isSame, one, count), one);
  builder.setInsertionPointToStart(rounds.getBody());
  NextProgramOp::create(builder);
  Value owner = arith::SelectOp::create(builder, isSame, rank, rounds.getInductionVar());
  Value program = arith::AddIOp::create(builder, even, owner);
  bool startsProducts = &partition == &split.getPartitions()[1];
  auto branch = scf::IfOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, rank, startsProducts ? zero : owner),
      /*withElseRegion=*/!startsProducts);
  for (Operation *op : body)
    op->moveBefore(branch.thenYield());
  even.replaceUsesWithIf(program,
                         [&](OpOperand &use) { return branch->isAncestor(use.getOwner()); });
  if (startsProducts)
    return;

  builder.setInsertionPoint(branch.elseYield());
  IRMapping copies;
  Slice share(branch);
  for (Operation *op : body)
    builder.clone(*op, copies)->walk([&](Operation *copy) {
      if (isShared(copy))
        share.add(copy);
    });
  share.eraseRest(branch.getElseRegion());
}

void Pairing::deepenRings() {
  unsigned budget = sharedBudget(kernel, kernel.occupancy().getBlocks());
  for (auto [member, axis] : halved) {
    auto ring = cast<RingOp>(member.first);
    while (ring.getSlots() < kernel.choices.slots.value_or(kMaxSlots)) {
      ring.setSlots(ring.getSlots() + 1);
      if (sharedBytesNeeded(kernel.function) <= budget)
        continue;
      ring.setSlots(ring.getSlots() - 1);
      break;
    }
  }
}

void Pairing::apply() {
  MLIRContext *context = builder.getContext();
  SmallVector<Value> areSame;
  for (Region &partition : split.getPartitions()) {
    scf::ForOp programs = programsOf(partition);
    builder.setInsertionPointAfter(&programs.getBody()->front());
    Value even = programs.getInductionVar();
    Value odd = arith::AddIOp::create(builder, even, arith::ConstantIntOp::create(builder, 1, 32));
    areSame.push_back(deciders->buildAreSame(builder, even, odd));
  }
  builder.setInsertionPoint(split);
  Value block = BlockIdOp::create(builder, builder.getI32Type());
  Value rank = arith::AndIOp::create(builder, block, arith::ConstantIntOp::create(builder, 1, 32));
  // Both blocks give back their tensor memory together.
  Value meeting = AllocOp::create(builder, MemDescType::getPlain(context, 64, 1, 0),
                                  /*synchronized=*/true, kMbarrierBytes);
  builder.createBlock(&ElectOp::create(builder).getRegion());
  MbarrierInitOp::create(builder, meeting, kPair);
  builder.setInsertionPointToEnd(&split.getConsumer().front());
  ClusterBarrierOp::create(builder, meeting);

  halveOperands(rank);
  for (auto [partition, isSame] : llvm::zip(split.getPartitions(), areSame))
    dealRounds(partition, rank, isSame);
  split.walk([&](Operation *op) {
    if (isTmemProduct(op))
      op->setAttr("paired", builder.getUnitAttr());
  });
  deepenRings();

  kernel.function->setAttr(kPairsAttr, builder.getUnitAttr());
  HostExpr resident = HostExpr::multiprocessors() * kernel.occupancy().getBlocks();
  HostExpr pairs = minimum((programCount() + 1) / kPair, maximum(resident / kPair, 1));
  updateLaunch(kernel.function, [&](LaunchShape &launch) {
    launch.clusterBlocks = kPair;
    launch.blocks = HostExprAttr::get(context, pairs * kPair);
  });
  kernel.remark("pairs of blocks share their products, where their programs share a right operand");
}

static void pairBlocks(Kernel &kernel) {
  if (!kernel.choices.formsPairs)
    return;
  Pairing pairing(kernel);
  if (const char *obstacle = pairing.plan())
    return kernel.remark(Twine("no pairs of blocks: ") + obstacle);
  pairing.apply();
}

#define GEN_PASS_DEF_PAIRBLOCKS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct PairBlocks : KernelPass<impl::PairBlocksBase<PairBlocks>, pairBlocks> {};
} // namespace

} // namespace tritonc::tilegpu
