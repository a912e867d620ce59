// A tile's formula is found from the top down: shape ops only rename the lanes on the way.

#include "Tile/Analysis/IndexRules.h"
#include "Tile/Analysis/SymbolicValues.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tritonc::tile {
namespace {

bool isShapeOp(Operation *op) {
  return isa_and_nonnull<SplatOp, BroadcastOp, ReshapeOp, TransposeOp>(op);
}

/// The element of a shape op's operand that becomes the one at `lanes`.
std::optional<Lanes> sourceLanes(Operation *op, const Lanes &lanes) {
  ArrayRef<int64_t> from = shapeOf(op->getOperand(0).getType());
  ArrayRef<int64_t> to = shapeOf(op->getResult(0).getType());
  Lanes source(from.size());
  if (auto transpose = dyn_cast<TransposeOp>(op)) {
    for (auto [axis, lane] : llvm::zip(transpose.getOrder(), lanes))
      source[axis] = lane;
    return source;
  }
  SmallVector<int> axes = reshapeSources(to, from);
  for (auto [axis, size] : llvm::enumerate(from)) {
    int same = isa<ReshapeOp>(op) ? axes[axis] : static_cast<int>(axis);
    if (size > 1 && (same < 0 || to[same] != size))
      return std::nullopt;
    source[axis] = size > 1 ? lanes[same] : std::nullopt;
  }
  return source;
}

void appendNew(std::vector<Polynomial> &list, ArrayRef<Polynomial> more) {
  for (const Polynomial &item : more)
    if (!llvm::is_contained(list, item))
      list.push_back(item);
}

/// `value`, which is right wherever both `a` and `b` are.
Formula combine(const Polynomial &value, Formula a, const Formula &b) {
  a.value = value;
  for (const Fit &fit : b.fits)
    if (llvm::none_of(a.fits,
                      [&](Fit &had) { return had.value == fit.value && had.bits == fit.bits; }))
      a.fits.push_back(fit);
  appendNew(a.provisos, b.provisos);
  return a;
}

/// `formula`, of the integers `narrow`, sign-extended.
Formula widened(Formula formula, Value narrow) {
  if (unsigned bits = elementBits(narrow.getType()); bits < 64)
    formula.fits.push_back({formula.value, bits, narrow});
  return formula;
}

Value firstElement(OpBuilder &builder, Location location, Value tile, IRMapping &built) {
  if (!isa<TensorType>(tile.getType()))
    return tile;
  if (Value known = built.lookupOrNull(tile))
    return known;
  Operation *op = tile.getDefiningOp();
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return firstElement(builder, location, select.getTrueValue(), built);
  Type type = getElementTypeOrSelf(tile);
  SmallVector<Value> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value part) { return firstElement(builder, location, part, built); });
  Value first;
  if (APInt constant; matchPattern(op, m_ConstantInt(&constant)))
    first = arith::ConstantIntOp::create(builder, location, type, constant);
  else if (auto range = dyn_cast<RangeOp>(op))
    first = arith::ConstantIntOp::create(builder, location, type, range.getStart());
  else if (isShapeOp(op) || isa<HintOp>(op))
    first = operands.front();
  else
    first = builder.create(location, op->getName().getIdentifier(), operands, type)->getResult(0);
  built.map(tile, first);
  return first;
}

} // namespace

Value buildFirstElement(OpBuilder &builder, Location location, Value tile) {
  IRMapping built;
  return firstElement(builder, location, tile, built);
}

Lanes SymbolicValues::lanesOf(Type type) {
  Lanes lanes;
  for (int64_t size : shapeOf(type))
    lanes.push_back(size == 1 ? std::optional<SymbolId>()
                              : symbols.add({.kind = Symbol::Kind::Lane, .max = size - 1}));
  return lanes;
}

std::optional<Formula> SymbolicValues::formulaOf(Value value, const Lanes &lanes) {
  if (!isa<TensorType>(value.getType()))
    return Formula{scalar(value)};
  if (value == equated.first && llvm::is_contained(lanes, equated.second))
    return Formula{Polynomial::symbol(equated.second)};
  std::pair key(value.getAsOpaquePointer(), lanes);
  if (auto found = tiles.find(key); found != tiles.end())
    return found->second;
  llvm::SaveAndRestore nested(recursion, recursion + 1);
  std::optional<Formula> formula;
  if (value.getDefiningOp() && recursion < kDeepestRecursion)
    formula = expandTile(value.getDefiningOp(), lanes);
  return tiles[key] = formula && formula->value.isValid() ? formula : std::nullopt;
}

std::optional<Formula> SymbolicValues::exactFormulaOf(Value value, const Lanes &lanes) {
  if (auto splat = value.getDefiningOp<SplatOp>())
    value = splat.getSource();
  if (!isa<TensorType>(value.getType()))
    return Formula{exactScalar(value)};
  std::optional<Formula> formula = formulaOf(value, lanes);
  if (!formula)
    return std::nullopt;
  formula->fits.insert(formula->fits.begin(),
                       {formula->value, elementBits(value.getType()), value});
  if (!llvm::all_of(formula->fits, [&](const Fit &fit) { return require(fit); }))
    return trustsTiles ? fromFirstElement(value, *formula) : std::nullopt;
  formula->fits.clear();
  return formula;
}

bool SymbolicValues::requireOfSteps(const Fit &fit) {
  if (fit.bits < 32)
    return require(fit);
  trusted.push_back(fit);
  return require({symbols.part(fit.value, Symbol::Kind::Lane), fit.bits});
}

int64_t SymbolicValues::knownDivisorOf(const Polynomial &value) {
  int64_t divisibility = int64_t{1} << 16;
  for (const auto &[monomial, coefficient] : value.terms()) {
    int64_t factor = std::min(divisibilityOf(coefficient), divisibility);
    for (SymbolId id : monomial)
      factor = std::min(factor * std::min(symbols[id].divisibility, divisibility), divisibility);
    divisibility = factor;
  }
  return divisibility;
}

std::optional<Formula> SymbolicValues::fromFirstElement(Value tile, Formula formula) {
  for (const Fit &fit : std::exchange(formula.fits, {}))
    if (!requireOfSteps(fit))
      return std::nullopt;
  Polynomial first = formula.value - symbols.part(formula.value, Symbol::Kind::Lane);
  unsigned bits = elementBits(tile.getType());
  auto [entry, isNew] = opaqueScalars.try_emplace(tile);
  if (isNew) {
    entry->second = symbols.add({.kind = Symbol::Kind::Device,
                                 .min = llvm::minIntN(bits),
                                 .max = llvm::maxIntN(bits),
                                 .divisibility = knownDivisorOf(first),
                                 .value = tile});
  }
  formula.value += Polynomial::symbol(entry->second) - first;
  return formula;
}

std::optional<Formula> SymbolicValues::expandTile(Operation *op, const Lanes &lanes) {
  if (APInt constant; op->getNumResults() == 1 && matchPattern(op, m_ConstantInt(&constant)))
    return Formula{constant.getSExtValue()};
  if (auto range = dyn_cast<RangeOp>(op))
    return Formula{(lanes[0] ? Polynomial::symbol(*lanes[0]) : 0) + range.getStart()};
  if (isShapeOp(op)) {
    std::optional<Lanes> source = sourceLanes(op, lanes);
    return source ? formulaOf(op->getOperand(0), *source) : std::nullopt;
  }
  if (isa<arith::TruncIOp, HintOp, PtrCastOp>(op))
    return formulaOf(op->getOperand(0), lanes);
  if (auto extension = dyn_cast<arith::ExtSIOp>(op)) {
    std::optional<Formula> narrow = formulaOf(extension.getIn(), lanes);
    return narrow ? std::optional(widened(*narrow, extension.getIn())) : std::nullopt;
  }
  if (auto extension = dyn_cast<arith::ExtUIOp>(op)) {
    std::optional<Formula> narrow = exactFormulaOf(extension.getIn(), lanes);
    return narrow && symbols.requireNonNegative(narrow->value) ? narrow : std::nullopt;
  }
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp, AddPtrOp>(op))
    return expandArithmetic(op, lanes);
  if (isa<arith::RemSIOp, arith::RemUIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return expandWrap(op, lanes);
  return isa<arith::SelectOp>(op) ? expandSelect(op, lanes) : std::nullopt;
}

std::optional<Formula> SymbolicValues::expandArithmetic(Operation *op, const Lanes &lanes) {
  auto operand = [&](Value value) -> std::optional<Formula> {
    auto splat = value.getDefiningOp<SplatOp>();
    if (splat && isa<arith::MulIOp>(op))
      return Formula{asFactor(splat.getSource())};
    return formulaOf(value, lanes);
  };
  std::optional<Formula> a = operand(op->getOperand(0));
  std::optional<Formula> b = a ? operand(op->getOperand(1)) : std::nullopt;
  if (!b)
    return std::nullopt;
  if (auto move = dyn_cast<AddPtrOp>(op))
    return combine(a->value + b->value * pointeeBytes(move.getType()), *a,
                   widened(*b, move.getOffset()));
  if (isa<arith::ShLIOp>(op)) {
    std::optional<int64_t> count = b->value.asConstant();
    if (!(count >= 0 && count < 32))
      return std::nullopt;
    b->value = int64_t{1} << *count;
  }
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return combine(a->value + b->value * (isa<arith::SubIOp>(op) ? -1 : 1), *a, *b);
  return combine(a->value * b->value, *a, *b);
}

/// `x % n`, `min(x, n)` and `max(x, n)` are `x` until it passes `n`.
std::optional<Formula> SymbolicValues::expandWrap(Operation *op, const Lanes &lanes) {
  std::optional<Formula> x = exactFormulaOf(op->getOperand(0), lanes);
  std::optional<Formula> n = x ? exactFormulaOf(op->getOperand(1), lanes) : std::nullopt;
  if (!n)
    return std::nullopt;
  bool isRemainder = isa<arith::RemSIOp, arith::RemUIOp>(op);
  if (!isRemainder && symbols.isHost(x->value))
    std::swap(x, n);
  if (!symbols.isHost(n->value) || (isRemainder && !symbols.requireNonNegative(x->value)))
    return std::nullopt;
  Formula result = combine(x->value, *x, *n);
  Polynomial room = n->value - x->value;
  appendNew(result.provisos, isRemainder ? room - 1 : isa<arith::MinSIOp>(op) ? room : room * -1);
  return result;
}

/// `where(x < n, x, 0)` is `x` until it passes `n`.
std::optional<Formula> SymbolicValues::expandSelect(Operation *op, const Lanes &lanes) {
  Conjunction condition = conjunctionOf(op->getOperand(0), lanes);
  if (!condition.isComplete || !condition.predicates.empty())
    return std::nullopt;
  std::optional<Formula> chosen = formulaOf(op->getOperand(1), lanes);
  if (chosen) {
    appendNew(chosen->provisos, condition.provisos);
    appendNew(chosen->provisos, condition.terms);
  }
  return chosen;
}

/// A polynomial that is not negative exactly where an ordering comparison holds.
std::optional<Formula> SymbolicValues::expandComparison(Value mask, const Lanes &lanes) {
  using P = arith::CmpIPredicate;
  auto comparison = mask.getDefiningOp<arith::CmpIOp>();
  if (!comparison || comparison.getPredicate() == P::eq || comparison.getPredicate() == P::ne)
    return std::nullopt;
  std::optional<Formula> a = exactFormulaOf(comparison.getLhs(), lanes);
  std::optional<Formula> b = a ? exactFormulaOf(comparison.getRhs(), lanes) : std::nullopt;
  if (!b)
    return std::nullopt;
  auto is = [&](std::initializer_list<P> set) {
    return llvm::is_contained(set, comparison.getPredicate());
  };
  if (is({P::ult, P::ule, P::ugt, P::uge}) &&
      !(symbols.requireNonNegative(a->value) && symbols.requireNonNegative(b->value)))
    return std::nullopt;
  Polynomial gap = (b->value - a->value) * (is({P::slt, P::sle, P::ult, P::ule}) ? 1 : -1);
  return combine(gap - (is({P::slt, P::sgt, P::ult, P::ugt}) ? 1 : 0), *a, *b);
}

Conjunction SymbolicValues::conjunctionOf(Value mask, const Lanes &lanes) {
  Conjunction all;
  SmallVector<std::pair<Value, Lanes>> parts;
  auto reach = [&](Value part, const Lanes &at) {
    if (part && !llvm::is_contained(parts, std::pair(part, at)))
      parts.emplace_back(part, at);
  };
  reach(mask, lanes);
  for (size_t next = 0; next < parts.size() && next < kDeepestRecursion; ++next) {
    auto [part, at] = parts[next];
    Operation *op = part.getDefiningOp();
    if (matchPattern(part, m_One()) || assumedSet.contains(part))
      continue;
    if (!isa<TensorType>(part.getType())) {
      all.predicates.push_back(part);
    } else if (isa_and_nonnull<arith::AndIOp, HintOp>(op)) {
      for (Value operand : op->getOperands())
        reach(operand, at);
    } else if (std::optional<Lanes> source = isShapeOp(op) ? sourceLanes(op, at) : std::nullopt) {
      reach(op->getOperand(0), *source);
    } else if (std::optional<Formula> term = expandComparison(part, at)) {
      appendNew(all.terms, term->value);
      appendNew(all.provisos, term->provisos);
    } else {
      all.isComplete = false;
    }
  }
  all.isComplete &= parts.size() <= kDeepestRecursion;
  return all;
}

std::vector<Polynomial> SymbolicValues::termsOfPredicate(Value predicate) {
  std::vector<Polynomial> terms;
  SetVector<Value> parts;
  parts.insert(predicate);
  for (size_t next = 0; next < parts.size(); ++next)
    if (auto conjunction = parts[next].getDefiningOp<arith::AndIOp>())
      parts.insert_range(conjunction->getOperands());
    else if (std::optional<Formula> term = expandComparison(parts[next], {}))
      terms.push_back(term->value);
  return terms;
}

} // namespace tritonc::tile
