#include "TileGPU/Analysis/Footprints.h"

#include "Tile/Analysis/Allocations.h"
#include "Tile/Analysis/BoxAccess.h"
#include "Tile/Analysis/SymbolicValues.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace tritonc::tilegpu {

using tile::Polynomial;
using tile::Symbol;

int64_t bytesOf(tile::LoadOp load) {
  return tile::elementCount(load.getType()) * tile::pointeeBytes(load.getPointer().getType());
}

bool differsBetweenPrograms(tile::LoadOp load) {
  Slice address(load->getParentOfType<func::FuncOp>());
  address.add(load.getPointer());
  return llvm::any_of(address.ops(), llvm::IsaPred<tile::ProgramIdOp>);
}

bool areAlike(Value a, scf::ForOp one, Value b, scf::ForOp other) {
  DenseMap<std::pair<Value, Value>, bool> known;
  known[{one.getInductionVar(), other.getInductionVar()}] =
      one.getLowerBound() == other.getLowerBound() && one.getStep() == other.getStep();
  auto compare = [&](auto &self, Value p, Value q) -> bool {
    if (p == q || !p || !q)
      return p == q;
    if (auto found = known.find({p, q}); found != known.end())
      return found->second;
    Operation *x = p.getDefiningOp(), *y = q.getDefiningOp();
    bool alike = x && y && isPointwise(x) && x->getName() == y->getName() &&
                 p.getType() == q.getType() && x->getAttrDictionary() == y->getAttrDictionary() &&
                 llvm::equal(x->getOperands(), y->getOperands(),
                             [&](Value r, Value s) { return self(self, r, s); });
    return known[{p, q}] = alike;
  };
  return compare(compare, a, b);
}

/// The byte address, under the guard of `values`.
static std::optional<Polynomial> addressOf(Operation *access, tile::SymbolicValues &values,
                                           const tile::Lanes &lanes,
                                           std::vector<Polynomial> *provisos = nullptr) {
  std::optional<tile::Formula> address = values.formulaOf(pointerOf(access), lanes);
  if (address && provisos)
    llvm::append_range(*provisos, address->provisos);
  if (!address || (!provisos && !address->provisos.empty()) ||
      !llvm::all_of(address->fits, [&](const tile::Fit &fit) { return values.require(fit); }))
    return std::nullopt;
  return address->value;
}

/// The limits that a mask puts on single indices, as polynomials that are not negative.
static std::vector<Polynomial> roomsOf(Operation *access, tile::SymbolicValues &values,
                                       const tile::Lanes &lanes) {
  tile::Conjunction mask = values.conjunctionOf(maskOf(access), lanes);
  return mask.provisos.empty() ? mask.terms : std::vector<Polynomial>();
}

/// An upper bound for `offset`. A tile may hang over into the next row or array, so each index
/// counts only as far as `rooms` allow.
static std::optional<Polynomial> farthest(Polynomial offset, ArrayRef<Polynomial> rooms,
                                          tile::LaunchBounds &bounds) {
  for (const Polynomial &room : rooms) {
    std::optional<tile::SymbolId> lane = (bounds.part(room, Symbol::Kind::Lane) * -1).asSymbol();
    if (lane && bounds.requireNonNegative(offset.factorOf(*lane)))
      offset += offset.factorOf(*lane) * room;
  }
  return bounds.bound(offset, tile::Side::Upper);
}

/// Bounds the counter by its last value. The loop's end would put an unmasked tile past its array.
static void boundCounterTightly(scf::ForOp loop, tile::SymbolicValues &values) {
  tile::LaunchBounds &bounds = values.bounds();
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (loop.getUnsignedCmp() || step <= 1 || !isZeroInteger(loop.getLowerBound()))
    return;
  std::optional<tile::SymbolId> counter =
      values.formulaOf(loop.getInductionVar(), {})->value.asSymbol();
  std::optional<tile::Formula> end = values.exactFormulaOf(loop.getUpperBound(), {});
  if (!counter || !end || !bounds.isHost(end->value))
    return;
  if (std::optional<Polynomial> steps = bounds.apply(HostExpr::Kind::Div, end->value - 1, *step))
    bounds[*counter].findBound = [last = *steps * *step](tile::Side side) {
      return side == tile::Side::Upper ? last : 0;
    };
}

/// Bounds a program id by a branch that gives the first programs a job of their own.
static void boundProgramId(scf::IfOp branch, bool isTaken, tile::SymbolicValues &values) {
  using enum arith::CmpIPredicate;
  auto compare = branch.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != (isTaken ? slt : sge) ||
      !compare.getLhs().getDefiningOp<tile::ProgramIdOp>())
    return;
  tile::LaunchBounds &bounds = values.bounds();
  std::optional<tile::SymbolId> id = values.formulaOf(compare.getLhs(), {})->value.asSymbol();
  std::optional<tile::Formula> end = values.exactFormulaOf(compare.getRhs(), {});
  if (id && end && bounds.isHost(end->value))
    bounds[*id].findBound = [last = end->value - 1](tile::Side side) {
      return side == tile::Side::Upper ? last : 0;
    };
}

std::optional<Footprints::Span> Footprints::findSpan(Operation *access, bool skipsWrapped) const {
  tile::SymbolicValues values(indices);
  tile::LaunchBounds &bounds = values.bounds();
  if (auto loop = access->getParentOfType<scf::ForOp>())
    boundCounterTightly(loop, values);
  for (Operation *op = access; op->getParentOp(); op = op->getParentOp())
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp()))
      boundProgramId(branch, op->getBlock() == branch.thenBlock(), values);
  Type type = pointerOf(access).getType();
  tile::Lanes lanes = values.lanesOf(type);
  std::vector<Polynomial> rooms;
  std::optional<Polynomial> address =
      addressOf(access, values, lanes, skipsWrapped ? &rooms : nullptr);
  if (!address)
    return std::nullopt;

  std::optional<Polynomial> least = bounds.bound(*address, tile::Side::Lower);
  llvm::append_range(rooms, roomsOf(access, values, lanes));
  std::optional<Polynomial> most = farthest(*address + tile::pointeeBytes(type), rooms, bounds);
  std::optional<HostExpr> first = least ? bounds.toHost(*least) : std::nullopt;
  std::optional<HostExpr> end = most ? bounds.toHost(*most) : std::nullopt;
  if (!first || !end)
    return std::nullopt;
  return Span{*first, *end, bounds.guard()};
}

std::optional<Footprints::Span> Footprints::findArray(Operation *access) const {
  Value pointer = pointerOf(access);
  if (!isa<tile::LoadOp, tile::StoreOp>(access) || !isa<RankedTensorType>(pointer.getType()))
    return std::nullopt;
  std::optional<tile::BoxAccess> box =
      llvm::expectedToOptional(tile::matchBox(pointer, maskOf(access), access, indices));
  if (!box || box->buildIsBox)
    return std::nullopt;
  if (std::optional<Span> span = findSpan(access, /*skipsWrapped=*/true))
    return Span{span->first, span->end, both(span->guard, box->guard)};
  HostExpr end = box->base + tile::pointeeBytes(pointer.getType());
  for (const tile::BoxDim &dim : box->dims)
    end = end + (dim.extent - 1) * dim.strideBytes;
  return Span{box->base, end, box->guard};
}

std::optional<Footprints::Span> Footprints::spanOf(Operation *access) {
  auto [entry, isNew] = spans.try_emplace(access);
  if (isNew)
    entry->second = findSpan(access, /*skipsWrapped=*/false);
  if (isNew && !entry->second)
    entry->second = findArray(access);
  return entry->second;
}

std::optional<HostExpr> Footprints::guardDisjoint(Operation *access, ArrayRef<Operation *> others) {
  HostExpr guard = 1;
  Value root = tile::rootPointer(pointerOf(access));
  for (Operation *other : others) {
    if (root == tile::rootPointer(pointerOf(other)))
      return std::nullopt;
    if (tile::areSeparateAllocations(root, tile::rootPointer(pointerOf(other))))
      continue;
    std::optional<Span> a = spanOf(access), b = spanOf(other);
    if (!a || !b)
      return std::nullopt;
    HostExpr areApart = HostExpr::make(HostExpr::Kind::Or,
                                       {lessEqual(a->end, b->first), lessEqual(b->end, a->first)});
    guard = both(both(both(guard, a->guard), b->guard), areApart);
  }
  return guard;
}

/// A guard under which `a` and `b` are equal, whatever the program, the iteration and the index.
static std::optional<HostExpr> guardEqual(const Polynomial &a, const Polynomial &b,
                                          tile::LaunchBounds &bounds) {
  Polynomial gap = a - b;
  std::map<tile::Monomial, Polynomial> factors;
  for (const auto &[monomial, coefficient] : gap.terms()) {
    tile::Monomial varying, host;
    for (tile::SymbolId id : monomial)
      (bounds[id].kind == Symbol::Kind::Host ? host : varying).push_back(id);
    factors[varying] += Polynomial(host, coefficient);
  }
  HostExpr guard = gap.isValid();
  for (const Polynomial &factor : llvm::make_second_range(factors)) {
    std::optional<HostExpr> onHost = bounds.toHost(factor);
    guard = both(guard, onHost ? equal(*onHost, 0) : 0);
  }
  return guard == 0 ? std::nullopt : std::optional(guard);
}

std::optional<HostExpr> Footprints::guardShifted(Operation *a, Operation *b) const {
  Type type = pointerOf(a).getType();
  if (loopAround(a) || loopAround(b) || pointerOf(b).getType() != type)
    return std::nullopt;
  tile::SymbolicValues values(indices);
  tile::LaunchBounds &bounds = values.bounds();
  tile::Lanes lanes = values.lanesOf(type);
  std::optional<Polynomial> first = addressOf(a, values, lanes);
  std::optional<Polynomial> second = addressOf(b, values, lanes);
  if (!first || !second)
    return std::nullopt;
  Polynomial gap = *first - *second;
  Polynomial varying =
      gap.termsWith([&](tile::SymbolId id) { return bounds[id].kind != Symbol::Kind::Host; });
  std::optional<HostExpr> isSteady = guardEqual(varying, 0, bounds);
  std::optional<HostExpr> shift = bounds.toHost(gap - varying);
  if (!isSteady || !shift)
    return std::nullopt;
  HostExpr isShifted = HostExpr::make(HostExpr::Kind::Not, {equal(*shift, 0)});
  return both(both(*isSteady, isShifted), bounds.guard());
}

std::optional<HostExpr> Footprints::guardUpdatesInPlace(tile::LoadOp load, Operation *write) const {
  constexpr int64_t kLargestStep = int64_t{1} << 30;
  auto loop = cast<scf::ForOp>(load->getParentOp());
  Operation *beside = loop.getBody()->findAncestorOpInBlock(*write);
  Type type = load.getPointer().getType();
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (!beside || !load->isBeforeInBlock(beside) || pointerOf(write).getType() != type ||
      loop.getUnsignedCmp() || !(step > 0 && step < kLargestStep))
    return std::nullopt;

  tile::SymbolicValues values(indices);
  tile::LaunchBounds &bounds = values.bounds();
  tile::Lanes lanes = values.lanesOf(type);
  std::optional<Polynomial> address = addressOf(load, values, lanes);
  std::optional<Polynomial> written = addressOf(write, values, lanes);
  std::optional<HostExpr> isSame =
      address && written ? guardEqual(*address, *written, bounds) : std::nullopt;
  if (!isSame)
    return std::nullopt;

  // The next iteration's tile must start beyond all that this one writes.
  Polynomial moving = address->termsWith([&](tile::SymbolId id) {
    return bounds[id].kind == Symbol::Kind::Device &&
           !loop.isDefinedOutsideOfLoop(bounds[id].value);
  });
  std::optional<Polynomial> rate =
      moving.dividedBy(values.formulaOf(loop.getInductionVar(), {})->value);
  std::vector<Polynomial> rooms = roomsOf(write, values, lanes);
  std::erase_if(rooms, [&](auto &room) { return bounds.part(room, Symbol::Kind::Device) != 0; });
  Polynomial offset = bounds.part(*address, Symbol::Kind::Lane);
  std::optional<Polynomial> least = bounds.bound(offset, tile::Side::Lower);
  std::optional<Polynomial> most = farthest(offset, rooms, bounds);
  if (!rate || !bounds.isHost(*rate) || !least || !most ||
      !bounds.requireNonNegative(*rate * *step + *least - *most - tile::pointeeBytes(type)))
    return std::nullopt;
  return both(*isSame, bounds.guard());
}

} // namespace tritonc::tilegpu
