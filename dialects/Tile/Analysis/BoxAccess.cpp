// An address and a mask, as polynomials, give away the array that they index:
//
//   address  a + 2 * (batch * sb + (128 * m + i) * sm + 64 * k + j)
//   mask     128 * m + i < M  and  j < K - 64 * k
//
//   stride   2         2 * sm     2 * sb
//   start    64 * k    128 * m    batch
//   extent   K         M          as large as can be
//
// What multiplies a lane is its stride. A mask term gives that lane's start and extent. Each term
// of the address that is left over moves the start of a dimension whose stride divides it, or
// becomes a dimension of its own. Last, the guard rules out every overflow on the way.

#include "Tile/Analysis/BoxAccess.h"

#include "Tile/Analysis/StridedAccess.h"
#include "Tile/IR/TileDialect.h"

using namespace mlir;
using llvm::Error;

namespace tritonc::tile {
namespace {

/// Leaves room for a whole box past the extent, within an i32.
constexpr int64_t kLargestExtent = 0x7FFF0000;

/// Orders strides by their likely size.
std::pair<size_t, int64_t> magnitude(const Polynomial &stride) {
  const auto &[monomial, coefficient] = *stride.terms().begin();
  return {monomial.size(), coefficient};
}

class BoxMatcher : StridedAccess {
public:
  using StridedAccess::StridedAccess;

  llvm::Expected<BoxAccess> match(Value maskValue) {
    if (Error error = read(maskValue))
      return error;
    return place();
  }

  /// The lane of the lines stands for their index, and so has the range of a coordinate.
  llvm::Expected<BoxAccess> match(Value maskValue, const IndexedLines &lines) {
    SymbolId index = bounds.add(
        {.kind = Symbol::Kind::Lane, .max = kLargestExtent - 1, .findBound = [this](Side side) {
           return side == Side::Lower ? 0 : lineCount - 1;
         }});
    lanes[lines.axis] = index;
    values.assumeEqual(lines.index, index);
    for (Value part : lines.masks)
      values.assumeSet(part);
    if (Error error = read(maskValue))
      return error;
    if (!address.provisos.empty() || !mask.provisos.empty() || dims.back().lane != index)
      return decline("its lines are not in one piece");
    if (Error error = limitLines(index))
      return error;
    llvm::Expected<BoxAccess> box = place();
    if (box && box->dims.size() != 2)
      return decline("it needs more than two dimensions");
    return box;
  }

private:
  /// Leaves half of a narrow offset's range to the lines.
  Error limitLines(SymbolId index) {
    for (const Fit &fit : address.fits) {
      Polynomial step = fit.value.factorOf(index);
      if (step == 0 || step == 1)
        continue;
      std::optional<Polynomial> most;
      if (bounds.isHost(step) && bounds.requireNonNegative(step - 1))
        most = bounds.apply(HostExpr::Kind::Div, int64_t{1} << (fit.bits - 2), step);
      most = most ? bounds.apply(HostExpr::Kind::Min, lineCount, *most) : std::nullopt;
      if (!most)
        return decline("an offset may overflow");
      lineCount = *most;
    }
    dims.back().extent = lineCount;
    dims.back().hasLowerBound = true;
    return Error::success();
  }

  llvm::Expected<BoxAccess> place() {
    for (auto step : {&BoxMatcher::dropLoopLimits, &BoxMatcher::readMask, &BoxMatcher::placeOffsets,
                      &BoxMatcher::excludeOverflow})
      if (Error error = (this->*step)())
        return error;
    return describe();
  }

  /// Whether the loop's own bound makes `term` hold for every lane: if it holds for the first, and
  /// the room that is left is a whole number of tiles.
  bool followsFromLoop(const Polynomial &term) {
    return llvm::any_of(dims, [&](const Dim &dim) {
      Polynomial first = term + Polynomial::symbol(*dim.lane);
      return llvm::is_contained(values.loopFacts(access), first) &&
             values.requireMultiple(first + 1, dim.size);
    });
  }

  /// In `for k in range(begin, end, 64)` with `end = min(begin + span, K)`, the mask `k + i < end`
  /// is only `k + i < K`.
  Error dropLoopLimits() {
    for (Polynomial &term : mask.terms) {
      Polynomial varying = bounds.part(term, Symbol::Kind::Device);
      for (const auto &[monomial, coefficient] : varying.terms()) {
        auto operands =
            monomial.size() == 1 && coefficient == 1 ? values.minimumOf(monomial[0]) : std::nullopt;
        if (!operands)
          continue;
        auto [fixed, other] = *operands;
        if (!bounds.isHost(fixed))
          std::swap(fixed, other);
        Polynomial remainder = term - Polynomial::symbol(monomial[0]);
        if (bounds.isHost(fixed) && followsFromLoop(remainder + other))
          term = remainder + fixed;
      }
    }
    return Error::success();
  }

  /// Reads `lane + offset >= 0`.
  Error readLowerBound(Dim &dim, const Polynomial &offset) {
    if (dim.hasLowerBound && dim.start != offset)
      return decline("its mask has two lower bounds on one axis");
    dim.start = offset;
    dim.hasLowerBound = true;
    return Error::success();
  }

  /// Reads `lane < limit`.
  Error readUpperBound(Dim &dim, const Polynomial &limit) {
    if (!dim.isMasked())
      dim.start = bounds.part(limit, Symbol::Kind::Device) * -1;
    std::optional<Polynomial> extent = limit + dim.start;
    if (dim.extent)
      extent = bounds.apply(HostExpr::Kind::Min, *dim.extent, *extent);
    if (!extent || !bounds.isHost(*extent))
      return decline("a bound in its mask is not known at launch");
    dim.extent = extent;
    return Error::success();
  }

  Error readMask() {
    // A lower bound fixes where coordinates start, so those are read first.
    size_t read = 0;
    for (int sign : {1, -1})
      for (const Polynomial &term : mask.terms)
        for (Dim &dim : dims) {
          Polynomial lane = Polynomial::symbol(*dim.lane) * sign;
          if (bounds.part(term, Symbol::Kind::Lane) != lane)
            continue;
          if (Error error = sign > 0 ? readLowerBound(dim, term - lane)
                                     : readUpperBound(dim, term - lane + 1))
            return error;
          ++read;
        }
    if (read != mask.terms.size())
      return decline("its mask is not a box");

    for (const Dim &dim : dims) {
      // A scalar that only the mask has is a length, not a start.
      Polynomial moved = bounds.part(dim.start * dim.stride, Symbol::Kind::Device);
      for (const Monomial &monomial : llvm::make_first_range(moved.terms()))
        if (!rest.terms().contains(monomial))
          return decline("a bound in its mask is not known at launch");
    }
    for (const Dim &dim : dims)
      rest -= dim.start * dim.stride;
    return Error::success();
  }

  /// Adds `term` to the start of the candidate with the largest stride that divides it.
  bool moveStart(const Polynomial &term, function_ref<bool(const Dim &)> isCandidate) {
    Dim *best = nullptr;
    for (Dim &dim : dims)
      if (isCandidate(dim) && term.dividedBy(dim.stride) &&
          (!best || magnitude(dim.stride) > magnitude(best->stride)))
        best = &dim;
    if (!best)
      return false;
    Polynomial distance = *term.dividedBy(best->stride);
    best->start += distance;
    if (best->extent)
      *best->extent += distance;
    return true;
  }

  /// Makes room for a term that varies between programs or iterations.
  bool placeVarying(const Monomial &monomial, int64_t coefficient) {
    Polynomial term(monomial, coefficient);
    Monomial sizes = llvm::filter_to_vector<4>(
        monomial, [&](SymbolId id) { return bounds[id].kind == Symbol::Kind::Host; });
    // A term such as `batch * stride` can exceed any coordinate unless it is divided by its stride.
    if (moveStart(term, [&](const Dim &dim) {
          return !dim.isMasked() && (sizes.empty() || !dim.stride.asConstant());
        }))
      return true;
    auto isOuter = [&](const Dim &dim) { return !dim.isMasked() && &dim != dims.begin(); };
    if (dims.size() < kMostDims) {
      dims.push_back({.stride = Polynomial(sizes, std::abs(coefficient))});
      return moveStart(term, isOuter);
    }
    return moveStart(term, [](const Dim &dim) { return !dim.isMasked(); });
  }

  Error placeOffsets() {
    Polynomial varying = bounds.part(rest, Symbol::Kind::Device);
    // Small strides go first, because they may divide the large ones.
    std::vector<std::pair<Monomial, int64_t>> terms(varying.terms().begin(), varying.terms().end());
    llvm::sort(terms, [](const auto &a, const auto &b) {
      return std::tuple(a.first.size(), std::abs(a.second), a.first) <
             std::tuple(b.first.size(), std::abs(b.second), b.first);
    });
    for (const auto &[monomial, coefficient] : terms)
      if (!placeVarying(monomial, coefficient))
        return decline("it needs more than five dimensions");

    // With the base left where the argument points, accesses to one array describe it alike.
    Polynomial fixed = rest - varying;
    base = fixed.termsWith([&](SymbolId id) {
      return bounds[id].value && isa<PointerType>(bounds[id].value.getType());
    });
    Polynomial offsets = fixed - base;
    for (const auto &[monomial, coefficient] : offsets.terms()) {
      Polynomial term(monomial, coefficient);
      if (!moveStart(term, [](const Dim &dim) { return !dim.hasLowerBound; }))
        base += term;
    }
    if (!offsets.isValid() || dims.size() > kMostDims)
      return decline("its address has too many terms");
    return Error::success();
  }

  /// Restates `value` in the coordinates that the mask bounds, where that removes device symbols.
  Polynomial underMask(Polynomial value) {
    auto varying = [&](const Polynomial &p) {
      return bounds.part(p, Symbol::Kind::Device).terms().size();
    };
    for (const Dim &dim : dims) {
      if (!dim.extent)
        continue;
      Polynomial coordinate =
          Polynomial::symbol(bounds.add({.kind = Symbol::Kind::Lane,
                                         .max = kLargestExtent - 1,
                                         .findBound = [last = *dim.extent - 1](Side side) {
                                           return side == Side::Lower ? 0 : last;
                                         }}));
      Polynomial restated = value + value.factorOf(*dim.lane) *
                                        (coordinate - dim.start - Polynomial::symbol(*dim.lane));
      if (varying(restated) < varying(value))
        value = restated;
    }
    return value;
  }

  Error excludeOverflow() {
    // A batch of one, or one that is broadcast, often has a stride of 0. A loop's stores need to
    // know that other coordinates are other bytes.
    bool mayStandStill = !isStore || !access->getParentOfType<LoopLikeOpInterface>();
    for (const Dim &dim : dims) {
      if (!bounds.requireWithin(dim.stride, dim.size == 1 && mayStandStill ? 0 : 1,
                                kLargestStride) ||
          (dim.extent && !bounds.requireWithin(*dim.extent, 1, kLargestExtent)))
        return decline("a stride or an extent is out of range");
      // TMA takes negative coordinates for loads only.
      int64_t first = dim.hasLowerBound && !isStore ? llvm::minIntN(32) : 0;
      int64_t last = dim.extent ? llvm::maxIntN(32) : kLargestExtent - dim.size;
      if (!bounds.requireWithin(dim.start, first, last))
        return decline("an offset has no bounds that are known at launch");
    }
    for (const Fit &fit : address.fits)
      if (!values.require({underMask(fit.value), fit.bits}))
        return decline("an offset may overflow");
    return Error::success();
  }

  Polynomial extentOf(const Dim &dim) {
    if (dim.extent)
      return *dim.extent;
    std::optional<Polynomial> last = bounds.bound(dim.start, Side::Upper);
    return last && last->asConstant() ? *last + dim.size : kLargestExtent;
  }

  bool requireAlignment() {
    const Dim &inner = dims.front();
    return bounds.requireMultiple(base, kAlignment) &&
           values.requireMultiple(inner.start * elementBytes, kAlignment) &&
           (!isStore || bounds.requireMultiple(extentOf(inner) * elementBytes, kAlignment)) &&
           llvm::all_of(llvm::drop_begin(dims), [&](const Dim &dim) {
             return bounds.requireMultiple(dim.stride, kAlignment);
           });
  }

  /// A false scalar predicate moves the whole box out of the array.
  auto startBuilder(const Dim &dim) {
    auto build = values.builderOf(dim.start, 32);
    if (!build || mask.predicates.empty())
      return build;
    return decltype(build)([build, predicates = mask.predicates](OpBuilder &builder, Location at) {
      Value start = build(builder, at);
      Value outside = arith::ConstantIntOp::create(builder, at, kLargestExtent, 32);
      for (Value predicate : predicates)
        start = arith::SelectOp::create(builder, at, predicate, start, outside);
      return start;
    });
  }

  llvm::Expected<BoxAccess> describe() {
    if (!requireAlignment())
      return decline("it is not aligned to 16 bytes");
    std::optional<HostExpr> first = bounds.toHost(base);
    BoxAccess box;
    for (const Dim &dim : dims) {
      std::optional<HostExpr> extent = bounds.toHost(extentOf(dim));
      std::optional<HostExpr> stride = bounds.toHost(dim.stride);
      auto buildStart = startBuilder(dim);
      if (!first || !extent || !stride || !buildStart)
        return decline("its array is not known at launch");
      box.dims.push_back({dim.axis, *extent, *stride, buildStart});
    }
    box.base = *first;
    box.guard = bounds.guard();
    return box;
  }

  Polynomial base;
  Polynomial lineCount = kLargestExtent;
};

} // namespace

SmallVector<Value> BoxAccess::materializeStarts(OpBuilder &builder, Location location) const {
  return llvm::map_to_vector(dims,
                             [&](const BoxDim &dim) { return dim.buildStart(builder, location); });
}

llvm::Expected<BoxAccess> matchBox(Value pointer, Value mask, Operation *access,
                                   const IndexAnalysis &indices) {
  return BoxMatcher(pointer, access, indices).match(mask);
}

llvm::Expected<BoxAccess> matchLines(Value pointer, Value mask, Operation *access,
                                     const IndexAnalysis &indices, const IndexedLines &lines) {
  return BoxMatcher(pointer, access, indices).match(mask, lines);
}

} // namespace tritonc::tile
