// Sums and products of scalars are polynomials, modulo the range of their type. Any other scalar
// is a symbol: a host one if it follows from the launch's arguments, else one with bounds that do.

#include "Tile/Analysis/SymbolicValues.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tritonc::tile {

using Kind = HostExpr::Kind;

/// No chip has wider addresses.
static constexpr int64_t kHighestAddress = int64_t{1} << 57;

/// The host operator that `op` equals, given `signedOperands`.
static std::optional<Kind> hostOperator(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<Kind>>(op)
      .Case<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp, arith::ShRUIOp>(
          [](auto) { return Kind::Div; })
      .Case<arith::RemSIOp, arith::RemUIOp>([](auto) { return Kind::Rem; })
      .Case<arith::MinSIOp, arith::MinUIOp>([](auto) { return Kind::Min; })
      .Case<arith::MaxSIOp, arith::MaxUIOp>([](auto) { return Kind::Max; })
      .Default(std::nullopt);
}

bool SymbolicValues::require(const Fit &fit) {
  int64_t limit = int64_t{1} << std::min(fit.bits - 1, 60U);
  return symbols.requireWithin(fit.value, -limit, limit - 1);
}

bool SymbolicValues::requireMultiple(Polynomial value, int64_t divisor) {
  Polynomial varying = symbols.part(value, Symbol::Kind::Device);
  for (const auto &[monomial, coefficient] : varying.terms()) {
    const Symbol &symbol = symbols[monomial[0]];
    if (monomial.size() > 1 || divisibilityOf(coefficient) * symbol.divisibility >= divisor)
      continue;
    scf::ForOp loop = scf::getForInductionVarOwner(symbol.value);
    if (loop &&
        divisibilityOf(coefficient) * indices.factsOf(loop.getStep()).divisibility >= divisor)
      value += (exactScalar(loop.getLowerBound()) - Polynomial(monomial, 1)) * coefficient;
  }
  return symbols.requireMultiple(value, divisor);
}

Polynomial SymbolicValues::scalar(Value value) {
  if (auto found = scalars.find(value); found != scalars.end())
    return found->second;
  llvm::SaveAndRestore nested(recursion, recursion + 1);
  std::optional<Polynomial> expanded;
  if (recursion < kDeepestRecursion)
    expanded = expandScalar(value);
  Polynomial result = expanded && expanded->isValid() ? *expanded : opaque(value);
  return scalars[value] = result;
}

Polynomial SymbolicValues::exactScalar(Value value) {
  Polynomial modular = scalar(value);
  return require({modular, elementBits(value.getType())}) ? modular : opaque(value);
}

/// A host sum is one symbol in a product, so that a stride such as `heads + 2` stays one term.
Polynomial SymbolicValues::asFactor(Value value) {
  Polynomial modular = scalar(value);
  if (modular.terms().size() < 2 || !symbols.isHost(modular) || elementBits(value.getType()) < 32)
    return modular;
  std::optional<Polynomial> single = symbols.collapse(modular);
  if (!single || !single->asSymbol())
    return modular;
  Symbol &symbol = symbols[*single->asSymbol()];
  symbol.value = symbol.value ? symbol.value : value;
  return *single;
}

std::optional<Polynomial> SymbolicValues::hostArgument(BlockArgument argument) {
  auto kernel = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  unsigned bits = elementBits(argument.getType());
  if (!kernel || bits < 32)
    return std::nullopt;
  Symbol symbol{.kind = Symbol::Kind::Host,
                .min = llvm::minIntN(bits),
                .max = llvm::maxIntN(bits),
                .divisibility = indices.factsOf(argument).divisibility,
                .value = argument,
                .host = HostExpr::argument(argument.getArgNumber())};
  if (isa<PointerType>(argument.getType()))
    std::tie(symbol.min, symbol.max) = std::pair(0, kHighestAddress);
  else if (bits == 32 && kernel.getArgAttr(argument.getArgNumber(), kUnsignedAttr))
    std::tie(symbol.min, symbol.max) = std::pair(0, llvm::maxUIntN(bits));
  return Polynomial::symbol(symbols.add(symbol));
}

Polynomial SymbolicValues::gridSize(unsigned axis) {
  return Polynomial::symbol(symbols.add({.kind = Symbol::Kind::Host,
                                         .min = 1,
                                         .max = llvm::maxIntN(32),
                                         .host = HostExpr::gridSize(axis)}));
}

std::optional<Polynomial> SymbolicValues::expandScalar(Value value) {
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSExtValue();
  Operation *op = value.getDefiningOp();
  if (!op)
    return hostArgument(cast<BlockArgument>(value));
  auto operand = [&](unsigned index) { return scalar(op->getOperand(index)); };
  auto widened = [&](Value narrow) {
    return elementBits(narrow.getType()) == 64 ? scalar(narrow) : exactScalar(narrow);
  };
  using Result = std::optional<Polynomial>;
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case([&](arith::AddIOp) { return operand(0) + operand(1); })
      .Case([&](arith::SubIOp) { return operand(0) - operand(1); })
      .Case([&](arith::MulIOp product) {
        if (operand(0).asConstant() || operand(1).asConstant())
          return operand(0) * operand(1);
        return asFactor(product.getLhs()) * asFactor(product.getRhs());
      })
      .Case([&](arith::ShLIOp) -> Result {
        std::optional<int64_t> count = operand(1).asConstant();
        return count >= 0 && count < 32 ? Result(operand(0) * (int64_t{1} << *count)) : Result();
      })
      .Case<arith::TruncIOp, PtrCastOp>([&](auto) { return operand(0); })
      .Case([&](arith::ExtSIOp extension) { return widened(extension.getIn()); })
      .Case([&](arith::ExtUIOp extension) -> Result {
        Polynomial narrow = widened(extension.getIn());
        return symbols.requireNonNegative(narrow) ? Result(narrow) : Result();
      })
      .Case([&](AddPtrOp move) {
        return operand(0) + widened(move.getOffset()) * pointeeBytes(move.getType());
      })
      .Case([&](HintOp) {
        Polynomial source = operand(0);
        std::optional<SymbolId> id = source.asSymbol();
        if (id && symbols[*id].kind == Symbol::Kind::Device && elementBits(value.getType()) >= 32)
          symbols[*id].divisibility =
              std::max(symbols[*id].divisibility, indices.factsOf(value).divisibility);
        return source;
      })
      .Default([&](Operation *) { return expandOnHost(op); });
}

/// The operands of a division, shift, minimum or maximum, as those of the signed operator that it
/// equals.
std::optional<std::array<Polynomial, 2>> SymbolicValues::signedOperands(Operation *op) {
  std::array operands = {exactScalar(op->getOperand(0)), exactScalar(op->getOperand(1))};
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op)) {
    std::optional<int64_t> count = operands[1].asConstant();
    if (!(count >= 0 && count < 32))
      return std::nullopt;
    operands[1] = int64_t{1} << *count;
  }
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp>(op);
  if (!isSigned &&
      !(symbols.requireNonNegative(operands[0]) && symbols.requireNonNegative(operands[1])))
    return std::nullopt;
  return operands;
}

std::optional<Polynomial> SymbolicValues::expandOnHost(Operation *op) {
  std::optional<Polynomial> result;
  if (auto size = dyn_cast<NumProgramsOp>(op)) {
    result = gridSize(size.getAxis());
  } else if (std::optional<Kind> kind = hostOperator(op)) {
    if (!llvm::all_of(op->getOperands(), [&](Value v) { return symbols.isHost(scalar(v)); }))
      return std::nullopt;
    if (auto operands = signedOperands(op))
      result = symbols.apply(*kind, (*operands)[0], (*operands)[1]);
  }
  if (std::optional<SymbolId> id = result ? result->asSymbol() : std::nullopt;
      id && !symbols[*id].value)
    symbols[*id].value = op->getResult(0);
  return result;
}

Polynomial SymbolicValues::opaque(Value value) {
  auto [entry, isNew] = opaqueScalars.try_emplace(value);
  if (!isNew)
    return Polynomial::symbol(entry->second);
  IndexFacts facts = indices.factsOf(value);
  Symbol symbol{.kind = Symbol::Kind::Device,
                .min = facts.range.getSignedMin().getSExtValue(),
                .max = facts.range.getSignedMax().getSExtValue(),
                .divisibility = facts.divisibility,
                .value = value,
                .findBound = [this, value](Side side) { return findBound(value, side); }};
  // A loop's bounds may name any scalar from outside it.
  for (Operation *parent = value.getParentBlock()->getParentOp(); parent;
       parent = parent->getParentOp())
    ++symbol.depth;
  entry->second = symbols.add(symbol);
  return Polynomial::symbol(entry->second);
}

std::optional<Polynomial> SymbolicValues::boundQuotient(const Polynomial &a, const Polynomial &b,
                                                        Side side) {
  std::optional<Polynomial> dividend = symbols.bound(a, side);
  std::optional<Polynomial> divisor = symbols.bound(b, Side::Lower);
  if (!dividend || !divisor)
    return std::nullopt;
  // A larger divisor moves the quotient towards zero.
  if (!symbols.isHost(b))
    dividend = symbols.apply(side == Side::Lower ? Kind::Min : Kind::Max, *dividend, 0);
  return dividend ? symbols.apply(Kind::Div, *dividend, *divisor) : std::nullopt;
}

std::optional<Polynomial> SymbolicValues::boundChoice(Kind kind, const Polynomial &a,
                                                      const Polynomial &b, Side side,
                                                      bool eitherSuffices) {
  // Leaving an operand out keeps the guard short. Upper bounds only rule out overflow, so a loose
  // one will do; a loose lower bound could make a coordinate look negative.
  if (eitherSuffices && (symbols.isHost(a) || symbols.isHost(b)))
    return symbols.isHost(b) ? b : a;
  std::optional<Polynomial> first = symbols.bound(a, side);
  if (eitherSuffices && first && side == Side::Upper)
    return first;
  std::optional<Polynomial> second = symbols.bound(b, side);
  std::optional<Polynomial> joint;
  if (first && second)
    joint = symbols.apply(kind, *first, *second);
  if (joint || !eitherSuffices)
    return joint;
  return first ? first : second;
}

std::optional<Polynomial> SymbolicValues::findBound(Value value, Side side) {
  bool isLower = side == Side::Lower;
  if (scf::ForOp loop = scf::getForInductionVarOwner(value); loop && !loop.getUnsignedCmp())
    return isLower ? exactScalar(loop.getLowerBound()) : exactScalar(loop.getUpperBound()) - 1;
  Operation *op = value.getDefiningOp();
  if (!op || !isa<IntegerType>(value.getType()))
    return std::nullopt;
  if (auto id = dyn_cast<ProgramIdOp>(op))
    return isLower ? 0 : gridSize(id.getAxis()) - 1;
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return boundChoice(isLower ? Kind::Min : Kind::Max, exactScalar(select.getTrueValue()),
                       exactScalar(select.getFalseValue()), side, /*eitherSuffices=*/false);

  std::optional<Kind> kind = hostOperator(op);
  auto operands = kind ? signedOperands(op) : std::nullopt;
  if (!operands)
    return std::nullopt;
  const auto &[a, b] = *operands;
  if (kind == Kind::Div)
    return boundQuotient(a, b, side);
  if (kind != Kind::Rem)
    return boundChoice(*kind, a, b, side, /*eitherSuffices=*/isLower == (kind == Kind::Max));
  if (isLower)
    return symbols.requireNonNegative(a) ? std::optional<Polynomial>(0) : std::nullopt;
  return symbols.requireNonNegative(b - 1) ? symbols.bound(b - 1, side) : std::nullopt;
}

std::optional<std::array<Polynomial, 2>> SymbolicValues::minimumOf(SymbolId id) {
  if (symbols[id].kind != Symbol::Kind::Device ||
      !symbols[id].value.getDefiningOp<arith::MinSIOp>())
    return std::nullopt;
  return signedOperands(symbols[id].value.getDefiningOp());
}

/// What follows from `scale * symbol + rest >= 0` for the operands that the symbol is computed
/// from.
std::vector<Polynomial> SymbolicValues::weakenFact(const Polynomial &fact, SymbolId id) {
  int64_t scale = fact.factorOf(id).asConstant().value_or(0);
  Polynomial rest = fact - Polynomial::symbol(id) * scale;
  if (scale <= 0 || symbols[id].kind != Symbol::Kind::Device)
    return {};
  if (auto operands = minimumOf(id))
    return {(*operands)[0] * scale + rest, (*operands)[1] * scale + rest};

  // A positive symbol is the other operand of a maximum with 0, and is a quotient rounded down.
  Operation *op = symbols[id].value.getDefiningOp();
  std::optional<Kind> kind = op ? hostOperator(op) : std::nullopt;
  auto operands = kind == Kind::Max || kind == Kind::Div ? signedOperands(op) : std::nullopt;
  std::optional<int64_t> constant = operands ? (*operands)[1].asConstant() : std::nullopt;
  if (!(kind == Kind::Max ? constant == 0 : constant > 0) || !symbols.isNonNegative(-1 - rest))
    return {};
  int64_t divisor = kind == Kind::Div ? *constant : 1, common = std::gcd(scale, divisor);
  return {(*operands)[0] * (scale / common) + rest * (divisor / common)};
}

std::vector<Polynomial> SymbolicValues::loopFacts(Operation *op) {
  constexpr size_t mostFacts = 32;
  std::vector<Polynomial> facts;
  for (auto loop = op->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>())
    if (!loop.getUnsignedCmp())
      facts.push_back(exactScalar(loop.getUpperBound()) - opaque(loop.getInductionVar()) - 1);
  for (size_t next = 0; next < facts.size() && facts.size() < mostFacts; ++next) {
    Polynomial fact = facts[next];
    for (const Monomial &monomial : llvm::make_first_range(fact.terms()))
      if (monomial.size() == 1)
        llvm::append_range(facts, weakenFact(fact, monomial[0]));
  }
  return facts;
}

ScalarBuilder SymbolicValues::builderOf(const Polynomial &value, unsigned bits) {
  std::vector<std::pair<int64_t, SmallVector<Value>>> terms;
  auto isInteger = [](Value factor) { return factor && getElementTypeOrSelf(factor).isInteger(); };
  for (const auto &[monomial, coefficient] : value.terms()) {
    terms.emplace_back(
        coefficient, llvm::map_to_vector(monomial, [&](SymbolId id) { return symbols[id].value; }));
    if (!llvm::all_of(terms.back().second, isInteger))
      return nullptr;
  }
  return [terms, bits](OpBuilder &builder, Location location) {
    Type type = builder.getIntegerType(bits);
    auto constant = [&](int64_t number) -> Value {
      return arith::ConstantIntOp::create(builder, location, llvm::SignExtend64(number, bits),
                                          bits);
    };
    Value sum = constant(0);
    for (const auto &[coefficient, factors] : terms) {
      Value term = constant(coefficient);
      for (Value factor : factors) {
        factor = buildFirstElement(builder, location, factor);
        if (elementBits(factor.getType()) < bits)
          factor = builder.createOrFold<arith::ExtSIOp>(location, type, factor);
        else if (factor.getType() != type)
          factor = builder.createOrFold<arith::TruncIOp>(location, type, factor);
        term = builder.createOrFold<arith::MulIOp>(location, factor, term);
      }
      sum = builder.createOrFold<arith::AddIOp>(location, term, sum);
    }
    return sum;
  };
}

} // namespace tritonc::tile
