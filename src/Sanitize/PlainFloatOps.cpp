// The math library has many spellings of one operation, which differ only in how they round.

#include "Bits.h"
#include "Passes.h"

using namespace mlir;

namespace tritonc::sanitize {

StringRef getPlainName(tile::LibraryCallOp call) {
  StringRef name = call.getCallee();
  name.consume_front("fast_");
  for (StringRef mode : {"_rn", "_rz", "_rd", "_ru"})
    name.consume_back(mode);
  if (llvm::is_contained({"add", "sub", "mul", "div", "rcp", "sqrt", "rsqrt"}, name.drop_front()) &&
      name != "rsqrt")
    return name.drop_front();
  if (llvm::any_of(call.getInputs(), [](Value x) { return getElementTypeOrSelf(x).isF32(); }) &&
      !name.ends_with("isinf"))
    name.consume_back("f");
  return name;
}

/// For the tests, which give an i32.
static Value emitTest(Builder &builder, StringRef name, Value x) {
  using Predicate = arith::CmpFPredicate;
  auto compare = [&](Predicate predicate, Value a, Value b) -> Value {
    return Bits(builder, arith::CmpFOp::create(builder, predicate, a, b)).zeroExtend(32);
  };
  auto compareWithInfinity = [&](Predicate predicate) {
    Value size = math::AbsFOp::create(builder, x);
    return compare(predicate, size, fillFloat(builder, x.getType(), INFINITY));
  };
  if (name.starts_with("isnan"))
    return compare(Predicate::UNE, x, x);
  if (name.starts_with("signbit"))
    return compare(Predicate::OLT, x, fillFloat(builder, x.getType(), 0));
  if (name.starts_with("isinf"))
    return compareWithInfinity(Predicate::OEQ);
  return name.contains("finite") ? compareWithInfinity(Predicate::OLT) : Value();
}

/// The op by which a conversion to an integer rounds first, if it does not truncate.
static StringRef roundingOf(StringRef callee) {
  return llvm::StringSwitch<StringRef>(callee)
      .EndsWith("_rd", "math.floor")
      .EndsWith("_ru", "math.ceil")
      .EndsWith("_rz", "")
      .StartsWith("llround", "math.round")
      .Default("math.roundeven");
}

static Value emitNamed(Builder &builder, StringRef name, ValueRange operands, Type type) {
  OperationState state(builder.getLoc(), name, operands, type);
  return builder.OpBuilder::create(state)->getResult(0);
}

static Value emitPlain(Builder &builder, tile::LibraryCallOp call) {
  StringRef name = getPlainName(call);
  Values operands(call.getInputs());
  if (name == "rcp")
    operands.insert(operands.begin(), fillFloat(builder, call.getType(), 1));
  StringRef plain = llvm::StringSwitch<StringRef>(name)
                        .Case("add", "arith.addf")
                        .Case("sub", "arith.subf")
                        .Case("mul", "arith.mulf")
                        .Cases({"div", "fdivide", "rcp"}, "arith.divf")
                        .Case("fmod", "arith.remf")
                        .Case("fabs", "math.absf")
                        .Case("fma", "math.fma")
                        .Case("exp", "math.exp")
                        .Case("exp2", "math.exp2")
                        .Case("sin", "math.sin")
                        .Case("cos", "math.cos")
                        .Case("rsqrt", "math.rsqrt")
                        .Cases({"rint", "nearbyint"}, "math.roundeven")
                        .Case("double2float", "arith.truncf")
                        .Cases({"float2int", "float2ll", "double2int", "double2ll"}, "arith.fptosi")
                        .Cases({"llrint", "llround"}, "arith.fptosi")
                        .EndsWith("2uint", "arith.fptoui")
                        .EndsWith("2ull", "arith.fptoui")
                        .Default(name.contains("_as_") ? "arith.bitcast" : "");
  if (plain.empty())
    return emitTest(builder, name, operands[0]);
  if (StringRef rounding = roundingOf(call.getCallee());
      plain.contains("fpto") && !rounding.empty())
    operands[0] = emitNamed(builder, rounding, operands, operands[0].getType());
  return emitNamed(builder, plain, operands, call.getType());
}

void usePlainFloatOps(func::FuncOp kernel) {
  kernel.walk([](tile::LibraryCallOp call) {
    Builder builder(call.getLoc(), call);
    if (Value plain = emitPlain(builder, call)) {
      call.getResult().replaceAllUsesWith(plain);
      call.erase();
    }
  });
}

} // namespace tritonc::sanitize
