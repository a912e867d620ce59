#ifndef TRITONC_FRONTEND_BUILTINS_BUILTIN_H
#define TRITONC_FRONTEND_BUILTINS_BUILTIN_H

// The functions that are written in C++: one table for each family, in a file of its name.

#include "../Evaluator.h"

namespace tritonc::frontend {

/// One call of a builtin. An accessor that finds the wrong kind of value fails at that argument.
class Call {
public:
  Call(Evaluator &evaluator, const Builtin &builtin, ArrayRef<ast::Parameter> parameters,
       Arguments arguments);

  Evaluator &evaluator;
  /// Tells apart the builtins that share a function.
  const StringRef name;

  TileBuilder &builder() const { return evaluator.getBuilder(); }
  /// "tl.load".
  std::string getTitle() const { return (qualifier + name).str(); }
  const Value &operator[](StringRef parameter) const { return find(parameter).value; }
  bool has(StringRef parameter) const { return !(*this)[parameter].isNone(); }

  /// A tensor, or a number as one.
  Tensor tensor(StringRef parameter) const;
  Tensor pointer(StringRef parameter) const;
  /// A tensor that is not a scalar.
  Tensor tile(StringRef parameter) const;
  int64_t integer(StringRef parameter) const;
  double real(StringRef parameter) const;
  bool flag(StringRef parameter) const;
  StringRef string(StringRef parameter) const;
  DType dtype(StringRef parameter) const;
  Values items(StringRef parameter) const;
  /// Takes `2`, `(2, 4)` and, for `*shape`, `2, 4`.
  Shape integers(StringRef parameter) const;
  /// An axis of a tensor of that rank. A negative one counts from the end.
  unsigned axis(StringRef parameter, size_t rank) const;
  /// The position of a string among `choices`. None and "" mean `fallback`.
  unsigned choice(StringRef parameter, ArrayRef<StringRef> choices, unsigned fallback = 0) const;

  /// "`x` of `tl.f` must be EXPECTED, but it is ...".
  [[noreturn]] void reject(StringRef parameter, const llvm::Twine &expected) const;

private:
  const Argument &find(StringRef parameter) const;

  StringRef qualifier;
  ArrayRef<ast::Parameter> parameters;
  Arguments arguments;
};

/// Builtins that the prelude imports from the module `module`.
struct BuiltinTable {
  StringRef module;
  StringRef qualifier;
  ArrayRef<Builtin> builtins;
};

ArrayRef<BuiltinTable> getBuiltinTables();

ArrayRef<Builtin> getDebugBuiltins();
ArrayRef<Builtin> getDictMethods();
ArrayRef<Builtin> getElementwiseBuiltins();
ArrayRef<Builtin> getHostMathBuiltins();
ArrayRef<Builtin> getIntegerMethods();
ArrayRef<Builtin> getLibdeviceBuiltins();
ArrayRef<Builtin> getListMethods();
ArrayRef<Builtin> getMemoryBuiltins();
ArrayRef<Builtin> getObjectBuiltins();
ArrayRef<Builtin> getPythonBuiltins();
ArrayRef<Builtin> getReductionBuiltins();
ArrayRef<Builtin> getShapeBuiltins();
ArrayRef<Builtin> getStringMethods();
ArrayRef<Builtin> getTraceBuiltins();
ArrayRef<Builtin> getTypeBuiltins();
ArrayRef<Builtin> getTypeMethods();

/// `dtype.primitive_bitwidth` and the like.
std::optional<Value> findTypeProperty(const Value &type, StringRef name);
ArrayRef<StringRef> getTypePropertyNames();
/// The range that the parameters `arg1`, `arg2` and `step` describe.
Range makeRange(Call &call);
/// The results of an op as a tuple, or its only result if `isTuple` is not set.
Value wrapResults(mlir::ValueRange results, ArrayRef<DType> dtypes, bool isTuple);
/// Calls libdevice's function `symbol` on tensors of one shape.
Tensor emitLibraryCall(TileBuilder &builder, StringRef symbol, ArrayRef<Tensor> operands,
                       DType result);

} // namespace tritonc::frontend

#endif
