#ifndef TRITONC_FRONTEND_SPECIALMETHODS_H
#define TRITONC_FRONTEND_SPECIALMETHODS_H

// Python's rules for which operand's method answers an operator. Each function gives nothing if no
// method does, and the operator then has its built-in meaning.

#include "Value.h"

namespace tritonc::frontend {

/// For a binary operator or a comparison.
std::optional<Value> callBinaryMethod(ast::Operator op, const Value &left, const Value &right);
/// For `+=` and its like.
std::optional<Value> callInPlaceMethod(ast::Operator op, const Value &left, const Value &right);
/// A method such as `__call__`, which only an instance's class can give it. Fails if there is none.
Value getSpecialMethod(const Value &record, StringRef name);
/// Whether a value's class has a method of this name that is not the prelude's.
bool hasUserMethod(const Value &value, StringRef name);

} // namespace tritonc::frontend

#endif
