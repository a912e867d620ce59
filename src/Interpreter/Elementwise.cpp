// The ops that treat each element alone. Floats compute in double and round once, which for the
// basic operations on narrower formats is exactly IEEE 754's result.

#include "Numerics/MathLibrary.h"
#include "Translator.h"

using namespace mlir;

namespace tritonc::interpreter {
namespace {

using Arguments = const uint64_t *;
using Function = std::function<uint64_t(Arguments)>;
using Of = const ElementType &;

constexpr unsigned maxArity = 4;

/// A division by zero gives all ones, as on NVIDIA's chips; no kernel may depend on that.
uint64_t divideSigned(int64_t a, int64_t b) {
  if (b == 0)
    return -1;
  return b == -1 ? -static_cast<uint64_t>(a) : a / b;
}

uint64_t remainderSigned(int64_t a, int64_t b) {
  if (b == 0)
    return -1;
  return b == -1 ? 0 : a % b;
}

/// Orders -0 before +0, and prefers a number to NaN.
double smaller(double a, double b) {
  return a == b && std::signbit(a) ? a : a == b ? b : fmin(a, b);
}
double larger(double a, double b) { return -smaller(-a, -b); }

/// The ops whose operands and result have one type. The result is truncated afterwards.
using Uniform = uint64_t (*)(Of type, Arguments x);

template <double (*choose)(double, double), bool propagatesNaN>
uint64_t extremum(Of type, Arguments x) {
  double a = type.decode(x[0]);
  double b = type.decode(x[1]);
  return type.encode(propagatesNaN && std::isunordered(a, b) ? NAN : choose(a, b));
}

const llvm::StringMap<Uniform> &uniformOps() {
  static const llvm::StringMap<Uniform> table = {
      {"arith.addi", [](Of, Arguments x) { return x[0] + x[1]; }},
      {"arith.subi", [](Of, Arguments x) { return x[0] - x[1]; }},
      {"arith.muli", [](Of, Arguments x) { return x[0] * x[1]; }},
      {"arith.andi", [](Of, Arguments x) { return x[0] & x[1]; }},
      {"arith.ori", [](Of, Arguments x) { return x[0] | x[1]; }},
      {"arith.xori", [](Of, Arguments x) { return x[0] ^ x[1]; }},
      {"arith.divui", [](Of, Arguments x) { return x[1] ? x[0] / x[1] : -1; }},
      {"arith.remui", [](Of, Arguments x) { return x[1] ? x[0] % x[1] : -1; }},
      {"arith.divsi",
       [](Of t, Arguments x) { return divideSigned(t.toSigned(x[0]), t.toSigned(x[1])); }},
      {"arith.remsi",
       [](Of t, Arguments x) { return remainderSigned(t.toSigned(x[0]), t.toSigned(x[1])); }},
      {"arith.shli", [](Of t, Arguments x) { return x[1] < t.bits ? x[0] << x[1] : 0; }},
      {"arith.shrui", [](Of t, Arguments x) { return x[1] < t.bits ? x[0] >> x[1] : 0; }},
      {"arith.shrsi",
       [](Of t, Arguments x) {
         return uint64_t(t.toSigned(x[0]) >> std::min<uint64_t>(x[1], 63));
       }},
      {"arith.minui", [](Of, Arguments x) { return std::min(x[0], x[1]); }},
      {"arith.maxui", [](Of, Arguments x) { return std::max(x[0], x[1]); }},
      {"arith.minsi", [](Of t, Arguments x) { return x[t.toSigned(x[1]) < t.toSigned(x[0])]; }},
      {"arith.maxsi", [](Of t, Arguments x) { return x[t.toSigned(x[1]) > t.toSigned(x[0])]; }},
      {"math.absi", [](Of t, Arguments x) { return t.toSigned(*x) < 0 ? -*x : *x; }},
      {"math.ctpop", [](Of, Arguments x) { return uint64_t(std::popcount(*x)); }},
      {"math.ctlz", [](Of t, Arguments x) { return uint64_t(t.bits - std::bit_width(*x)); }},
      {"tile.mulhi",
       [](Of t, Arguments x) { return uint64_t(__uint128_t(x[0]) * x[1] >> t.bits); }},

      {"arith.addf", [](Of t, Arguments x) { return t.encode(t.decode(x[0]) + t.decode(x[1])); }},
      {"arith.subf", [](Of t, Arguments x) { return t.encode(t.decode(x[0]) - t.decode(x[1])); }},
      {"arith.mulf", [](Of t, Arguments x) { return t.encode(t.decode(x[0]) * t.decode(x[1])); }},
      {"arith.divf", [](Of t, Arguments x) { return t.encode(t.decode(x[0]) / t.decode(x[1])); }},
      {"arith.negf", [](Of t, Arguments x) { return t.encode(-t.decode(*x)); }},
      {"math.absf", [](Of t, Arguments x) { return t.encode(std::abs(t.decode(*x))); }},
      {"math.fma",
       [](Of t, Arguments x) { return numerics::multiplyAdd(t.format, x[0], x[1], x[2]); }},
      {"arith.minnumf", extremum<smaller, false>},
      {"arith.maxnumf", extremum<larger, false>},
      {"arith.minimumf", extremum<smaller, true>},
      {"arith.maximumf", extremum<larger, true>},
  };
  return table;
}

/// A predicate is the set of orderings for which it holds.
enum Order : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <typename T>
Order orderOf(T a, T b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

/// Reads a predicate's name, such as `eq`, `sle`, `ogt` or `une`, by its last two letters.
unsigned orderingsOf(StringRef predicate) {
  return llvm::StringSwitch<unsigned>(predicate)
      .Cases({"false", "uno"}, 0)
      .Cases({"true", "ord"}, Less | Equal | Greater)
      .EndsWith("lt", Less)
      .EndsWith("le", Less | Equal)
      .EndsWith("eq", Equal)
      .EndsWith("ge", Greater | Equal)
      .EndsWith("gt", Greater)
      .Default(Less | Greater);
}

Function comparison(Operation *op, ElementType type) {
  if (auto floats = dyn_cast<arith::CmpFOp>(op)) {
    StringRef name = stringifyEnum(floats.getPredicate());
    unsigned holds = orderingsOf(name) | (name[0] == 'u' || name == "true" ? Unordered : 0);
    return
        [=](Arguments x) { return (holds & orderOf(type.decode(x[0]), type.decode(x[1]))) != 0; };
  }
  StringRef name = stringifyEnum(cast<arith::CmpIOp>(op).getPredicate());
  uint64_t flip = name[0] == 's' ? uint64_t(1) << (type.bits - 1) : 0;
  unsigned holds = orderingsOf(name);
  return [=](Arguments x) { return (holds & orderOf(x[0] ^ flip, x[1] ^ flip)) != 0; };
}

Function conversion(Operation *op, ElementType from, ElementType to) {
  if (isa<arith::ExtUIOp, arith::TruncIOp, arith::BitcastOp, tile::PtrCastOp>(op))
    return [](Arguments x) { return *x; };
  if (isa<arith::ExtSIOp>(op))
    return [=](Arguments x) { return from.toSigned(*x); };
  if (isa<arith::SIToFPOp>(op))
    return [=](Arguments x) { return numerics::encodeInteger(to.format, from.toSigned(*x), true); };
  if (isa<arith::UIToFPOp>(op))
    return [=](Arguments x) { return numerics::encodeInteger(to.format, *x, false); };
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return [=, isSigned = isa<arith::FPToSIOp>(op)](Arguments x) {
      return numerics::toInteger(from.decode(*x), to.bits, isSigned);
    };
  if (!isa<arith::ExtFOp, arith::TruncFOp, tile::FloatCastOp>(op))
    return nullptr;
  auto floatCast = dyn_cast<tile::FloatCastOp>(op);
  auto rounding = floatCast && floatCast.getRounding() == tile::Rounding::TowardZero
                      ? numerics::Rounding::TowardZero
                      : numerics::Rounding::NearestEven;
  return [=](Arguments x) { return numerics::convert(from.format, to.format, *x, rounding); };
}

/// A `math` op is the library's f64 function of the same name, rounded to the op's type.
Function mathFunction(Operation *op, ElementType type) {
  StringRef name = op->getName().stripDialect();
  name = llvm::StringSwitch<StringRef>(name)
             .Case("powf", "pow")
             .Case("remf", "fmod")
             .Case("roundeven", "rint")
             .Default(name);
  const numerics::LibraryFunction *function = numerics::findLibraryFunction(name);
  if (!function || function->arity != op->getNumOperands())
    return nullptr;
  return [=](Arguments x) {
    std::array<uint64_t, maxArity> wide = {};
    for (unsigned i = 0; i < function->arity; ++i)
      wide[i] = std::bit_cast<uint64_t>(type.decode(x[i]));
    return type.encode(std::bit_cast<double>(function->call(wide.data())));
  };
}

Function functionOf(Operation *op) {
  ElementType from(op->getOperand(0).getType());
  ElementType to(op->getResult(0).getType());
  if (Uniform uniform = uniformOps().lookup(op->getName().getStringRef()))
    return [=](Arguments x) { return uniform(from, x); };
  if (isa<arith::CmpIOp, arith::CmpFOp>(op))
    return comparison(op, from);
  if (isa<arith::SelectOp>(op))
    return [](Arguments x) { return x[0] ? x[1] : x[2]; };
  if (auto add = dyn_cast<tile::AddPtrOp>(op))
    return [offset = ElementType(add.getOffset().getType()),
            bytes = uint64_t(pointeeOf(add.getType()).bytes())](Arguments x) {
      return x[0] + bytes * offset.toSigned(x[1]);
    };
  if (auto call = dyn_cast<tile::LibraryCallOp>(op)) {
    const numerics::LibraryFunction *function = numerics::findLibraryFunction(call.getCallee());
    return function && function->arity == op->getNumOperands() ? function->call : nullptr;
  }
  if (isa<arith::RemFOp>(op) || isa<math::MathDialect>(op->getDialect()))
    return mathFunction(op, from);
  return conversion(op, from, to);
}

} // namespace

bool translateElementwise(Translator &translator, Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0 || op->getNumOperands() > maxArity)
    return false;
  Function function = functionOf(op);
  if (!function) {
    auto call = dyn_cast<tile::LibraryCallOp>(op);
    if (call)
      translator.error(op, "the interpreter has no library function `" + call.getCallee() + "`");
    return call != nullptr;
  }
  translator.emit([function, inputs = translator.slotsOf(op->getOperands()),
                   output = translator.slot(op->getResult(0)),
                   type = ElementType(op->getResult(0).getType())](Program &program) {
    uint64_t *storage = program.storage.data();
    std::array<uint64_t, maxArity> arguments = {};
    for (size_t i = 0; i < output.size; ++i) {
      // The mask lets one scalar condition select between tiles.
      for (size_t k = 0; k < inputs.size(); ++k)
        arguments[k] = storage[inputs[k].offset + (i & (inputs[k].size - 1))];
      storage[output.offset + i] = type.truncate(function(arguments.data()));
    }
  });
  return true;
}

} // namespace tritonc::interpreter
