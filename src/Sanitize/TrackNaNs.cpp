// Finds where NaNs and infinities are made. Every float has a *grade*: finite, infinite or NaN. An
// op is an origin where its result has a higher grade than all its operands. So `-inf + x` is none,
// while `-inf - -inf` is one.
//
// The origin stays with a result that is finite again, because `x / inf` is a wrong zero.

#include "Origins.h"
#include "Passes.h"

using namespace mlir;

namespace tritonc::sanitize {
namespace {

bool isExtremum(Operation *op) {
  return isa<arith::MinNumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MaximumFOp>(op);
}

bool mayBeOrigin(Operation *op) {
  if (llvm::none_of(op->getResults(), formatOf))
    return false;
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
    return formatOf(op->getResult(0)).isF16();
  // What comes from constants alone, or from bits, is asked for.
  if (llvm::all_of(op->getOperands(), [](Value x) { return !formatOf(x) || findConstant(x); }))
    return false;
  if (isa<math::MathDialect>(op->getDialect()))
    return !isa<math::AbsFOp, math::FloorOp, math::CeilOp, math::ErfOp>(op);
  // A cast to fp8 saturates.
  if (isa<tile::FloatCastOp>(op))
    return formatOf(op->getResult(0)).isF16();
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp, arith::RemFOp,
             arith::TruncFOp, tile::LibraryCallOp, tile::InlineAsmOp, tile::DotOp>(op);
}

/// A test gives the kernel its chance to throw the element away.
bool passesOrigin(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (auto load = dyn_cast<tile::LoadOp>(op))
    return operand.get() == load.getOther();
  if (isa<tile::GatherOp, tile::HistogramOp>(op))
    return true;
  if (auto call = dyn_cast<tile::LibraryCallOp>(op))
    return !call.getCallee().starts_with("is") && !call.getCallee().starts_with("finite");
  return !isa<arith::CmpFOp, arith::CmpIOp>(op) &&
         (op->hasTrait<OpTrait::Elementwise>() || isa<tile::DotOp, tile::InlineAsmOp>(op));
}

bool isExponential(Operation *op) {
  auto call = dyn_cast_or_null<tile::LibraryCallOp>(op);
  return call ? getPlainName(call).starts_with("exp")
              : isa_and_nonnull<math::ExpOp, math::Exp2Op>(op);
}

/// Its last operand is the divisor.
bool isDivision(Operation *op) {
  auto call = dyn_cast<tile::LibraryCallOp>(op);
  return call ? llvm::is_contained({"div", "fdivide", "rcp"}, getPlainName(call))
              : isa<arith::DivFOp>(op);
}

/// Whether the value is `exp(x) + y`, as in a sigmoid, which divides by it and may let it overflow.
bool isSumWithExponential(Value value, bool isTerm = false) {
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<arith::ExtFOp, arith::TruncFOp, tile::FloatCastOp, tile::SplatOp,
                      tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp>(op))
    return isSumWithExponential(op->getOperand(0), isTerm);
  if (!isTerm)
    return isa_and_nonnull<arith::AddFOp>(op) &&
           llvm::any_of(op->getOperands(), [](Value x) { return isSumWithExponential(x, true); });
  return isExponential(op);
}

std::string nameOf(Operation *op) {
  if (auto call = dyn_cast<tile::LibraryCallOp>(op))
    return "`" + getPlainName(call).str() + "`";
  if (isa<math::MathDialect>(op->getDialect()) || isa<tile::DotOp>(op))
    return "`" + op->getName().stripDialect().str() + "`";
  return TypeSwitch<Operation *, const char *>(op)
      .Case([](arith::AddFOp) { return "this addition"; })
      .Case([](arith::SubFOp) { return "this subtraction"; })
      .Case([](arith::MulFOp) { return "this multiplication"; })
      .Case([](arith::DivFOp) { return "this division"; })
      .Case([](arith::RemFOp) { return "this remainder"; })
      .Case([](tile::InlineAsmOp) { return "this assembly"; })
      .Case([](tile::AtomicRMWOp) { return "this atomic addition"; })
      .Default("this conversion");
}

/// Each part is two more registers for an element, so a third is only for kernels that need it.
unsigned countParts(func::FuncOp kernel) {
  bool needsThird = false;
  kernel.walk([&](Operation *op) {
    needsThird |=
        (mayBeOrigin(op) && op->getNumOperands() > 2) ||
        llvm::any_of(op->getOperands(), [](Value x) { return formatOf(x) && formatOf(x).isF64(); });
  });
  return needsThird ? 3 : 2;
}

class NaNs : OriginShadows {
public:
  NaNs(func::FuncOp kernel, Origins &origins)
      : OriginShadows(kernel, countParts(kernel), origins) {}

  void run(func::FuncOp kernel) {
    Values made;
    Values accessed;
    kernel.walk([&](Operation *op) {
      if (mayBeOrigin(op))
        llvm::append_range(made, op->getResults());
      if (isAccess(op))
        llvm::append_range(accessed, op->getOperands());
    });
    addShadows(kernel, DataFlow(kernel, passesOrigin).findBetween(made, accessed));
  }

private:
  /// As an f32, or an f64 if it is one.
  Value widen(Value x) {
    FloatType format = formatOf(x);
    Type type = tile::withElementType(x.getType(), builder.getF32Type());
    if (format.getWidth() == 8)
      return tile::FloatCastOp::create(builder, type, x);
    return format.getWidth() == 16 ? arith::ExtFOp::create(builder, type, x) : x;
  }

  /// The pattern without its sign, in which NaN is greater than infinity.
  Bits sizeOf(Value x) {
    Bits pattern(builder, widen(x));
    return pattern & (pattern.getSignBit() - 1);
  }

  /// -1 for a finite element, 0 for an infinity and 1 for a NaN.
  Bits gradeOf(Value x) {
    Bits size = sizeOf(x);
    uint64_t infinity = size.getWidth() == 32 ? 0x7F800000 : 0x7FF0000000000000;
    return (size - infinity).min(1U).max(UINT64_MAX).signExtend(32);
  }

  /// Fills the parts after the first with as many operands as fit.
  Values pack(ValueRange operands, bool isUnsigned, Site &site) {
    using enum Site::Operand;
    SmallVector<Bits> words;
    for (Value operand : operands) {
      if (isa<tile::PointerType>(getElementTypeOrSelf(operand)))
        continue;
      bool isFloat = formatOf(operand) != nullptr;
      Bits bits(builder, isFloat ? widen(operand) : operand);
      bool isWide = bits.getWidth() == 64;
      if (words.size() + 1 + isWide > 2 * (parts - 1))
        break;
      site.operands.push_back(isFloat      ? (isWide ? F64 : F32)
                              : isUnsigned ? (isWide ? U64 : U32)
                                           : (isWide ? I64 : I32));
      words.push_back((isUnsigned ? bits.zeroExtend(32) : bits.signExtend(32)).zeroExtend(64));
      if (isWide)
        words.push_back(bits >> 32U);
    }
    Values packed = emptyShadow(operands[0].getType());
    for (auto [number, word] : llvm::enumerate(words)) {
      Value &part = packed[1 + number / 2];
      part = number % 2 ? Bits(builder, part) | (word << 32U) : word;
    }
    return packed;
  }

  /// The shadow of `result`, which `op` computes from `operands`.
  Values check(Operation *op, Value result, ValueRange operands, ValueRange inherited) {
    Bits grade = gradeOf(result);
    Bits highest = grade.like(-1);
    for (Value operand : operands)
      if (formatOf(operand))
        highest = highest.max(gradeOf(operand));
    Site site{isa<tile::DotOp>(op) ? Site::Kind::Dot : Site::Kind::Function, nameOf(op)};
    Values own = pack(operands, isa<arith::UIToFPOp>(op), site);
    static_assert(static_cast<int>(Made::NaN) == 0 && static_cast<int>(Made::Infinity) == 1);
    Bits infinity = Bits(builder, result).isNegative().zeroExtend(64) + 1U;
    own[0] = makeOrigin(op, std::move(site), grade.isZero().select(infinity, 0U)) |
             (isExponential(op) ? isOfExponential : 0);
    return select(hasOrigin(inherited), inherited, keepIf(highest.isLess(grade), own));
  }

  /// Gives a line of a dot's factor, reduced along the sum, to each result that it is part of.
  Value spread(tile::DotOp dot, unsigned side, Value reduced) {
    SmallVector<int64_t> shape(tile::shapeOf(reduced.getType()));
    shape.insert(shape.begin() + dot.getSummedAxis(side), 1);
    Type element = getElementTypeOrSelf(reduced);
    Value line = tile::ReshapeOp::create(builder, RankedTensorType::get(shape, element), reduced);
    return builder.createOrFold<tile::BroadcastOp>(dot.getType().clone(element), line);
  }

  /// A row and a column count as their largest elements.
  Values visitDot(tile::DotOp dot) {
    Values inherited = getShadow(dot.getAccumulator());
    Values operands;
    for (unsigned side = 0; side < 2; ++side) {
      Value factor = dot->getOperand(side);
      unsigned axis = dot.getSummedAxis(side);
      if (formatOf(factor)) {
        Values largest =
            reduce(builder, Values{sizeOf(factor)}, axis, [&](ValueRange a, ValueRange b) {
              return Values{arith::MaxUIOp::create(builder, a[0], b[0])};
            });
        Bits size(builder, spread(dot, side, largest[0]));
        operands.push_back(size.asFloat(size.getWidth() == 64 ? Type(builder.getF64Type())
                                                              : builder.getF32Type()));
      }
      if (!hasShadow(factor))
        continue;
      Values line = reduce(builder, getShadow(factor), axis,
                           [&](ValueRange a, ValueRange b) { return earliest(a, b); });
      for (Value &part : line)
        part = spread(dot, side, part);
      inherited = earliest(inherited, line);
    }
    operands.push_back(dot.getAccumulator());
    return mayBeOrigin(dot) ? check(dot, dot, operands, inherited) : inherited;
  }

  /// A clamp throws an infinity away on purpose. A NaN's origin stays, in whatever order a
  /// reduction meets it.
  Values visitExtremum(Operation *op) {
    auto keep = [&](Value x) {
      Bits isChosen(builder,
                    arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, x, op->getResult(0)));
      Values shadow = getShadow(x);
      Bits origin(builder, shadow[0]);
      origin = (hasOrigin(shadow) & gradeOf(x).equals(1U)).select(origin | hidesNaN, origin);
      shadow[0] = origin;
      return keepIf(isChosen | (origin & hidesNaN).isNonZero(), shadow);
    };
    Values first = keep(op->getOperand(0));
    return earliest(first, keep(op->getOperand(1)));
  }

  /// An element may have been meant for any bin.
  Values visitHistogram(tile::HistogramOp op) {
    Values counted = getShadow(op.getSource());
    if (op.getMask())
      counted = keepIf({builder, op.getMask()}, counted);
    Values first =
        reduceAll(builder, counted, [&](ValueRange a, ValueRange b) { return earliest(a, b); });
    for (Value &part : first)
      part = splatLike(builder, part, op.getType());
    return first;
  }

  void visitGather(tile::GatherOp op) override {
    if (isWanted(op))
      setShadow(op, inherit(Values{op, op->getOperand(1)}, op.getType()));
  }

  Values visitResult(Operation *op, Value result) {
    if (auto dot = dyn_cast<tile::DotOp>(op))
      return visitDot(dot);
    if (isExtremum(op))
      return visitExtremum(op);
    if (auto histogram = dyn_cast<tile::HistogramOp>(op))
      return visitHistogram(histogram);
    Values inherited = inherit(op->getOperands(), result.getType());
    if (isDivision(op) && isSumWithExponential(op->getOperands().back())) {
      Bits origin(builder, getShadow(op->getOperands().back())[0]);
      inherited = select(gradeOf(result).isNegative() & (origin & isOfExponential).isNonZero(),
                         inherit(op->getOperands().drop_back(), result.getType()), inherited);
    }
    if (!formatOf(result) || !mayBeOrigin(op))
      return inherited;
    return check(op, result, op->getOperands(), inherited);
  }

  void visitAccess(Operation *op) {
    Type model = op->getOperand(0).getType();
    auto load = dyn_cast<tile::LoadOp>(op);
    if (load && load.getOther() && hasShadow(load.getOther()))
      setShadow(load, keepIf(~getMask(op), getShadow(load.getOther())));
    ValueRange used = load ? op->getOperands().take_front() : op->getOperands();
    if (llvm::any_of(used, [&](Value operand) { return hasShadow(operand); })) {
      // Ahead of the access, which may fault on such an address.
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(op);
      report(op, keepIf(getMask(op), inherit(used, model)));
    }
    auto update = dyn_cast<tile::AtomicRMWOp>(op);
    if (update && update.getKind() == tile::AtomicKind::FAdd) {
      Values terms = {update.getResult(), update.getValue()};
      Value sum = arith::AddFOp::create(builder, terms[0], terms[1]);
      report(op, keepIf(getMask(op), check(op, sum, terms, emptyShadow(model))));
    }
  }

  void visit(Operation *op) override {
    if (isAccess(op))
      return visitAccess(op);
    for (Value result : op->getResults())
      if (isWanted(result))
        setShadow(result, visitResult(op, result));
  }
};

} // namespace

void trackNaNs(func::FuncOp kernel, Origins &origins) { NaNs(kernel, origins).run(kernel); }

} // namespace tritonc::sanitize
