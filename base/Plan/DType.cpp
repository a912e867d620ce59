#include "Plan/DType.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace tritonc;

namespace {
struct ScalarInfo {
  llvm::StringLiteral signatureName;
  llvm::StringLiteral pythonName;
  unsigned bits;
};
} // namespace

/// Indexed by DType::Scalar.
static constexpr ScalarInfo scalars[] = {
    {"i1", "int1", 1},
    {"i8", "int8", 8},
    {"i16", "int16", 16},
    {"i32", "int32", 32},
    {"i64", "int64", 64},
    {"u8", "uint8", 8},
    {"u16", "uint16", 16},
    {"u32", "uint32", 32},
    {"u64", "uint64", 64},
    {"fp8e4nv", "float8e4nv", 8},
    {"fp8e5", "float8e5", 8},
    {"fp8e4b8", "float8e4b8", 8},
    {"fp8e5b16", "float8e5b16", 8},
    {"fp8e4b15", "float8e4b15", 8},
    {"fp16", "float16", 16},
    {"bf16", "bfloat16", 16},
    {"fp32", "float32", 32},
    {"fp64", "float64", 64},
    {"void", "void", 0},
};

std::optional<DType> DType::parse(llvm::StringRef text) {
  if (text.consume_front("*")) {
    bool isConst = text.consume_front("k");
    std::optional<DType> pointee = text.starts_with("**") ? std::nullopt : parse(text);
    if (!pointee)
      return std::nullopt;
    DType pointer = pointee->getPointer();
    pointer.isConst = isConst;
    return pointer;
  }
  if (text == "u1" || text == "bool")
    return Int1;
  if (text == "f32")
    return Fp32;
  for (auto [index, info] : llvm::enumerate(scalars))
    if (info.bits && (text == info.signatureName || text == info.pythonName))
      return static_cast<Scalar>(index);
  return std::nullopt;
}

DType DType::getInteger(unsigned bits, bool isSigned) {
  if (bits == 1)
    return Int1;
  return static_cast<Scalar>((isSigned ? Int8 : UInt8) + llvm::Log2_32(bits / 8));
}

std::string DType::str() const {
  return std::string(pointerDepth, '*') + (isConst ? "k" : "") +
         scalars[scalar].signatureName.str();
}

std::string DType::getPythonName() const {
  if (isPointer())
    return "pointer_type(tl." + getPointee().getPythonName() + ")";
  return scalars[scalar].pythonName.str();
}

DType DType::getPointer() const {
  DType pointer = scalar;
  pointer.pointerDepth = pointerDepth + 1;
  return pointer;
}

DType DType::getPointee() const {
  DType pointee = scalar;
  pointee.pointerDepth = pointerDepth - 1;
  return pointee;
}

unsigned DType::getBitWidth() const { return isPointer() ? 64 : scalars[scalar].bits; }
