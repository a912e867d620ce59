// A page, an expert's weights or one of many packed sequences lies in no array that the host could
// describe. So the array is all of memory, with only the tile's strides, and the program places the
// box in it:
//
//   dimension   each axis            low          high
//   stride      the tile's           16           2^34
//   extent      the tile's side      2^30         2^30
//   start       side - unmasked      the rest of the first element's address
//
// Starting late along an axis pushes its masked-off elements past the extent. TMA
// touches the array's base even for a box that lies outside, so that is a pointer argument, and an
// address below it is reached by wrapping around.
//
// The host cannot tell whether a loaded index overflows between two elements of a tile, so the
// program checks that.

#include "Tile/Analysis/BoxAccess.h"
#include "Tile/Analysis/StridedAccess.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/IR/Dominance.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using llvm::Error;

namespace tritonc::tile {
namespace {

constexpr unsigned kLowShift = 4, kHighShift = 34, kAddressBits = 64;

/// The argument that an address is computed from, or loaded through.
BlockArgument originOf(Value pointer) {
  SetVector<Value> sources;
  sources.insert(pointer);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    auto argument = dyn_cast<BlockArgument>(value);
    if (argument && isa<PointerType>(value.getType()) &&
        isa<func::FuncOp>(argument.getOwner()->getParentOp()))
      return argument;
    Operation *op = value.getDefiningOp();
    if (auto load = dyn_cast_or_null<LoadOp>(op); load && !load.getMask())
      sources.insert(load.getPointer());
    else if (isa_and_nonnull<AddPtrOp, PtrCastOp, HintOp, SplatOp, BroadcastOp, ReshapeOp,
                             TransposeOp, arith::AddIOp>(op))
      sources.insert_range(op->getOperands().take_front(isa<arith::AddIOp>(op) ? 2 : 1));
  }
  return {};
}

Value constant(OpBuilder &builder, Location at, int64_t value) {
  return arith::ConstantIntOp::create(builder, at, value, 64);
}

/// `a - b` as if there were no overflow, but within [-2^62, 2^62].
Value buildDistance(OpBuilder &builder, Location at, Value a, Value b) {
  auto capped = [&](Value high, Value low) -> Value {
    return arith::MinUIOp::create(builder, at, arith::SubIOp::create(builder, at, high, low),
                                  constant(builder, at, int64_t{1} << 62));
  };
  Value isBelow = arith::CmpIOp::create(builder, at, arith::CmpIPredicate::slt, a, b);
  Value ahead = capped(a, b), behind = capped(b, a);
  return arith::SelectOp::create(
      builder, at, isBelow, arith::SubIOp::create(builder, at, constant(builder, at, 0), behind),
      ahead);
}

/// How many of an axis's last elements the mask leaves out.
struct Cut {
  Value build(OpBuilder &builder, Location at) const {
    Value zero = constant(builder, at, 0), whole = constant(builder, at, side), kept = whole;
    for (const ScalarBuilder &limit : limits)
      kept = builder.createOrFold<arith::MinSIOp>(at, kept, limit(builder, at));
    kept = builder.createOrFold<arith::MaxSIOp>(at, kept, zero);
    for (const ScalarBuilder &holds : conditions)
      kept = arith::SelectOp::create(builder, at, holds(builder, at), kept, zero);
    return builder.createOrFold<arith::SubIOp>(at, whole, kept);
  }

  int64_t side;
  ScalarBuilder stride;
  std::vector<ScalarBuilder> limits = {}, conditions = {};
};

class FloatingBoxMatcher : StridedAccess {
public:
  using StridedAccess::StridedAccess;

  llvm::Expected<BoxAccess> match(Value maskValue) {
    values.assumeNoOverflowWithinTiles();
    if (Error error = read(maskValue))
      return error;
    origin = originOf(pointer);
    if (!origin)
      return decline("its address is not derived from one argument");
    if (dims.size() + 2 > kMostDims)
      return decline("it needs more than five dimensions");
    for (const Dim &dim : dims) {
      cuts.push_back({dim.size, values.builderOf(dim.stride, 64)});
      if (!cuts.back().stride || !bounds.requireWithin(dim.stride, 1, kLargestStride))
        return decline("a stride is out of range");
      if (&dim != dims.begin() && !bounds.requireMultiple(dim.stride, kAlignment))
        return decline("it is not aligned to 16 bytes");
    }
    for (const Fit &fit : address.fits)
      if (!values.requireOfSteps(fit))
        return decline("an offset may overflow");
    if (!values.requireMultiple(rest, kAlignment))
      return decline("it is not aligned to 16 bytes");
    for (Value predicate : mask.predicates)
      cuts.front().conditions.emplace_back(
          [predicate](OpBuilder &, Location) { return predicate; });
    for (const Polynomial &term : mask.terms)
      if (Error error = readBound(term))
        return error;
    DominanceInfo dominance;
    // The others are of the masks of later accesses.
    for (const Fit &fit : values.trustedFits().vec())
      if (dominance.properlyDominates(fit.tile, access))
        if (Error error = checkAtRunTime(fit))
          return error;
    return describe();
  }

private:
  /// A tile does not wrap if its first element leaves room for the steps from there.
  Error checkAtRunTime(const Fit &fit) {
    Polynomial steps = bounds.part(fit.value, Symbol::Kind::Lane);
    for (Side side : {Side::Lower, Side::Upper}) {
      std::optional<Polynomial> reach = bounds.bound(steps, side);
      std::optional<int64_t> fixed = reach ? reach->asConstant() : std::nullopt;
      if (fixed >= 0 && fixed < values.knownDivisorOf(fit.value - steps))
        continue;
      ScalarBuilder buildReach = reach ? values.builderOf(*reach, fit.bits) : nullptr;
      if (!buildReach)
        return decline("an offset may overflow");
      checks.emplace_back([=, tile = fit.tile](OpBuilder &builder, Location at) {
        Value first = buildFirstElement(builder, at, tile);
        Value last = arith::AddIOp::create(builder, at, first, buildReach(builder, at));
        auto order = side == Side::Upper ? arith::CmpIPredicate::sle : arith::CmpIPredicate::sge;
        return builder.createOrFold<arith::CmpIOp>(at, order, first, last);
      });
    }
    return Error::success();
  }

  /// A mask's bound, in 64 bits. The two sides of a comparison may each take all of those.
  ScalarBuilder builderOfBound(Polynomial bound) {
    std::array<Polynomial, 2> wide = {0, 0};
    Polynomial varying = bounds.part(bound, Symbol::Kind::Device);
    for (const auto &[monomial, coefficient] : varying.terms()) {
      const Symbol &symbol = bounds[monomial[0]];
      if (llvm::isInt<61>(symbol.min) && llvm::isInt<61>(symbol.max))
        continue;
      // These are bounded by a guard, or their sum would have become a symbol itself.
      if (monomial.size() > 1 || std::abs(coefficient) > 1 ||
          (bounds.bound({monomial, 1}, Side::Lower) && bounds.bound({monomial, 1}, Side::Upper)))
        continue;
      if (wide[coefficient < 0] != 0)
        return nullptr;
      wide[coefficient < 0] = Polynomial(monomial, 1);
    }
    ScalarBuilder rest = values.builderOf(bound - wide[0] + wide[1], 64);
    if (!rest || wide[0] - wide[1] == 0)
      return rest;
    return [rest, a = values.builderOf(wide[0], 64),
            b = values.builderOf(wide[1], 64)](OpBuilder &builder, Location at) {
      Value from = a(builder, at), to = b(builder, at);
      Value distance = buildDistance(builder, at, from, to);
      return builder.createOrFold<arith::AddIOp>(at, distance, rest(builder, at));
    };
  }

  Error readBound(const Polynomial &term) {
    Polynomial varying = bounds.part(term, Symbol::Kind::Lane), first = term - varying;
    for (auto [dim, cut] : llvm::zip(dims, cuts)) {
      Polynomial lane = Polynomial::symbol(*dim.lane);
      if (varying == lane * -1) {
        if (&dim == dims.begin() && !values.requireMultiple((first + 1) * elementBytes, kAlignment))
          return decline("its mask does not end at a multiple of 16 bytes");
        return add(cut.limits, builderOfBound(first + 1));
      }
      if (varying == lane && bounds.isNonNegative(first))
        return Error::success();
      // A lower bound can only take all of the box or none.
      if (varying == 0 || (varying == lane && values.requireMultiple(first, dim.size)))
        return add(cut.conditions, isNonNegative(builderOfBound(first)));
    }
    return decline("its mask is not a box");
  }

  static ScalarBuilder isNonNegative(const ScalarBuilder &number) {
    if (!number)
      return nullptr;
    return [number](OpBuilder &builder, Location at) {
      Value value = number(builder, at);
      return builder.createOrFold<arith::CmpIOp>(at, arith::CmpIPredicate::sge, value,
                                                 constant(builder, at, 0));
    };
  }

  static Error add(std::vector<ScalarBuilder> &list, ScalarBuilder item) {
    if (!item)
      return decline("a bound in its mask cannot be computed as a scalar");
    list.push_back(std::move(item));
    return Error::success();
  }

  /// The dimension that holds the address bits [from, to) of the box's corner.
  BoxDim addressDim(unsigned from, unsigned to) const {
    int64_t extent = int64_t{1} << (to - from);
    return {-1, extent, int64_t{1} << from,
            [from, extent, cuts = cuts, pointer = pointer, origin = origin](OpBuilder &builder,
                                                                            Location at) {
              Value corner = PtrCastOp::create(builder, at, builder.getI64Type(),
                                               buildFirstElement(builder, at, pointer));
              for (const Cut &cut : cuts) {
                Value count = cut.build(builder, at);
                corner = builder.createOrFold<arith::SubIOp>(
                    at, corner,
                    builder.createOrFold<arith::MulIOp>(at, count, cut.stride(builder, at)));
              }
              Value base = PtrCastOp::create(builder, at, builder.getI64Type(), origin);
              base = arith::AndIOp::create(builder, at, base, constant(builder, at, -kAlignment));
              corner = arith::SubIOp::create(builder, at, corner, base);
              corner = arith::ShRUIOp::create(builder, at, corner, constant(builder, at, from));
              corner =
                  arith::AndIOp::create(builder, at, corner, constant(builder, at, extent - 1));
              return builder.createOrFold<arith::TruncIOp>(at, builder.getI32Type(), corner);
            }};
  }

  llvm::Expected<BoxAccess> describe() {
    BoxAccess box{.base = HostExpr::argument(origin.getArgNumber()) / kAlignment * kAlignment,
                  .dims = {}};
    for (auto [dim, cut] : llvm::zip(dims, cuts)) {
      std::optional<HostExpr> stride = bounds.toHost(dim.stride);
      if (!stride)
        return decline("a stride is not known at launch");
      box.dims.push_back({dim.axis, dim.size, *stride, [cut](OpBuilder &builder, Location at) {
                            return builder.createOrFold<arith::TruncIOp>(at, builder.getI32Type(),
                                                                         cut.build(builder, at));
                          }});
    }
    box.dims.push_back(addressDim(kLowShift, kHighShift));
    box.dims.push_back(addressDim(kHighShift, kAddressBits));
    box.guard = bounds.guard();
    if (!checks.empty())
      box.buildIsBox = [checks = checks](OpBuilder &builder, Location at) {
        Value all = checks.front()(builder, at);
        for (const ScalarBuilder &check : llvm::drop_begin(checks))
          all = builder.createOrFold<arith::AndIOp>(at, all, check(builder, at));
        return all;
      };
    return box;
  }

  BlockArgument origin;
  /// One for each of `dims`.
  std::vector<Cut> cuts;
  std::vector<ScalarBuilder> checks;
};

} // namespace

llvm::Expected<BoxAccess> matchFloatingBox(Value pointer, Value mask, Operation *access,
                                           const IndexAnalysis &indices) {
  return FloatingBoxMatcher(pointer, access, indices).match(mask);
}

} // namespace tritonc::tile
