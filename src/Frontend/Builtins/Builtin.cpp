#include "Builtin.h"

#include "../Gluon/GluonKernel.h"

namespace tritonc::frontend {

ArrayRef<BuiltinTable> getBuiltinTables() {
  static const BuiltinTable tables[] = {
      {"_tl", "tl.", getDebugBuiltins()},
      {"_tl", "tl.", getElementwiseBuiltins()},
      {"_tl", "tl.", getMemoryBuiltins()},
      {"_tl", "tl.", getReductionBuiltins()},
      {"_tl", "tl.", getShapeBuiltins()},
      {"_tl", "tl.", getTypeBuiltins()},
      {"_explicit", "gl.", getGluonBuiltins()},
      {"_libdevice", "libdevice.", getLibdeviceBuiltins()},
      {"_python", "", getPythonBuiltins()},
      {"_objects", "", getObjectBuiltins()},
      {"_trace", "", getTraceBuiltins()},
      {"_math", "math.", getHostMathBuiltins()},
      {"_dict", "dict.", getDictMethods()},
      {"_dtype", "dtype.", getTypeMethods()},
      {"_int", "int.", getIntegerMethods()},
      {"_list", "list.", getListMethods()},
      {"_str", "str.", getStringMethods()},
  };
  return tables;
}

Call::Call(Evaluator &evaluator, const Builtin &builtin, ArrayRef<ast::Parameter> parameters,
           Arguments arguments)
    : evaluator(evaluator), name(builtin.name.ltrim('_')), qualifier(builtin.qualifier),
      parameters(parameters), arguments(std::move(arguments)) {}

const Argument &Call::find(StringRef parameter) const {
  const auto *found = llvm::find_if(parameters, [&](auto &each) { return each.name == parameter; });
  return arguments[found - parameters.begin()];
}

void Call::reject(StringRef parameter, const llvm::Twine &expected) const {
  failAt(find(parameter).range, "`{}` of `{}` must be {}, but it is {}", parameter, getTitle(),
         expected.str(), describe((*this)[parameter]));
}

Tensor Call::tensor(StringRef parameter) const {
  const Value &value = (*this)[parameter];
  if (!value.is<Tensor>() && !isNumber(value))
    reject(parameter, "a tensor or a number");
  return builder().toTensor(value);
}

Tensor Call::pointer(StringRef parameter) const {
  auto *tensor = (*this)[parameter].as<Tensor>();
  if (!tensor || !tensor->dtype.isPointer())
    reject(parameter, "a pointer or a tile of pointers");
  return *tensor;
}

Tensor Call::tile(StringRef parameter) const {
  auto *tensor = (*this)[parameter].as<Tensor>();
  if (!tensor || tensor->isScalar())
    reject(parameter, "a tile");
  return *tensor;
}

int64_t Call::integer(StringRef parameter) const {
  std::optional<int64_t> value = asInt64((*this)[parameter]);
  if (!value)
    reject(parameter, "an integer that is known at compile time (`tl.constexpr`)");
  return *value;
}

double Call::real(StringRef parameter) const {
  std::optional<double> value = asDouble((*this)[parameter]);
  if (!value)
    reject(parameter, "a number that is known at compile time (`tl.constexpr`)");
  return *value;
}

bool Call::flag(StringRef parameter) const {
  const Value &value = (*this)[parameter];
  if (value.is<Tensor>() && !asInt64(value))
    reject(parameter, "known at compile time (`tl.constexpr`)");
  return isTrue(value);
}

StringRef Call::string(StringRef parameter) const {
  auto *text = (*this)[parameter].as<std::string>();
  if (!text)
    reject(parameter, "a string");
  spendCharacters(text->size());
  return *text;
}

DType Call::dtype(StringRef parameter) const {
  const Value &value = (*this)[parameter];
  if (auto *block = value.as<BlockType>())
    return block->element;
  if (auto *record = value.as<Record>(); record &&
                                         record->type.as<Class>()->name == "constexpr_type" &&
                                         isNumber(*record->find("value")))
    return getNaturalType(*record->find("value"));
  if (!value.is<DType>())
    reject(parameter, "a type such as `tl.float32`");
  return *value.as<DType>();
}

Values Call::items(StringRef parameter) const {
  const Value &value = (*this)[parameter];
  if (value.is<Tensor>() || isNumber(value) || value.isNone())
    reject(parameter, "a tuple or a list");
  return iterate(value);
}

Shape Call::integers(StringRef parameter) const {
  const Value &value = (*this)[parameter];
  Values items = value.is<Sequence>() ? getParts(value) : Values{value};
  if (items.size() == 1 && items[0].is<Sequence>())
    items = getParts(items[0]);
  Shape result;
  for (const Value &item : items) {
    std::optional<int64_t> integer = asInt64(item);
    if (!integer)
      failAt(find(parameter).range,
             "`{}` of `{}` must hold integers that are known at compile time (`tl.constexpr`), "
             "but it has {}",
             parameter, getTitle(), describe(item));
    result.push_back(*integer);
  }
  return result;
}

unsigned Call::axis(StringRef parameter, size_t rank) const {
  int64_t axis = integer(parameter);
  auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    reject(parameter, "an axis of a tensor of rank " + llvm::Twine(count));
  return axis < 0 ? axis + count : axis;
}

unsigned Call::choice(StringRef parameter, ArrayRef<StringRef> choices, unsigned fallback) const {
  if (!flag(parameter))
    return fallback;
  const StringRef *found = llvm::find(choices, string(parameter));
  if (found == choices.end()) {
    auto named = llvm::make_filter_range(choices, [](StringRef each) { return !each.empty(); });
    reject(parameter, "one of '" + llvm::join(named, "', '") + "'");
  }
  return found - choices.begin();
}

Range makeRange(Call &call) {
  Range range{.start = call["arg1"], .stop = call["arg2"], .step = call["step"]};
  if (range.stop.isNone())
    range.stop = std::exchange(range.start, makeInteger(0));
  if (range.step.isNone())
    range.step = makeInteger(1);
  if (asInt64(range.step) == 0)
    call.reject("step", "other than zero");
  return range;
}

Value wrapResults(mlir::ValueRange results, ArrayRef<DType> dtypes, bool isTuple) {
  Values tensors;
  for (auto [result, dtype] : llvm::zip(results, dtypes))
    tensors.push_back(makeTensor({result, dtype}));
  return isTuple ? makeTuple(std::move(tensors)) : tensors[0];
}

} // namespace tritonc::frontend
