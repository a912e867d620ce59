// Casts, arithmetic, math functions and inline assembly.

#include "Builtin.h"

namespace tritonc::frontend {

namespace math = mlir::math;
using ast::Operator;

static Value cast(Call &call) {
  Tensor input = call.tensor("input");
  DType dtype = call.dtype("dtype");
  if (call.flag("bitcast"))
    return makeTensor(call.builder().bitcast(input, dtype));
  auto rounding = static_cast<tile::Rounding>(call.choice("fp_downcast_rounding", {"rtne", "rtz"}));
  return makeTensor(call.builder().cast(input, dtype, rounding));
}

/// An operand that keeps being a Python number, if it is one, for the sake of promotion.
static const Value &getOperand(Call &call, StringRef parameter) {
  if (!isNumber(call[parameter]))
    call.tensor(parameter);
  return call[parameter];
}

template <Operator Op>
static Value applyOperator(Call &call) {
  return makeTensor(call.builder().binary(Op, getOperand(call, "x"), getOperand(call, "y")));
}

static Value where(Call &call) {
  return makeTensor(call.builder().select(call.tensor("condition"), getOperand(call, "x"),
                                          getOperand(call, "y")));
}

static Value extremum(Call &call) {
  return makeTensor(call.builder().extremum(call.name == "maximum", getOperand(call, "x"),
                                            getOperand(call, "y"), call.flag("propagate_nan")));
}

static Value clamp(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> operands =
      builder.promote({getOperand(call, "x"), getOperand(call, "min"), getOperand(call, "max")},
                      Promotion::Comparison);
  bool propagates = call.flag("propagate_nan");
  Tensor raised =
      builder.extremum(true, makeTensor(operands[0]), makeTensor(operands[1]), propagates);
  return makeTensor(
      builder.extremum(false, makeTensor(raised), makeTensor(operands[2]), propagates));
}

/// Applies a math function. Triton has none for narrow floats; here they go through fp32.
static Value applyMath(Call &call, llvm::function_ref<mlir::Value(Tensor)> emit) {
  TileBuilder &builder = call.builder();
  Tensor x = isNumber(call["x"]) ? builder.toTensor(makeFloat(call.real("x"))) : call.tensor("x");
  if (!x.dtype.isFloat())
    call.reject("x", "of a float type");
  Tensor wide = x.dtype == DType::Fp64 ? x : builder.cast(x, DType::Fp32);
  return makeTensor(builder.cast({emit(wide), wide.dtype}, x.dtype));
}

template <typename Op>
static Value applyMath(Call &call) {
  return applyMath(call, [&](Tensor x) { return call.builder().create<Op>(x.handle); });
}

static Value sqrtRounded(Call &call) {
  return applyMath(call, [&](Tensor x) {
    StringRef symbol = x.dtype == DType::Fp64 ? "dsqrt_rn" : "fsqrt_rn";
    return emitLibraryCall(call.builder(), symbol, x, x.dtype).handle;
  });
}

static Value divide(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> operands =
      builder.promote({getOperand(call, "x"), getOperand(call, "y")}, Promotion::Division);
  DType dtype = operands[0].dtype;
  if (!dtype.isFloat())
    call.reject("x", "of a float type");
  if (dtype == DType::Fp32 && (call.name == "div_rn" || call.flag("ieee_rounding")))
    return makeTensor(emitLibraryCall(builder, "fdiv_rn", operands, dtype));
  return makeTensor(
      builder.binary(Operator::Div, makeTensor(operands[0]), makeTensor(operands[1])));
}

static Value abs(Call &call) {
  TileBuilder &builder = call.builder();
  Tensor x = call.tensor("x");
  if (x.dtype.isPointer())
    call.reject("x", "a number");
  if (x.dtype.isFp8()) {
    Value bits = makeTensor(builder.bitcast(x, DType::Int8));
    return makeTensor(
        builder.bitcast(builder.binary(Operator::BitAnd, bits, makeInteger(0x7f)), x.dtype));
  }
  if (x.dtype.isFloat())
    x.handle = builder.create<math::AbsFOp>(x.handle);
  else if (x.dtype.isSigned())
    x.handle = builder.create<math::AbsIOp>(x.handle);
  return makeTensor(x);
}

static Value fma(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> operands =
      builder.promote({getOperand(call, "x"), getOperand(call, "y"), getOperand(call, "z")});
  if (!operands[0].dtype.isFloat())
    call.reject("x", "of a float type");
  return makeTensor(builder.computeFloat(
      operands, [&](auto x) { return builder.create<math::FmaOp>(x[0], x[1], x[2]); }));
}

static Value multiplyHigh(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> x =
      builder.promote({makeTensor(call.tensor("x")), makeTensor(call.tensor("y"))});
  if (!x[0].dtype.isInteger() || x[0].dtype.getBitWidth() < 32)
    call.reject("x", "an integer of 32 or 64 bits");
  return makeTensor(
      {builder.create<tile::MulHiOp>(x[0].handle.getType(), x[0].handle, x[1].handle), x[0].dtype});
}

/// The registers that `pack` elements take: narrow ones share 32 bits.
static size_t countRegisters(DType dtype, int64_t pack) {
  return llvm::divideCeil(pack, std::max(1U, 32 / dtype.getBitWidth()));
}

static Value inlineAsm(Call &call) {
  TileBuilder &builder = call.builder();
  int64_t pack = call.integer("pack");
  constexpr int64_t maxPack = 256;
  if (pack < 1 || pack > maxPack || !llvm::isPowerOf2_64(pack))
    call.reject("pack", "a power of two up to 256");
  SmallVector<Tensor> inputs;
  for (const Value &argument : call.items("args"))
    inputs.push_back(builder.toTensor(argument));
  builder.broadcast(inputs);

  bool isTuple = call["dtype"].is<Sequence>();
  SmallVector<DType> dtypes;
  SmallVector<mlir::Type> types;
  size_t outputs = 0;
  for (const Value &dtype : isTuple ? call.items("dtype") : Values{call["dtype"]}) {
    if (!dtype.is<DType>())
      call.reject("dtype", "a type or a tuple of types");
    dtypes.push_back(*dtype.as<DType>());
    types.push_back(
        builder.lower(dtypes.back(), inputs.empty() ? ArrayRef<int64_t>() : inputs[0].getShape()));
    outputs += countRegisters(dtypes.back(), pack);
  }
  size_t registers = outputs;
  for (const Tensor &input : inputs)
    registers += countRegisters(input.dtype, pack);
  StringRef constraints = call.string("constraints");
  size_t given = constraints.empty() ? 0 : constraints.count(',') + 1 - constraints.count('~');
  if (constraints.count('=') != outputs || given != registers)
    call.reject("constraints",
                fmt::format("a list of {} outputs and {} inputs", outputs, registers - outputs));

  auto handles = llvm::map_to_vector(inputs, [](Tensor input) { return input.handle; });
  auto op = builder.create<tile::InlineAsmOp>(types, handles, call.string("asm"), constraints, pack,
                                              call.flag("is_pure"));
  return wrapResults(op.getOutputs(), dtypes, isTuple);
}

ArrayRef<Builtin> getElementwiseBuiltins() {
  static constexpr Builtin table[] = {
      {"cast", "input, dtype, fp_downcast_rounding=None, bitcast=False", cast},
      {"to_tensor", "x", [](Call &call) { return makeTensor(call.tensor("x")); }},
      {"add", "x, y, sanitize_overflow=True", applyOperator<Operator::Add>},
      {"sub", "x, y, sanitize_overflow=True", applyOperator<Operator::Sub>},
      {"mul", "x, y, sanitize_overflow=True", applyOperator<Operator::Mul>},
      {"where", "condition, x, y", where},
      {"minimum", "x, y, propagate_nan=0", extremum},
      {"maximum", "x, y, propagate_nan=0", extremum},
      {"clamp", "x, min, max, propagate_nan=0", clamp},
      {"abs", "x", abs},
      {"fma", "x, y, z", fma},
      {"umulhi", "x, y", multiplyHigh},
      {"fdiv", "x, y, ieee_rounding=False, approx=False", divide},
      {"div_rn", "x, y", divide},
      {"sqrt_rn", "x", sqrtRounded},
      {"ceil", "x", applyMath<math::CeilOp>},
      {"cos", "x", applyMath<math::CosOp>},
      {"erf", "x", applyMath<math::ErfOp>},
      {"exp", "x", applyMath<math::ExpOp>},
      {"exp2", "x", applyMath<math::Exp2Op>},
      {"floor", "x", applyMath<math::FloorOp>},
      {"log", "x", applyMath<math::LogOp>},
      {"log2", "x", applyMath<math::Log2Op>},
      {"rsqrt", "x", applyMath<math::RsqrtOp>},
      {"sin", "x", applyMath<math::SinOp>},
      {"sqrt", "x", applyMath<math::SqrtOp>},
      {"inline_asm_elementwise", "asm, constraints, args, dtype, is_pure, pack", inlineAsm},
  };
  return table;
}

} // namespace tritonc::frontend
