// Signatures, and constants as text and as values of the evaluator.

#include "ProgramState.h"

#include "Syntax/Parser.h"

namespace tritonc {

using namespace frontend;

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

/// An expression that gives a member of an enumeration.
static std::string spell(const EnumMember &member) {
  const Class &type = *member.type.as<Class>();
  std::string text = type.name;
  Namespace &main = Evaluator::getCurrent()->getMainModule();
  Namespace *home = getModule(*type.members->getScope());
  if (home != &main && main.find(text).value_or(Value()).getAddress() != member.type.getAddress())
    text = fmt::format("__import__('importlib').import_module('{}').{}", home->getName(), text);
  // A combination of flags has no name of its own.
  auto *name = member.name.as<std::string>();
  return name && !StringRef(*name).contains('|') ? text + "." + *name
                                                 : text + "(" + toRepr(member.value) + ")";
}

static Constant convert(const Value &value) {
  rejectUnknown(value);
  requireOrder(value);
  if (value.isNone() || (value.getWrapped() && value.getWrapped()->isNone()))
    return {};
  if (const EnumMember *member = value.getMember(); member && member->isPlain)
    return {Constant::Expression{spell(*member)}};
  if (auto *record = value.as<Record>(); record && isBuiltIn(record->type))
    if (std::optional<Value> source = callSpecial(value, "_as_source"))
      return {Constant::Expression{toString(*source)}};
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

/// The offset of the first `wanted` outside brackets and quotes, or the size of the text.
static size_t findOutsideBrackets(StringRef text, char wanted) {
  int depth = 0;
  char quote = 0;
  for (auto [offset, c] : llvm::enumerate(text)) {
    if (quote)
      quote = c == quote && text[offset - 1] != '\\' ? 0 : quote;
    else if (c == '\'' || c == '"')
      quote = c;
    else if (text.substr(offset).starts_with("tensordesc<") ||
             text.substr(offset).starts_with("tensordesc_im2col<"))
      quote = '>';
    else if (c == wanted && depth <= 0)
      return offset;
    else
      depth += StringRef("([{").contains(c) - StringRef(")]}").contains(c);
  }
  return text.size();
}

static SourceRange trim(SourceRange range) {
  StringRef text = range.getText();
  range.begin += text.size() - text.ltrim().size();
  range.end = range.begin + text.trim().size();
  return range;
}

static std::vector<SourceRange> splitEntries(SourceRange text) {
  std::vector<SourceRange> entries;
  while (!text.getText().trim().empty()) {
    uint32_t end = text.begin + findOutsideBrackets(text.getText(), ',');
    entries.push_back(trim({text.file, text.begin, end}));
    text.begin = std::min(end + 1, text.end);
  }
  return entries;
}

/// Removes `NAME=` from the start of a tuple's item, and gives the name.
static StringRef consumeField(SourceRange &item) {
  auto [name, rest] = item.getText().split('=');
  name = name.trim();
  if (name.empty() || rest.empty() || rest.starts_with("=") ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return {};
  item = trim({item.file, item.end - static_cast<uint32_t>(rest.size()), item.end});
  return name;
}

static std::optional<Binding> readBinding(SourceRange entry, DiagnosticEngine &diagnostics,
                                          unsigned depth);

/// Reads what is between the brackets of a tuple.
static std::optional<Binding> readTuple(SourceRange text, DiagnosticEngine &diagnostics,
                                        unsigned depth) {
  if (depth >= maxNesting)
    fail("tuples nest deeper than the limit of 200 levels");
  ArgumentType tuple{DType::Void};
  for (SourceRange item : splitEntries(text)) {
    if (StringRef field = consumeField(item); !field.empty())
      tuple.fields.push_back(field.str());
    std::optional<Binding> binding = readBinding(item, diagnostics, depth + 1);
    if (!binding)
      return std::nullopt;
    tuple.items.push_back(std::move(*binding));
  }
  if (!tuple.fields.empty() && tuple.fields.size() != tuple.items.size())
    fail("either all items of a tuple have a name, or none");
  auto isConstant = [](const Binding &item) { return std::holds_alternative<Constant>(item); };
  if (!tuple.fields.empty() || !llvm::all_of(tuple.items, isConstant))
    return tuple;
  Constant::Tuple constants;
  for (Binding &item : tuple.items)
    constants.push_back(std::move(std::get<Constant>(item)));
  // As in Python, `(1)` is no tuple.
  bool isBracketed = constants.size() == 1 && !text.getText().rtrim().ends_with(",");
  return isBracketed ? constants[0] : Constant{std::move(constants)};
}

static std::optional<Binding> readBinding(SourceRange entry, DiagnosticEngine &diagnostics,
                                          unsigned depth) {
  StringRef text = entry.getText();
  if (text.starts_with("(") && findOutsideBrackets(text.drop_front(), ')') + 2 == text.size())
    return readTuple({entry.file, entry.begin + 1, entry.end - 1}, diagnostics, depth);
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
  entry = trim(entry);
  std::optional<Binding> binding;
  runOnLargeStack([&] {
    try {
      binding = readBinding(entry, diagnostics, 0);
    } catch (const Error &error) {
      diagnostics.error(entry, error.diagnostic.message);
    }
  });
  return binding;
}

std::optional<std::vector<Binding>> parseSignature(SourceRange text,
                                                   DiagnosticEngine &diagnostics) {
  std::vector<Binding> bindings;
  bool isValid = true;
  for (SourceRange entry : splitEntries(text)) {
    std::optional<Binding> binding = parseBinding(entry, diagnostics);
    if (binding)
      bindings.push_back(std::move(*binding));
    isValid &= binding.has_value();
  }
  return isValid ? std::optional(std::move(bindings)) : std::nullopt;
}

} // namespace tritonc
