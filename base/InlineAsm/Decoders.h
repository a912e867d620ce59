#ifndef TRITONC_INLINEASM_DECODERS_H
#define TRITONC_INLINEASM_DECODERS_H

#include "InlineAsm/Program.h"

#include <array>

namespace tritonc::ptx {

// One decoder per family of scalar instructions. Each returns an empty action for the others.
Action decodeMove(Statement &statement);
Action decodeComparison(Statement &statement);
Action decodeConversion(Statement &statement);
Action decodeFloat(Statement &statement);
Action decodeInteger(Statement &statement);

/// The values of an instruction's source operands.
using Sources = std::array<uint64_t, 4>;
using Formula = std::function<uint64_t(const Sources &)>;

/// The action `d = formula(a, b, ...)`, if the statement has one result and `arity` sources.
Action compute(const Statement &statement, unsigned arity, Formula formula);

/// Likewise for each lane of a packed type. The sources arrive extended by their sign.
Action computeLanes(const Statement &statement, unsigned arity, Type type, Formula formula);

/// A denormal becomes a zero of its sign.
uint64_t flushDenormal(uint64_t bits, Type type);

} // namespace tritonc::ptx

#endif
