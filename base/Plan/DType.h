#ifndef TRITONC_PLAN_DTYPE_H
#define TRITONC_PLAN_DTYPE_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace tritonc {

/// The type of a tile's elements, as Triton sees it: unlike MLIR's types, it knows signedness.
struct DType {
  enum Scalar : uint8_t {
    Int1,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Fp8E4Nv,
    Fp8E5,
    Fp8E4B8,
    Fp8E5B16,
    Fp8E4B15,
    Fp16,
    Bf16,
    Fp32,
    Fp64,
    Void,
  };

  /// What is left after following every pointer.
  Scalar scalar = Void;
  uint8_t pointerDepth = 0;
  /// A pointer that may not be written through.
  bool isConst = false;

  constexpr DType() = default;
  constexpr DType(Scalar scalar) : scalar(scalar) {}

  /// Reads a signature's spelling: "i32", "u8", "fp16", "*bf16", "*kfp32", and the likes of
  /// "int32" and "float16".
  static std::optional<DType> parse(llvm::StringRef text);
  static DType getInteger(unsigned bits, bool isSigned);

  /// The signature's spelling: "*fp16", "i32", "u8", "fp8e4nv".
  std::string str() const;
  /// The kernel's spelling, without "tl.": "float16", "pointer_type(tl.int8)".
  std::string getPythonName() const;

  DType getPointer() const;
  DType getPointee() const;
  bool isPointer() const { return pointerDepth != 0; }
  bool isBool() const { return *this == Int1; }
  /// Includes bool, which is unsigned.
  bool isInteger() const { return !isPointer() && scalar <= UInt64; }
  bool isSigned() const { return !isPointer() && scalar >= Int8 && scalar <= Int64; }
  bool isUnsigned() const { return isInteger() && !isSigned(); }
  bool isFloat() const { return !isPointer() && scalar >= Fp8E4Nv && scalar <= Fp64; }
  bool isFp8() const { return isFloat() && scalar < Fp16; }
  /// 1 for bool and 64 for a pointer.
  unsigned getBitWidth() const;
  /// The size in memory.
  unsigned getByteWidth() const { return (getBitWidth() + 7) / 8; }

  bool operator==(const DType &) const = default;
};

} // namespace tritonc

#endif
