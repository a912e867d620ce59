// The text of a value: as Python gives it, and for messages.

#include "LaunchValue.h"
#include "Walk.h"

#include <fmt/ranges.h>

namespace tritonc::frontend {

static std::string quote(StringRef text) {
  char mark = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  std::string quoted(1, mark);
  for (char c : text) {
    if (c == '\\' || c == mark)
      quoted += {'\\', c};
    else if (static_cast<unsigned char>(c) < ' ')
      quoted += fmt::format("\\x{:02x}", c);
    else
      quoted += c;
  }
  return quoted + mark;
}

static std::string printLeaf(const Value &value) {
  if (value.isNone())
    return "None";
  if (auto *boolean = value.as<bool>())
    return *boolean ? "True" : "False";
  if (auto *integer = value.as<Integer>())
    return llvm::toString(*integer, 10, /*Signed=*/true);
  if (auto *number = value.as<double>()) {
    std::string text = std::isnan(*number) ? "nan" : fmt::format("{}", *number);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (auto *text = value.as<std::string>())
    return quote(*text);
  if (auto *dtype = value.as<DType>())
    return "tl." + dtype->getPythonName();
  if (auto *tensor = value.as<Tensor>())
    return tensor->getTypeName();
  if (auto *block = value.as<BlockType>())
    return block->element.str() + describe(block->shape);
  if (auto *function = value.as<Function>())
    return function->name.str();
  if (auto *builtin = value.as<Builtin>())
    return (builtin->qualifier + builtin->name).str();
  if (auto *type = value.as<Class>())
    return type->name;
  if (auto *module = value.as<Namespace *>())
    return (*module)->getName().str();
  if (value.is<LaunchValue>())
    return printAtLaunch(value);
  return "<object>";
}

static std::string print(const Value &value, Walk &walk) {
  std::string text;
  auto add = [&](const Value &part, StringRef prefix) {
    std::string printed = walk.descend([&] { return print(part, walk); });
    spendCharacters(printed.size());
    text += prefix.str() + printed;
  };
  auto separator = [&] { return text.empty() ? "" : ", "; };
  if (auto *dict = value.as<Dict>()) {
    for (const auto &[key, item] : dict->getItems()) {
      add(key, separator());
      add(item, ": ");
    }
    return "{" + text + "}";
  }
  if (auto *record = value.as<Record>()) {
    // A class of the prelude's may have fields that mean nothing to a user.
    if (isBuiltIn(record->type) && Evaluator::getCurrent())
      if (std::optional<Value> shown = callSpecial(value, "_as_text"))
        return toString(*shown);
    for (const auto &[name, field] : record->fields)
      add(field, separator() + name + "=");
    return record->type.as<Class>()->name + "(" + text + ")";
  }
  auto *sequence = value.as<Sequence>();
  if (!sequence)
    return printLeaf(value);
  for (const Value &item : sequence->items)
    add(item, separator());
  if (sequence->kind == Sequence::Kind::Tuple)
    return "(" + text + (sequence->items.size() == 1 ? ",)" : ")");
  return sequence->kind == Sequence::Kind::List ? "[" + text + "]" : "{" + text + "}";
}

std::string toRepr(const Value &value) {
  Walk walk;
  return print(value, walk);
}

std::string toString(const Value &value) {
  if (auto *dtype = value.as<DType>()) {
    if (dtype->isPointer())
      return fmt::format("{}pointer<{}>", dtype->isConst ? "const_" : "",
                         toString(Value::of(dtype->getPointee())));
    return dtype->isInteger() ? dtype->getPythonName() : dtype->str();
  }
  return value.is<std::string>() ? *value.as<std::string>() : toRepr(value);
}

static std::string printExactly(const Value &value, Walk &walk) {
  if (value.is<LaunchValue>())
    return toRepr(value);
  if (std::optional<Value> text = callSpecial(value, "__repr__"))
    return toString(*text);
  auto *sequence = value.as<Sequence>();
  auto *text = value.as<std::string>();
  if (value.isNone() || isNumber(value) || (text && llvm::all_of(*text, llvm::isPrint)))
    return toRepr(value);
  if (auto *dtype = value.as<DType>())
    return "triton.language." + dtype->getPythonName();
  auto print = [&](const Value &part) {
    std::string printed = walk.descend([&] { return printExactly(part, walk); });
    spendCharacters(printed.size());
    return printed;
  };
  SmallVector<std::string> parts;
  if (auto *dict = value.as<Dict>()) {
    for (const auto &[key, item] : dict->getItems())
      parts.push_back(print(key) + ": " + print(item));
    return "{" + llvm::join(parts, ", ") + "}";
  }
  rejectUnknown(value);
  if (!sequence || sequence->kind == Sequence::Kind::Set)
    throwError(Error::Kind::NeedsHost,
               fmt::format("only the host knows the text of {}", describe(value)));
  parts = llvm::map_to_vector(iterate(value), print);
  if (sequence->kind == Sequence::Kind::List)
    return "[" + llvm::join(parts, ", ") + "]";
  return "(" + llvm::join(parts, ", ") + (parts.size() == 1 ? ",)" : ")");
}

std::string toExactText(const Value &value, bool isRepr) {
  // A host function's types are PyTorch's.
  if (Evaluator *evaluator = Evaluator::getCurrent();
      value.is<DType>() && evaluator && evaluator->isForHost())
    return toString(
        evaluator->callWith(*evaluator->getLibraryModule("_platform").find("name_dtype"), value));
  if (std::optional<Value> text = isRepr ? std::nullopt : callSpecial(value, "__str__"))
    return toString(*text);
  if (!isRepr && (value.is<std::string>() || value.is<DType>()))
    return toString(value);
  Walk walk;
  return printExactly(value, walk);
}

std::string describe(ArrayRef<int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::string describe(const Value &value) {
  // It is the wrong kind of value only because it is not known.
  rejectUnknown(value);
  if (auto *tensor = value.as<Tensor>())
    return "a run-time " + tensor->getTypeName();
  if (auto *sequence = value.as<Sequence>())
    return fmt::format("a {} of {}", sequence->kind == Sequence::Kind::Tuple ? "tuple" : "list",
                       sequence->items.size());
  if (auto *record = value.as<Record>())
    return "a `" + record->type.as<Class>()->name + "`";
  if (value.is<Function>() || value.is<Builtin>())
    return "the function `" + toRepr(value) + "`";
  if (value.is<DType>() || value.is<BlockType>() || value.is<Class>())
    return "the type `" + toRepr(value) + "`";
  if (value.is<Namespace *>())
    return "the module `" + toRepr(value) + "`";
  if (auto *launch = value.as<LaunchValue>())
    return describe(*launch);
  if (value.is<Dict>())
    return "a dict";
  if (value.is<Range>())
    return "a range";
  if (value.is<Slice>())
    return "a slice";
  if (value.is<Iterator>() || value.is<DictView>())
    return "an iterator";
  if (value.is<BoundMethod>())
    return "a method that has not been called";
  constexpr size_t maxShown = 60;
  std::string text = toRepr(value);
  if (text.size() > maxShown)
    text = text.substr(0, maxShown) + "...";
  return value.isNone() ? text : "the constant " + text;
}

} // namespace tritonc::frontend
