#ifndef TRITONC_PLAN_BINDINGS_H
#define TRITONC_PLAN_BINDINGS_H

// What a signature binds a parameter to. Their text is Python, so the front end defines `str`.

#include "Plan/DType.h"

#include <map>
#include <variant>
#include <vector>

namespace tritonc {

/// A compile-time value that is plain data.
struct Constant {
  using None = std::monostate;
  using Tuple = std::vector<Constant>;
  /// Any other value (a function, a huge integer), as an expression to evaluate in the kernel's
  /// module.
  struct Expression {
    std::string text;
    bool operator==(const Expression &) const = default;
  };

  std::variant<None, bool, int64_t, double, std::string, DType, Tuple, Expression> value;

  template <typename T>
  const T *getIf() const {
    return std::get_if<T>(&value);
  }
  /// Python's truth value.
  bool isTrue() const;
  /// As Python source: `128`, `'relu'`, `tl.float16`. A signature accepts it.
  std::string str() const;
  bool operator==(const Constant &) const = default;
};

using NamedConstants = std::map<std::string, Constant>;

struct ArgumentType;

/// One entry of a signature.
using Binding = std::variant<ArgumentType, Constant>;

/// The type of a parameter that is passed at run time, and what the caller promises about it.
struct ArgumentType {
  /// For a descriptor, the pointer to its elements. Void for a tuple.
  DType type;
  /// `:16` makes it 16. Of a pointer, it counts bytes.
  unsigned divisibility = 1;
  /// `:1`
  bool equalsOne = false;
  /// Not empty for `tensordesc<fp16[64, 32]>`.
  std::vector<int64_t> descriptorBlock = {};
  /// `tensordesc<fp16[64, 32], nan>`
  bool padsWithNaN = false;
  /// Not empty for a tuple: `(*fp32, i32, 16)`.
  std::vector<Binding> items = {};
  /// The names of the items, if they have any: `(base=*fp32, size=i32)`.
  std::vector<std::string> fields = {};
  /// It is not 1, and no more divisible than it says, so no variant should hope for that.
  bool isSettled = false;
  /// A pointer that is passed as null, and is None to the kernel.
  bool isNull = false;
  /// For `tensordesc_im2col<fp16[128, 64], input_rank=4>`, the axes of its array; otherwise 0.
  unsigned im2colRank = 0;
  /// The shared layout of a Gluon descriptor, as a Python expression. Empty for the default one.
  std::string descriptorLayout = {};

  /// The axes of a descriptor's array.
  size_t descriptorRank() const { return im2colRank ? im2colRank : descriptorBlock.size(); }
  /// Whether it is passed as one number or pointer.
  bool isScalar() const { return descriptorBlock.empty() && items.empty(); }
  /// False for a named tuple that holds only constants.
  bool needsArgument() const;
  /// As a signature entry.
  std::string str() const;
  bool operator==(const ArgumentType &) const = default;
};

/// An argument of the generated function.
struct RuntimeParameter {
  std::string name;
  ArgumentType type;
};

/// The numbers, pointers and descriptors in a parameter. A tuple `t` has t_0, t_1 or t_FIELD.
std::vector<RuntimeParameter> flattenTuples(const RuntimeParameter &parameter);
/// The numbers and pointers that a parameter is passed as. A descriptor `d` of rank 2 becomes
/// d_base, d_shape0, d_shape1 (i32), d_stride0, d_stride1 (i64). One for im2col goes on with
/// d_lowerN and d_upperN for each axis N but the first and the last, and with d_stepN for each
/// (i32).
std::vector<RuntimeParameter> expandParameter(const RuntimeParameter &parameter);

} // namespace tritonc

#endif
