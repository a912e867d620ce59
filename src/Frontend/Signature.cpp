// Constants and argument types, as text and as values of the evaluator.

#include "ProgramState.h"

#include "tritonc/Syntax/Parser.h"

#include <fmt/ranges.h>

namespace tritonc {

using namespace frontend;

bool Constant::isTrue() const {
  return std::visit(llvm::makeVisitor([](None) { return false; }, [](DType) { return true; },
                                      [](const Expression &) { return true; },
                                      [](const std::string &text) { return !text.empty(); },
                                      [](const Tuple &items) { return !items.empty(); },
                                      [](auto number) { return number != 0; }),
                    value);
}

std::string Constant::str() const {
  auto printTuple = [](const Tuple &items) {
    auto texts = llvm::map_range(items, [](const Constant &item) { return item.str(); });
    return "(" + llvm::join(texts, ", ") + (items.size() == 1 ? ",)" : ")");
  };
  auto printFloat = [](double number) {
    std::string text = toRepr(makeFloat(number));
    return std::isfinite(number) ? text : "float('" + text + "')";
  };
  return std::visit(llvm::makeVisitor(
                        printTuple, printFloat, [](None) { return std::string("None"); },
                        [](const Expression &expression) { return expression.text; },
                        [](int64_t integer) { return std::to_string(integer); },
                        [](const auto &other) { return toRepr(Value::of(other)); }),
                    value);
}

Value frontend::toValue(Evaluator &evaluator, const Constant &constant) {
  auto convertTuple = [&](const Constant::Tuple &items) {
    Values values;
    for (const Constant &item : items)
      values.push_back(toValue(evaluator, item));
    return makeTuple(std::move(values));
  };
  auto evaluate = [&](const Constant::Expression &expression) {
    const ast::Expr *expr = evaluator.getLibrary().parseSnippet(expression.text);
    if (!expr)
      fail("`{}` is not a Python expression", expression.text);
    return evaluator.evaluate(*expr);
  };
  return std::visit(llvm::makeVisitor(
                        convertTuple, evaluate, [](Constant::None) { return Value(); },
                        [](int64_t integer) { return makeInteger(integer); },
                        [](const auto &other) { return Value::of(other); }),
                    constant.value);
}

static Constant convert(const Value &value) {
  if (value.isNone())
    return {};
  if (auto *boolean = value.as<bool>())
    return {*boolean};
  if (std::optional<int64_t> integer = asInt64(value))
    return {*integer};
  if (auto *number = value.as<double>())
    return {*number};
  if (auto *text = value.as<std::string>())
    return {*text};
  if (auto *dtype = value.as<DType>())
    return {*dtype};
  auto *sequence = value.as<Sequence>();
  if (!sequence || !sequence->type.isNone())
    return {Constant::Expression{toRepr(value)}};
  Constant::Tuple items;
  for (const Value &item : sequence->items)
    items.push_back(convert(item));
  return {std::move(items)};
}

Constant frontend::toConstant(const Value &value) {
  // This walk fails on a list that holds itself.
  return convert(mapLeaves(value, [](const Value &leaf) { return leaf; }));
}

std::string ArgumentType::str() const {
  if (!descriptorBlock.empty())
    return fmt::format("tensordesc<{}[{}]>", type.getPointee().str(),
                       fmt::join(descriptorBlock, ", "));
  if (equalsOne)
    return type.str() + ":1";
  return type.str() + (divisibility > 1 ? ":" + std::to_string(divisibility) : "");
}

static ArgumentType parseDescriptorType(StringRef text) {
  auto [element, sides] = text.split('[');
  std::optional<DType> dtype = DType::parse(element.trim());
  ArgumentType result;
  bool isValid = dtype && !dtype->isPointer() && sides.consume_back("]>");
  for (StringRef side : llvm::split(sides, ','))
    isValid &= !side.trim().getAsInteger(10, result.descriptorBlock.emplace_back());
  if (!isValid)
    fail("expected a descriptor type such as `tensordesc<fp16[64, 32]>`");
  checkShape(result.descriptorBlock);
  result.type = dtype->getPointer();
  return result;
}

std::optional<ArgumentType> frontend::parseArgumentType(StringRef text) {
  if (text.consume_front("tensordesc<"))
    return parseDescriptorType(text);
  auto [name, hint] = text.split(':');
  std::optional<DType> dtype = DType::parse(name.trim());
  if (!dtype)
    return std::nullopt;
  ArgumentType result{*dtype};
  if (!text.contains(':'))
    return result;
  unsigned number = 0;
  if (hint.trim().getAsInteger(10, number) || !llvm::isPowerOf2_32(number))
    fail("the hint after `:` must be 1 or a power of two such as 16, but it is `{}`", hint.trim());
  if (dtype->isFloat() || (dtype->isPointer() && number == 1))
    fail("the hint `:{}` does not apply to {}", number, dtype->str());
  result.divisibility = number;
  result.equalsOne = number == 1;
  return result;
}

[[noreturn]] static void rejectType(StringRef text) {
  static constexpr StringRef names[] = {"i1",   "i8",   "i16",  "i32",     "i64",
                                        "u8",   "u16",  "u32",  "u64",     "fp16",
                                        "bf16", "fp32", "fp64", "fp8e4nv", "fp8e5"};
  StringRef name = text.split(':').first.ltrim('*');
  fail("`{}` is not a type; the types are {}, and pointers such as *fp32{}", text,
       llvm::join(std::begin(names), std::end(names), ", "), didYouMean(name, names));
}

/// The value of a literal. Anything else is left for the kernel's module to evaluate.
static Constant readConstant(const ast::Expr &expr, SourceRange entry,
                             DiagnosticEngine &diagnostics) {
  SourceManager sources;
  SourceLibrary library(*sources.add("<signature>", ""), {}, sources);
  Evaluator evaluator(library, std::nullopt);
  evaluator.begin(diagnostics);
  Constant result{Constant::Expression{entry.getText().str()}};
  evaluator.attempt(std::make_shared<Scope>(), entry, [&] {
    Constant value = toConstant(evaluator.evaluate(expr));
    if (!value.getIf<Constant::Expression>())
      result = value;
    return Value();
  });
  return result;
}

static std::optional<Binding> readBinding(SourceRange entry, DiagnosticEngine &diagnostics) {
  StringRef text = entry.getText();
  if (std::optional<ArgumentType> type = parseArgumentType(text))
    return *type;
  if (text.empty())
    fail("expected a type such as `*fp32` or `i32`, or a constant");
  if (int64_t integer = 0; !text.getAsInteger(10, integer))
    return Constant{integer};
  if (text == "inf" || text == "-inf" || text == "nan")
    return Constant{std::strtod(text.str().c_str(), nullptr)};
  StringRef stem = text.split(':').first.rtrim("0123456789");
  bool looksLikeType =
      llvm::is_contained({"i", "u", "f", "fp", "bf", "int", "uint", "float"}, stem);
  if (text.starts_with("*") || text.starts_with("fp8") || looksLikeType)
    rejectType(text);
  ast::Arena arena;
  const ast::Expr *expr = parseExpression(entry, arena, diagnostics);
  if (!expr)
    return std::nullopt;
  return readConstant(*expr, entry, diagnostics);
}

std::optional<Binding> parseBinding(SourceRange entry, DiagnosticEngine &diagnostics) {
  StringRef text = entry.getText();
  entry.begin += text.size() - text.ltrim().size();
  entry.end = entry.begin + text.trim().size();
  std::optional<Binding> binding;
  runOnLargeStack([&] {
    try {
      binding = readBinding(entry, diagnostics);
    } catch (const Error &error) {
      diagnostics.error(entry, error.diagnostic.message);
    }
  });
  return binding;
}

/// The offset of the first comma outside brackets and quotes, or the size of the text.
static size_t findSeparator(StringRef text) {
  int depth = 0;
  char quote = 0;
  for (auto [offset, c] : llvm::enumerate(text)) {
    if (quote)
      quote = c == quote && text[offset - 1] != '\\' ? 0 : quote;
    else if (c == '\'' || c == '"')
      quote = c;
    else if (c == ',' && depth <= 0)
      return offset;
    else
      depth += StringRef("([{").contains(c) - StringRef(")]}").contains(c);
  }
  return text.size();
}

std::optional<std::vector<Binding>> parseSignature(SourceRange text,
                                                   DiagnosticEngine &diagnostics) {
  std::vector<Binding> bindings;
  bool isValid = true;
  while (!text.getText().trim().empty()) {
    uint32_t end = text.begin + findSeparator(text.getText());
    std::optional<Binding> binding = parseBinding({text.file, text.begin, end}, diagnostics);
    if (binding)
      bindings.push_back(std::move(*binding));
    isValid &= binding.has_value();
    text.begin = std::min(end + 1, text.end);
  }
  return isValid ? std::optional(std::move(bindings)) : std::nullopt;
}

} // namespace tritonc
