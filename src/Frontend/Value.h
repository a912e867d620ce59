#ifndef TRITONC_FRONTEND_VALUE_H
#define TRITONC_FRONTEND_VALUE_H

// What an expression evaluates to: a Python object that exists at compile time, or a Tensor, which
// stands for a value of the running kernel. Tuples and records may hold both.

#include "Budget.h"
#include "Error.h"

#include "Plan/DType.h"
#include "Syntax/AST.h"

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

struct EnumMember;

/// A time that is later than all that were given before.
uint64_t tick();

/// A shared reference to an object of any type, as in Python. It starts as None. The types are
/// bool, Integer, double, std::string, DType, Error, `Namespace *` (a module) and the structs
/// below.
class Value {
public:
  Value() = default;

  template <typename T>
  static Value of(T contents) {
    Value value;
    value.object = std::make_shared<Box<T>>(std::move(contents));
    return value;
  }

  template <typename T>
  bool is() const {
    return getTag() == &tag<T>;
  }
  template <typename T>
  T *as() const {
    if constexpr (std::is_same_v<T, Error>)
      if (object && object->doubt)
        return object->doubt.get();
    return is<T>() ? &static_cast<Box<T> *>(object.get())->contents : nullptr;
  }
  bool isNone() const { return !object; }
  bool hasTypeOf(const Value &other) const { return getTag() == other.getTag(); }
  const void *getAddress() const { return object.get(); }

  /// Makes the object an Error for all who refer to it, or with null what it was before.
  void setDoubt(std::shared_ptr<Error> doubt) const { object->doubt = std::move(doubt); }
  uint64_t getBirth() const { return object->birth; }
  /// Makes it a cache, whose changes need not be tracked.
  void setAgeless() const { object->birth = UINT64_MAX; }
  bool isAgeless() const { return object->birth == UINT64_MAX; }
  /// A member of an enumeration is a copy of its value, with this mark.
  const EnumMember *getMember() const { return object ? object->member.get() : nullptr; }
  void setMember(std::shared_ptr<EnumMember> member) const { object->member = std::move(member); }
  /// Outside kernels, `tl.constexpr(x)` is a copy of `x` that knows its original. Else null.
  const Value *getWrapped() const { return object ? object->wrapped.get() : nullptr; }
  void setWrapped(const Value &value) const { object->wrapped = std::make_shared<Value>(value); }

private:
  template <typename T>
  static inline char tag = 0;

  struct Object {
    const char *type;
    uint64_t birth = tick();
    std::shared_ptr<Error> doubt = {};
    std::shared_ptr<EnumMember> member = {};
    std::shared_ptr<Value> wrapped = {};
  };
  template <typename T>
  struct Box : Object {
    explicit Box(T contents) : Object{&tag<T>}, contents(std::move(contents)) {}
    T contents;
  };

  const char *getTag() const {
    if (!object)
      return nullptr;
    return object->doubt ? &tag<Error> : object->type;
  }

  std::shared_ptr<Object> object;
};

using Values = std::vector<Value>;

/// A shallow copy of an object that has one of these types, or else None.
template <typename... Types>
Value copyOneOf(const Value &value) {
  Value copy;
  ((copy = value.is<Types>() ? Value::of(*value.as<Types>()) : copy), ...);
  return copy;
}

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
  /// It was made by running over a set, so only CPython knows its order.
  bool isUnordered = false;
  /// A `frozenset`.
  bool isFrozen = false;
};

class Dict {
public:
  const Value *find(const Value &key) const;
  void set(const Value &key, Value value);
  /// Returns whether the key was there.
  bool erase(const Value &key);
  ArrayRef<std::pair<Value, Value>> getItems() const { return items; }

private:
  std::vector<std::pair<Value, Value>> items;
  llvm::StringMap<size_t> positions;
};

/// What `keys()`, `values()` and `items()` give. It follows the changes of its dict.
struct DictView {
  enum class Kind : uint8_t { Keys, Items, Contents };
  Kind kind;
  Value dict;
};

struct Iterator {
  /// Gives nothing at the end.
  std::function<std::optional<Value>()> next;
  /// What running it may read, call or hand out.
  Values sources;
  bool isUnordered = false;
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
  /// Searched after `variables`. The statements of a user's module or class bind their names there.
  Namespace *space = nullptr;
  /// The names that are declared `global` and `nonlocal`.
  SmallVector<StringRef, 0> globals = {}, nonlocals = {};
  /// What a definition's defaults, annotations and decorator arguments were when it ran.
  std::vector<std::pair<const ast::Expr *, Value>> evaluated = {};
  uint64_t birth = tick();

  /// Finds a variable of the same call.
  const Value *findLocal(StringRef name) const;
};

struct Function {
  enum class Kind : uint8_t { Plain, Jit, ClassMethod, Property, CachedProperty };
  struct Decorator {
    const ast::Expr *expr;
    std::shared_ptr<Scope> scope;
    /// It has run, and given back a jit function, so it has no part in a launch.
    bool returnsKernel = false;
  };

  Kind kind = Kind::Plain;
  /// A method that takes no `self`.
  bool isStatic = false;
  bool isAsync = false;
  StringRef name;
  SourceRange range;
  ArrayRef<ast::Parameter> parameters;
  ast::Block body = {};
  /// The body of a lambda.
  const ast::Expr *expression = nullptr;
  std::shared_ptr<Scope> closure = {};
  /// Where its default values and annotations are evaluated.
  std::shared_ptr<Scope> definition = {};
  /// Those of a jit function, outermost first. `autotune` and `heuristics` are read on demand.
  std::vector<Decorator> decorators = {};
  Dict attributes = {};
};

/// Whether to set this attribute of a function changes what the function does.
inline bool changesCode(StringRef attribute) {
  return llvm::is_contained({"__defaults__", "__kwdefaults__", "__code__", "src", "_src"},
                            attribute);
}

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

/// What `super()` gives.
struct Super {
  Value after;
  Value self;
};

struct Class {
  struct Field {
    std::string name;
    /// The class whose body gives the default value, if one does.
    Namespace *owner = nullptr;
  };

  std::string name;
  Namespace *members = nullptr;
  /// All the classes that it derives from, in the order in which they are searched.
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

struct EnumMember {
  Value type;
  Value name;
  Value value;
  /// Unlike the member of an IntEnum, it does not equal its value.
  bool isPlain = false;
};

Value makeBool(bool value);
Value makeInteger(int64_t value);
/// Fails beyond `maxIntegerBits`.
Value makeInteger(const llvm::APInt &value);
Value makeFloat(double value);
Value makeString(std::string text);
Value makeTuple(Values items);
Value makeList(Values items);
/// Drops the items that equal an earlier one.
Value makeSet(const Values &items);
Value makeShape(ArrayRef<int64_t> shape);
Value makeTensor(Tensor tensor);
/// `tl.constexpr(value)` outside a kernel. None, and what may change, stay as they are.
Value makeConstexpr(const Value &value);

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

/// The same for a name's value, where two equal lists differ in who sees them change.
bool areInterchangeable(const Value &a, const Value &b);
/// Throws `value` if it is an Error, as a part of a container may be.
void rejectUnknown(const Value &value);
/// Strings are kept as bytes, so only these can be counted, cut or changed in case.
void requireAscii(StringRef text);

/// Python's `repr` and `str` of plain data, and a stable text for everything else.
std::string toRepr(const Value &value);
std::string toString(const Value &value);
/// Python's `repr` or `str` of anything. Fails where the text is the host's secret.
std::string toExactText(const Value &value, bool isRepr);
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

//===--- Iteration.cpp ----------------------------------------------------===//

/// The elements of anything that a compile-time loop can run over.
Values iterate(const Value &value);
/// The same for a use that does not depend on their order, so that a set will do.
Values iterateInAnyOrder(const Value &value);
/// Whether only CPython knows the order of the elements.
bool isUnordered(const Value &value);
/// Python's `iter`. Whoever takes elements from the result checks whether their order is known.
Value makeIterator(const Value &value);
/// An Iterator for an instance of a class with `__next__`.
Value wrapIterator(const Value &object);
std::optional<Value> advance(const Value &iterator);
void requireOrder(const Value &value);

//===--- Classes.cpp ------------------------------------------------------===//

/// The Class of an instance, of a named tuple or of an enumeration's member, or None.
Value getClass(const Value &value);
bool isSubclass(const Value &type, const Value &base);
/// Finds a name in a class or its bases, as it is stored there.
std::optional<Value> findInClass(const Value &type, StringRef name);
/// Calls a method such as `__len__`, if the object's class has it.
std::optional<Value> callSpecial(const Value &object, StringRef name,
                                 ArrayRef<Value> arguments = {});

} // namespace tritonc::frontend

#endif
