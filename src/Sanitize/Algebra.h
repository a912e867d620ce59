#ifndef TRITONC_SANITIZE_ALGEBRA_H
#define TRITONC_SANITIZE_ALGEBRA_H

// The algebra of `--sanitize=fp`. A float of w bits stands for an integer modulo 2^w, its
// *payload*. Sums and products of payloads are exact, so they obey the laws that rounding breaks.
//
// Cutting a payload to its low bits commutes with every function here. That is why a kernel may
// narrow a value early or late, and give the same narrow result.

#include "Bits.h"

namespace tritonc::sanitize {

/// A bijection from bit patterns to payloads, which takes 0, 1 and -1 to themselves, commutes with
/// negation, and scatters the rest. A float whose last bit is clear, such as a whole number or a
/// power of two, gets an odd payload, so a product with it loses nothing.
Bits embed(Bits pattern, mlir::FloatType format);
Bits unembed(Bits payload, mlir::FloatType format);
/// The payload of a constant. Narrow formats cut that of fp32, as a cast would.
Bits embedConstant(Builder &builder, mlir::Type model, mlir::FloatType format, double number);

/// The inverse of an odd payload. Factors of two stay, so that it commutes with all products.
Bits reciprocal(Bits x);
/// Odd, and takes sums to products.
Bits exponential(Bits x);
/// These obey the formulas for sums of angles.
Bits sine(Bits x);
Bits cosine(Bits x);
/// A function with no laws, which differs for each name and is a bijection in each operand.
Bits opaqueFunction(llvm::StringRef name, llvm::ArrayRef<Bits> operands);

/// `sum + lhs @ rhs`.
Bits multiplyMatrices(Bits lhs, Bits rhs, Bits sum);

} // namespace tritonc::sanitize

#endif
