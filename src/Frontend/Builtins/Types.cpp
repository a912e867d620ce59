// Types as compile-time values.

#include "Builtin.h"

namespace tritonc::frontend {

ArrayRef<StringRef> getTypePropertyNames() {
  static constexpr StringRef names[] = {"element_ty",         "scalar",   "name",
                                        "primitive_bitwidth", "itemsize", "int_bitwidth",
                                        "int_signedness",     "shape",    "fp_mantissa_width",
                                        "exponent_bias",      "numel",    "nbytes",
                                        "address_space",      "const",    "cache_key_part"};
  return names;
}

static std::optional<Value> findBlockProperty(const BlockType &block, StringRef name) {
  int64_t count = mlir::ShapedType::getNumElements(block.shape);
  if (name == "element_ty" || name == "scalar")
    return Value::of(block.element);
  if (name == "shape")
    return makeShape(block.shape);
  if (name == "numel" || name == "nbytes")
    return makeInteger(name == "numel" ? count : count * block.element.getByteWidth());
  return std::nullopt;
}

static std::optional<Value> findFloatProperty(DType dtype, StringRef name) {
  // Indexed from DType::Fp8E4Nv.
  static constexpr int64_t mantissaWidths[] = {3, 2, 3, 2, 3, 10, 7, 23, 52};
  static constexpr int64_t exponentBiases[] = {7, 15, 8, 16, 15, 15, 127, 127, 1023};
  if (name == "fp_mantissa_width")
    return makeInteger(mantissaWidths[dtype.scalar - DType::Fp8E4Nv]);
  if (name == "exponent_bias")
    return makeInteger(exponentBiases[dtype.scalar - DType::Fp8E4Nv]);
  return std::nullopt;
}

std::optional<Value> findTypeProperty(const Value &type, StringRef name) {
  if (auto *block = type.as<BlockType>())
    return findBlockProperty(*block, name);
  if (!type.is<DType>())
    return std::nullopt;
  DType dtype = *type.as<DType>();
  if (name == "scalar")
    return type;
  if (name == "name" || name == "cache_key_part")
    return makeString(toString(type));
  if (name == "primitive_bitwidth" || (name == "int_bitwidth" && dtype.isInteger()))
    return makeInteger(dtype.getBitWidth());
  if (name == "itemsize")
    return makeInteger(dtype.getBitWidth() / 8);
  if (name == "int_signedness" && dtype.isInteger())
    return makeInteger(dtype.isUnsigned());
  if (name == "element_ty" && dtype.isPointer())
    return Value::of(dtype.getPointee());
  if (name == "const" && dtype.isPointer())
    return makeBool(dtype.isConst);
  if (name == "address_space" && dtype.isPointer())
    return makeString("global");
  return dtype.isFloat() ? findFloatProperty(dtype, name) : std::nullopt;
}

template <bool (DType::*Test)() const>
static Value test(Call &call) {
  return makeBool((call.dtype("self").*Test)());
}

/// `is_fp16` and the others that name one type.
static Value isNamedType(Call &call) {
  return makeBool(call.dtype("self") == DType::parse(call.name.drop_front(strlen("is_"))));
}

static Value getIntegerLimit(Call &call) {
  DType dtype = call.dtype("self");
  if (!dtype.isInteger())
    call.reject("self", "an integer type");
  auto limit = call.name.contains("max") ? llvm::APSInt::getMaxValue : llvm::APSInt::getMinValue;
  return makeInteger(limit(dtype.getBitWidth(), dtype.isUnsigned()).extend(65));
}

static Value getBlockShape(Call &call) {
  auto *block = call["self"].as<BlockType>();
  return makeShape(block ? block->shape : Shape());
}

static Value withElementType(Call &call) {
  auto *block = call["self"].as<BlockType>();
  DType element = call.dtype("element_ty");
  return block ? Value::of(BlockType{element, block->shape}) : Value::of(element);
}

/// The type's name in `triton.language`.
static Value getCodegenName(Call &call) {
  std::string name = toString(call["self"]);
  if (StringRef(name).starts_with("fp"))
    name.replace(0, 2, "float");
  else if (name == "bf16")
    name = "bfloat16";
  return makeString(name);
}

ArrayRef<Builtin> getTypeMethods() {
  static const std::vector<Builtin> table = [] {
    std::vector<Builtin> methods = {
        {"is_floating", "self", test<&DType::isFloat>},
        {"is_fp8", "self", test<&DType::isFp8>},
        {"is_int", "self", test<&DType::isInteger>},
        {"is_int_signed", "self", test<&DType::isSigned>},
        {"is_int_unsigned", "self", test<&DType::isUnsigned>},
        {"is_ptr", "self",
         [](Call &call) {
           return makeBool(call["self"].is<DType>() && call.dtype("self").isPointer());
         }},
        {"is_const", "self", [](Call &call) { return makeBool(call.dtype("self").isConst); }},
        {"is_block", "self", [](Call &call) { return makeBool(call["self"].is<BlockType>()); }},
        {"is_standard_floating", "self",
         [](Call &call) {
           return makeBool(call.dtype("self").isFloat() && !call.dtype("self").isFp8());
         }},
        {"kind", "self",
         [](Call &call) {
           return makeInteger(call.dtype("self").isFloat() ? 2 : !call.dtype("self").isBool());
         }},
        {"codegen_name", "self", getCodegenName},
        {"get_int_max_value", "self", getIntegerLimit},
        {"get_int_min_value", "self", getIntegerLimit},
        {"get_block_shapes", "self", getBlockShape},
        {"with_element_ty", "self, element_ty", withElementType},
    };
    for (StringRef name :
         llvm::split("is_bool is_int1 is_int8 is_int16 is_int32 is_int64 is_uint8 "
                     "is_uint16 is_uint32 is_uint64 is_fp8e4nv is_fp8e5 is_fp8e4b8 "
                     "is_fp8e5b16 is_fp8e4b15 is_fp16 is_bf16 is_fp32 is_fp64",
                     ' '))
      methods.push_back({name, "self", isNamedType});
    return methods;
  }();
  return table;
}

static Value makeType(Call &call) {
  StringRef name = call.string("name");
  std::optional<DType> dtype = name == "void" ? DType(DType::Void) : DType::parse(name);
  if (!dtype)
    call.reject("name", "the name of a type, such as 'fp32'");
  return Value::of(*dtype);
}

static Value makePointerType(Call &call) {
  constexpr unsigned maxDepth = 2;
  if (call.dtype("element_ty").pointerDepth >= maxDepth)
    call.reject("element_ty", "at most a pointer to numbers");
  DType pointer = call.dtype("element_ty").getPointer();
  pointer.isConst = call.flag("const");
  return Value::of(pointer);
}

static Value makeBlockType(Call &call) {
  Shape shape = call.integers("shape");
  checkShape(shape);
  return Value::of(BlockType{call.dtype("element_ty"), shape});
}

static Value rejectConstruction(Call &call) {
  fail("`{}` is for annotations and `isinstance`; it cannot be called", call.getTitle());
}

static Value retype(Call &call) {
  return call.evaluator.callWith(*call.evaluator.getLibraryModule("_semantic").find("_retype"),
                                 {call["handle"], call["type"]});
}

static Value wrapConstant(Call &call) {
  if (call.evaluator.isInKernel())
    return call["value"];
  if (!call["value"].isNone())
    return makeConstexpr(call["value"]);
  // None is no object here, so it cannot carry the mark itself.
  Value wrapped =
      call.evaluator.callWith(*call.evaluator.getLibraryModule("_classes").find("WrappedNone"), {});
  wrapped.setWrapped({});
  return wrapped;
}

ArrayRef<Builtin> getTypeBuiltins() {
  static constexpr Builtin table[] = {
      {"constexpr", "value", wrapConstant},
      {"dtype", "name", makeType},
      {"pointer_type", "element_ty, address_space='global', const=False", makePointerType},
      {"block_type", "element_ty, shape", makeBlockType},
      // The type of a tuple is the tuple of its items' types.
      {"tuple_type", "types, fields=None",
       [](Call &call) { return makeTuple(call.items("types")); }},
      {"tensor", "handle, type", retype},
      {"const", "*args", rejectConstruction},
  };
  return table;
}

} // namespace tritonc::frontend
