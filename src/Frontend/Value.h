#ifndef TRITONC_FRONTEND_VALUE_H
#define TRITONC_FRONTEND_VALUE_H

// What an expression evaluates to: a Python object that exists at compile time, or a Tensor, which
// stands for a value of the running kernel. Tuples and records may hold both.

#include "Budget.h"
#include "Error.h"

#include "tritonc/Frontend/DType.h"
#include "tritonc/Syntax/AST.h"

#include "mlir/IR/Value.h"
#include "llvm/ADT/APInt.h"
#include "llvm/ADT/MapVector.h"

namespace tritonc::frontend {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;
using Shape = SmallVector<int64_t, 4>;

class Call;
class Namespace;

/// A shared reference to an object of any type, as in Python. It starts as None. The types are
/// bool, Integer, double, std::string, DType, Error, `Namespace *` (a module) and the structs
/// below.
class Value {
public:
  Value() = default;

  template <typename T>
  static Value of(T contents) {
    Value value;
    value.type = &tag<T>;
    value.object = std::make_shared<T>(std::move(contents));
    return value;
  }

  template <typename T>
  bool is() const {
    return type == &tag<T>;
  }
  template <typename T>
  T *as() const {
    return is<T>() ? static_cast<T *>(object.get()) : nullptr;
  }
  bool isNone() const { return !type; }
  bool hasTypeOf(const Value &other) const { return type == other.type; }
  const void *getAddress() const { return object.get(); }

private:
  template <typename T>
  static inline char tag = 0;

  const char *type = nullptr;
  std::shared_ptr<void> object;
};

using Values = std::vector<Value>;

/// Signed, and at least 64 bits wide.
using Integer = llvm::APInt;

/// A scalar or a tile of the running kernel.
struct Tensor {
  mlir::Value handle;
  DType dtype;

  ArrayRef<int64_t> getShape() const;
  size_t getRank() const { return getShape().size(); }
  int64_t getElementCount() const;
  bool isScalar() const { return getShape().empty(); }
  /// "fp32[64, 32]" or "i32".
  std::string getTypeName() const;
};

/// The `type` of a tile.
struct BlockType {
  DType element;
  Shape shape;
};

struct Sequence {
  enum class Kind : uint8_t { Tuple, List, Set };
  Kind kind = Kind::Tuple;
  Values items;
  /// The Class of a named tuple.
  Value type = {};
};

class Dict {
public:
  const Value *find(const Value &key) const;
  void set(const Value &key, Value value);
  ArrayRef<std::pair<Value, Value>> getItems() const { return items; }

private:
  std::vector<std::pair<Value, Value>> items;
  llvm::StringMap<size_t> positions;
};

struct Slice {
  Value start, stop, step;
};

struct Range {
  /// `tl.static_range`, as opposed to `range` and `tl.range`.
  bool isStatic = false;
  Value start, stop, step;
  std::optional<int64_t> numStages = {};
  std::optional<int64_t> unrollFactor = {};
};

/// The variables of a call, or those that a branch or a loop body has set so far.
struct Scope {
  llvm::MapVector<StringRef, Value> variables = {};
  std::shared_ptr<Scope> parent = {};
  /// Whether the parent belongs to the same call.
  bool isNested = false;
  /// Searched after `variables`, as it stands before the statement at the offset `before`.
  Namespace *space = nullptr;
  uint32_t before = UINT32_MAX;

  /// Finds a variable of the same call.
  const Value *findLocal(StringRef name) const;
};

struct Function {
  enum class Kind : uint8_t { Plain, Jit, ClassMethod, Property };
  struct Decorator {
    const ast::Expr *expr;
    std::shared_ptr<Scope> scope;
  };

  Kind kind = Kind::Plain;
  /// A method that takes no `self`.
  bool isStatic = false;
  StringRef name;
  SourceRange range;
  ArrayRef<ast::Parameter> parameters;
  ast::Block body = {};
  /// The body of a lambda.
  const ast::Expr *expression = nullptr;
  std::shared_ptr<Scope> closure = {};
  /// Where its default values and annotations are evaluated.
  std::shared_ptr<Scope> definition = {};
  /// Outermost first. They are not run: `autotune` and `heuristics` are read on demand.
  std::vector<Decorator> decorators = {};
};

/// A function written in C++.
struct Builtin {
  StringRef name;
  /// In Python's syntax: "x, y, axis=0".
  StringRef parameters;
  Value (*run)(Call &call);
  /// What messages put before the name, such as "tl.".
  StringRef qualifier = {};
};

struct BoundMethod {
  Value self;
  Value function;
};

struct Class {
  struct Field {
    std::string name;
    /// The class whose body gives the default value, if one does.
    Namespace *owner = nullptr;
  };

  std::string name;
  Namespace *members = nullptr;
  Values bases = {};
  /// The annotated names, which a class without `__init__` takes as arguments.
  std::vector<Field> fields = {};
  bool isNamedTuple = false;
  /// It derives from a class that only the host knows, and so may have any member.
  bool hasHostBase = false;
};

/// An instance of a Class.
struct Record {
  Value type;
  std::vector<std::pair<std::string, Value>> fields = {};
  /// Set once `__init__` has run.
  bool isComplete = false;

  Value *find(StringRef name);
};

Value makeBool(bool value);
Value makeInteger(int64_t value);
/// Fails beyond `maxIntegerBits`.
Value makeInteger(const llvm::APInt &value);
Value makeFloat(double value);
Value makeString(std::string text);
Value makeTuple(Values items);
Value makeList(Values items);
Value makeShape(ArrayRef<int64_t> shape);
Value makeTensor(Tensor tensor);

/// An int, or a bool as one.
std::optional<Integer> asInteger(const Value &value);
/// The same if it fits in 64 bits. A kernel's variable that was just set to a literal counts too.
std::optional<int64_t> asInt64(const Value &value);
/// Any number.
std::optional<double> asDouble(const Value &value);
bool isNumber(const Value &value);
/// Python's truth value. Fails for what is not known at compile time.
bool isTrue(const Value &value);
/// Python's `==`, with tensors compared by identity.
bool areEqual(const Value &a, const Value &b);
/// Whether either can stand in for the other: unlike with `==`, 1 and 1.0 differ.
bool areIdentical(const Value &a, const Value &b);

/// Python's `repr` and `str`.
std::string toRepr(const Value &value);
std::string toString(const Value &value);
/// For messages: "a string", "a run-time fp32[64]", "the constant 3".
std::string describe(const Value &value);
std::string describe(ArrayRef<int64_t> shape);

/// The items of a sequence or the fields of a record.
Values getParts(const Value &value);
/// A copy of a sequence or a record with other parts.
Value withParts(const Value &value, Values parts);
/// Replaces everything that is neither a sequence nor a record. Unchanged parts are shared.
Value mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> replace);
SmallVector<Tensor> collectTensors(const Value &value);

/// Python's operators on compile-time values.
Value foldUnary(ast::Operator op, const Value &operand);
Value foldBinary(ast::Operator op, const Value &left, const Value &right);
bool foldComparison(ast::Operator op, const Value &left, const Value &right);
Value foldSubscript(const Value &container, const Value &index);
/// Python's `format(value, specification)`.
std::string formatValue(const Value &value, StringRef specification);
/// The elements of anything that a compile-time loop can run over.
Values iterate(const Value &value);

} // namespace tritonc::frontend

#endif
