// `triton.language.extra.libdevice`: the device's math library.

#include "Builtin.h"

#include "Tile/IR/LinkedCall.h"

namespace tritonc::frontend {

namespace {
/// Functions whose overloads follow one pattern.
struct Family {
  /// `OPERANDS:RESULT:SYMBOL` for each overload, with a letter of `typeLetters` for each type. In
  /// a symbol, `%` stands for the function's name.
  StringRef overloads;
  /// A name that ends in `_` stands for four, one for each rounding mode.
  StringRef names;
};

struct Overload {
  SmallVector<DType> operands;
  DType result;
  std::string symbol;
};
} // namespace

static constexpr std::pair<char, DType::Scalar> typeLetters[] = {
    {'f', DType::Fp32},   {'d', DType::Fp64},   {'i', DType::Int32}, {'l', DType::Int64},
    {'u', DType::UInt32}, {'w', DType::UInt64}, {'b', DType::Int1}};

static constexpr Family families[] = {
    {"f:f:%f d:d:%",
     "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf "
     "erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 floor j0 j1 lgamma log log10 log1p log2 logb "
     "nearbyint normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma "
     "trunc y0 y1"},
    {"ff:f:%f dd:d:%", "atan2 copysign fdim fmod hypot nextafter remainder rhypot"},
    {"fff:f:%f ddd:d:%", "fma norm3d rnorm3d"},
    {"ffff:f:%f dddd:d:%", "norm4d rnorm4d"},
    {"fi:f:%if di:d:%i ff:f:%f dd:d:%", "pow"},
    {"fi:f:%f di:d:%", "ldexp scalbn"},
    {"if:f:%f id:d:%", "jn yn"},
    {"i:i:% l:l:ll% f:f:f%f d:d:f%", "abs"},
    {"f:f:%", "fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf "
              "fast_tanf saturatef"},
    {"f:f:tanhf", "fast_tanhf"},
    {"ff:f:%", "fast_powf"},
    {"ff:f:fast_fdividef", "fast_dividef"},
    {"d:d:%", "rcp64h"},
    // Tests, and the parts of a float.
    {"f:b:%f d:b:%d", "isinf isnan"},
    {"f:b:%", "finitef"},
    {"d:b:%", "isfinited"},
    {"f:i:%f d:i:%d", "signbit"},
    {"f:i:%f d:i:%", "ilogb"},
    {"f:l:%f d:l:%", "llrint llround"},
    // Directed rounding.
    {"ff:f:f% dd:d:d%", "add_ div_ mul_ sub_"},
    {"f:f:f% d:d:d%", "rcp_ sqrt_"},
    {"f:f:f%", "rsqrt_rn"},
    {"fff:f:fmaf_rn ddd:d:%", "fma_rn"},
    {"fff:f:fmaf_rz ddd:d:%", "fma_rz"},
    {"fff:f:fmaf_rd ddd:d:%", "fma_rd"},
    {"fff:f:fmaf_ru ddd:d:%", "fma_ru"},
    // Conversions.
    {"d:f:%", "double2float_"},
    {"d:i:%", "double2hiint double2int_ double2loint double2uint_"},
    {"d:l:%", "double2ll_ double2ull_ double_as_longlong"},
    {"f:i:%", "float2int_ float2uint_ float_as_int float_as_uint"},
    {"f:l:%", "float2ll_ float2ull_"},
    {"i:f:%", "int2float_ int_as_float"},
    {"u:f:%", "uint2float_ uint_as_float"},
    {"l:f:%", "ll2float_"},
    {"w:f:%", "ull2float_"},
    {"i:d:%", "int2double_rn"},
    {"u:d:%", "uint2double_rn"},
    {"l:d:%", "ll2double_ longlong_as_double"},
    {"w:d:%", "ull2double_"},
    {"ii:d:%", "hiloint2double"},
    // Integers.
    {"i:i:% l:i:%ll", "clz ffs popc"},
    {"i:i:% l:l:%ll", "brev"},
    {"iii:i:%", "byte_perm"},
    {"ii:i:% uu:u:u%", "hadd mul24 rhadd"},
    {"ii:i:% uu:u:u% ll:l:mul64hi ww:w:umul64hi", "mulhi"},
    {"iiu:i:% uuu:u:u%", "sad"},
};

static DType getType(char letter) {
  return llvm::find_if(typeLetters, [&](auto entry) { return entry.first == letter; })->second;
}

static SmallVector<Overload> parseOverloads(StringRef text, StringRef name) {
  SmallVector<Overload> overloads;
  for (StringRef entry : llvm::split(text, ' ')) {
    auto [operands, rest] = entry.split(':');
    std::string symbol = rest.drop_front(2).str();
    if (size_t position = symbol.find('%'); position != std::string::npos)
      symbol.replace(position, 1, name);
    overloads.push_back({llvm::map_to_vector(operands, getType), getType(rest[0]), symbol});
  }
  return overloads;
}

static const std::map<std::string, SmallVector<Overload>> &getFunctions() {
  static const auto functions = [] {
    std::map<std::string, SmallVector<Overload>> result;
    for (const Family &family : families)
      for (StringRef stem : llvm::split(family.names, ' '))
        for (StringRef mode : llvm::split(stem.ends_with("_") ? "rn rz rd ru" : "", ' ')) {
          std::string name = (stem + mode).str();
          result[name] = parseOverloads(family.overloads, name);
        }
    return result;
  }();
  return functions;
}

Tensor emitLibraryCall(TileBuilder &builder, StringRef symbol, ArrayRef<Tensor> operands,
                       DType result) {
  auto handles = llvm::map_to_vector(operands, [](Tensor operand) { return operand.handle; });
  mlir::Type type = builder.lower(result, operands[0].getShape());
  return {builder.create<tile::LibraryCallOp>(type, handles, symbol), result};
}

/// How far an argument is from a parameter's type: 0 for Triton's own match, 1 for a conversion
/// that loses nothing, and more where the overload does not apply.
static unsigned getDistance(const Value &argument, DType parameter) {
  auto *tensor = argument.as<Tensor>();
  DType dtype = tensor ? tensor->dtype : getNaturalType(argument);
  if (dtype == parameter)
    return 0;
  if (!tensor)
    return canRepresent(parameter, argument) ? 1 : 2;
  return dtype.isFloat() && dtype.getBitWidth() < 32 && parameter == DType::Fp32 ? 1 : 2;
}

static Value callLibrary(Call &call) {
  TileBuilder &builder = call.builder();
  ArrayRef<Overload> overloads = getFunctions().at(call.name.str());
  Values arguments;
  for (size_t i = 0; i < overloads[0].operands.size(); ++i)
    arguments.push_back(call[fmt::format("arg{}", i)]);
  auto getCost = [&](const Overload &overload) {
    unsigned cost = 0;
    for (auto [argument, parameter] : llvm::zip(arguments, overload.operands))
      cost = std::max(cost, getDistance(argument, parameter));
    return cost;
  };
  const Overload &best = *std::ranges::min_element(overloads, {}, getCost);
  if (getCost(best) > 1) {
    auto list = [](auto &&items, auto print) {
      return llvm::join(llvm::map_range(items, print), ", ");
    };
    auto printTypes = [&](const Overload &overload) {
      return "(" + list(overload.operands, [](DType dtype) { return dtype.str(); }) + ")";
    };
    fail("`{}` takes {}, but got {}", call.getTitle(), list(overloads, printTypes),
         list(arguments, [](const Value &argument) { return describe(argument); }));
  }

  SmallVector<Tensor> operands;
  for (auto [argument, parameter] : llvm::zip(arguments, best.operands))
    operands.push_back(argument.is<Tensor>() ? builder.cast(*argument.as<Tensor>(), parameter)
                                             : builder.constant(argument, parameter));
  builder.broadcast(operands);
  DType returned = best.result.isBool() ? DType::Int32 : best.result;
  return makeTensor(
      builder.cast(emitLibraryCall(builder, best.symbol, operands, returned), best.result));
}

static Value callLinked(Call &call, StringRef symbol, ArrayRef<Tensor> operands) {
  if (call.evaluator.getOptions().backend == "cpu")
    fail("only a GPU links a library of LLVM IR; to run this kernel without one, use "
         "`--device emulate:CHIP`");
  llvm::Expected<const SourceFile *> library =
      call.evaluator.getLibrary().getSources().load(call.string("library"));
  if (!library)
    fail("{}", llvm::toString(library.takeError()));
  TileBuilder &builder = call.builder();
  mlir::Type type = builder.lower(call.dtype("result"),
                                  operands.empty() ? ArrayRef<int64_t>() : operands[0].getShape());
  auto handles = llvm::map_to_vector(operands, [](Tensor operand) { return operand.handle; });
  auto op = builder.create<tile::InlineAsmOp>(type, handles, symbol, /*constraints=*/"", /*pack=*/1,
                                              call.flag("is_pure"));
  op->setAttr(tile::kLibraryAttr, builder.ops.getStringAttr((*library)->getText()));
  return makeTensor({op.getResult(0), call.dtype("result")});
}

/// For `extern_elementwise`. Every back end has libdevice's functions.
static Value callSymbol(Call &call) {
  StringRef symbol = call.string("symbol");
  SmallVector<Tensor> operands;
  for (const Value &operand : call.items("operands"))
    operands.push_back(call.builder().toTensor(operand));
  call.builder().broadcast(operands);
  auto matches = [](DType a, DType b) {
    return a.isFloat() == b.isFloat() && a.getBitWidth() == b.getBitWidth() && !a.isPointer();
  };
  for (const auto &[name, overloads] : getFunctions())
    for (const Overload &overload : overloads) {
      DType returned = overload.result.isBool() ? DType::Int32 : overload.result;
      if (symbol == "__nv_" + overload.symbol && matches(call.dtype("result"), returned) &&
          std::ranges::equal(operands, overload.operands, matches, &Tensor::dtype))
        return makeTensor(
            emitLibraryCall(call.builder(), overload.symbol, operands, call.dtype("result")));
    }
  if (call.string("library").ends_with(".ll"))
    return callLinked(call, symbol, operands);
  fail("libdevice has no function `{}` of these types, and another library must be a `.ll` file",
       symbol);
}

ArrayRef<Builtin> getLibdeviceBuiltins() {
  static const std::vector<Builtin> table = [] {
    static constexpr StringRef parameters[] = {"", "arg0", "arg0, arg1", "arg0, arg1, arg2",
                                               "arg0, arg1, arg2, arg3"};
    std::vector<Builtin> result = {
        {"_call_symbol", "symbol, operands, result, library, is_pure", callSymbol}};
    for (const auto &[name, overloads] : getFunctions())
      result.push_back({name, parameters[overloads[0].operands.size()], callLibrary});
    return result;
  }();
  return table;
}

} // namespace tritonc::frontend
