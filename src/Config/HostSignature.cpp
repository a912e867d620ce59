// Reading a host function's signature into parameters and slots:
//
//   "x": "tensor<T[tokens, 2 * half], strided>?"
//
// has a slot for its address, one for each stride and one for whether it is given. It shares those
// of `T`, `tokens` and `half` with the other parameters.

#include "Config/HostEntry.h"
#include "Frontend/Frontend.h"
#include "Plan/HostPlan.h"
#include "Syntax/Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"

#include <fmt/format.h>

#include <set>

namespace tritonc {
namespace {

using llvm::StringRef;
using SlotKind = HostSlot::Kind;

constexpr size_t maxRank = 16;

/// The range of a part of a range's text.
SourceRange locate(SourceRange whole, StringRef part) {
  auto begin = static_cast<uint32_t>(whole.begin + (part.data() - whole.getText().data()));
  return {whole.file, begin, static_cast<uint32_t>(begin + part.size())};
}

/// `ctx` for `ctx.saved_tensors[0]`.
StringRef getRoot(StringRef name) { return name.take_front(name.find_first_of(".[")); }

std::optional<DType> asElementType(const Constant &constant) {
  std::optional<DType> type;
  if (const auto *text = constant.getIf<std::string>())
    type = DType::parse(StringRef(*text).rsplit("torch.").second.empty() ? *text : text->substr(6));
  else if (constant.getIf<DType>())
    type = *constant.getIf<DType>();
  return type && !type->isPointer() && *type != DType::Void ? type : std::nullopt;
}

class SignatureReader {
public:
  SignatureReader(const HostEntry &entry, DiagnosticEngine &diagnostics)
      : entry(entry), function(entry.function), diagnostics(diagnostics) {}

  std::optional<HostSignature> read(const FallbackTypes &fallbacks) {
    unsigned errorsBefore = diagnostics.getErrorCount();
    collect(fallbacks);
    // A scalar may be a tensor's size or type too, so scalars get their slots first.
    for (bool ofTensors : {false, true})
      for (Given &each : given)
        if (each.isTensor() == ofTensors)
          each.parameter = ofTensors ? readTensor(each) : readOther(each);
    if (diagnostics.getErrorCount() != errorsBefore)
      return std::nullopt;
    for (const HostFunction::Parameter &declared : function.parameters)
      for (const Given &each : given)
        if (each.parameter && getRoot(each.name) == declared.name)
          signature.parameters.push_back(*each.parameter);
    readSizes();
    checkComplete();
    if (const Json *saves = findMember("save_for_backward", Json::Kind::Bool))
      signature.savesForBackward = saves->integer != 0;
    return diagnostics.getErrorCount() == errorsBefore ? std::optional(std::move(signature))
                                                       : std::nullopt;
  }

private:
  /// What is said of one parameter: a signature entry, or else values.
  struct Given {
    std::string name;
    SourceRange type = {};
    std::vector<Constant> values = {};
    bool isList = false;
    std::optional<HostParameter> parameter = {};

    bool isTensor() const { return type.getText().ltrim().starts_with("tensor<"); }
  };

  const Json *findMember(StringRef name, Json::Kind kind) const {
    const Json *member = entry.json.find(name);
    return member && member->expect(kind, "`" + name + "`", diagnostics) ? member : nullptr;
  }

  const HostFunction::Parameter *findParameter(StringRef name) const {
    auto found =
        llvm::find_if(function.parameters, [&](auto &p) { return p.name == getRoot(name); });
    return found == function.parameters.end() ? nullptr : &*found;
  }

  Given *findGiven(StringRef name) {
    auto found = llvm::find_if(given, [&](const Given &each) { return each.name == name; });
    return found == given.end() ? nullptr : &*found;
  }

  bool isGiven(StringRef root) const {
    return llvm::any_of(given, [&](const Given &each) { return getRoot(each.name) == root; });
  }

  /// What comes later wins.
  void give(Given said) {
    Given *earlier = findGiven(said.name);
    (earlier ? *earlier : given.emplace_back()) = std::move(said);
  }

  void rejectName(SourceRange name) {
    std::vector<StringRef> names;
    for (const HostFunction::Parameter &parameter : function.parameters)
      names.emplace_back(parameter.name);
    diagnostics.error(name, "`" + function.name + "` has no parameter `" + name.getText() + "`" +
                                didYouMean(name.getText(), names));
  }

  /// A list stands for a tuple's items, and an object for attributes.
  void giveJson(const std::string &name, const Json &type) {
    if (type.is(Json::Kind::String))
      return give({name, type.text});
    bool hasParts = !type.children.empty() && !type.find("python");
    for (auto [index, part] : llvm::enumerate(hasParts ? type.children : std::vector<Json>()))
      giveJson(type.is(Json::Kind::Array) ? fmt::format("{}[{}]", name, index)
                                          : name + "." + part.getKey().str(),
               part);
    if (std::optional<Constant> value = hasParts ? std::nullopt : parseConstant(type, diagnostics))
      give({.name = name, .values = {*value}});
  }

  void givePositional(SourceRange text) {
    auto parameter = function.parameters.begin();
    parameter += function.takesReceiver();
    for (StringRef rest = text.getText(); !rest.trim().empty(); ++parameter) {
      if (parameter == function.parameters.end())
        return diagnostics.error(locate(text, rest.trim()),
                                 "`" + function.name + "` has no more parameters");
      int depth = 0;
      StringRef type = rest.take_until([&](char c) {
        depth += StringRef("<[(").contains(c) - StringRef(">])").contains(c);
        return c == ',' && depth == 0;
      });
      give({parameter->name, locate(text, type.trim())});
      rest = rest.substr(type.size() + 1);
    }
  }

  void giveSignature(const Json &types) {
    for (bool ofPatterns : {true, false}) {
      for (const Json &member : types.children) {
        if (member.getKey().contains('*') != ofPatterns)
          continue;
        auto pattern = llvm::expectedToOptional(llvm::GlobPattern::create(member.getKey()));
        bool isUsed = !ofPatterns && findParameter(member.getKey());
        if (isUsed)
          giveJson(member.getKey().str(), member);
        for (const HostFunction::Parameter &parameter : function.parameters)
          if (ofPatterns && pattern && pattern->match(parameter.name)) {
            giveJson(parameter.name, member);
            isUsed = true;
          }
        if (!isUsed)
          rejectName(member.key);
      }
    }
  }

  void giveConstant(const Json &member) {
    Given said{.name = member.getKey().str(), .isList = member.is(Json::Kind::Array)};
    if (member.asList().empty())
      diagnostics.error(member.range, "a list of values cannot be empty");
    for (const Json &value : member.asList())
      if (auto constant = parseConstant(value, diagnostics))
        if (!llvm::is_contained(said.values, *constant))
          said.values.push_back(*constant);
    constants[said.name] = said.values;
    if (findParameter(said.name))
      give(std::move(said));
    else
      unusedConstants[said.name] = member.key;
  }

  void collect(const FallbackTypes &fallbacks) {
    for (const HostFunction::Parameter &parameter : function.parameters)
      if (parameter.type)
        give({parameter.name, *parameter.type});
    if (const Json *types = entry.json.find("signature"); types && types->is(Json::Kind::String))
      givePositional(types->text);
    else if (findMember("signature", Json::Kind::Object))
      giveSignature(*types);
    if (const Json *values = findMember("constants", Json::Kind::Object))
      for (const Json &member : values->children)
        giveConstant(member);
    if (entry.positionalSignature)
      givePositional(*entry.positionalSignature);
    for (const auto &[name, fallback] : fallbacks) {
      if (findGiven(name) || !findParameter(name))
        continue;
      if (const auto *type = std::get_if<SourceRange>(&fallback))
        give({name, *type});
      else
        give({.name = name, .values = {std::get<Constant>(fallback)}});
    }
  }

  unsigned addSlot(HostSlot slot) {
    signature.slots.push_back(std::move(slot));
    return signature.slots.size() - 1;
  }

  unsigned addChoice(std::string name, size_t count) {
    auto indices = llvm::seq<int64_t>(static_cast<int64_t>(count));
    return addSlot({.kind = SlotKind::Choice,
                    .name = std::move(name),
                    .high = static_cast<int64_t>(count) - 1,
                    .values = {indices.begin(), indices.end()},
                    .isBounded = true});
  }

  std::optional<HostParameter> readOther(Given &said) {
    HostParameter parameter{HostParameter::Kind::Scalar, said.name, said.type.getText().str()};
    if (said.isList) {
      parameter.kind = HostParameter::Kind::Listed;
      parameter.listed = said.values;
      parameter.slot = typeSlots[said.name] = addChoice(said.name, said.values.size());
      return parameter;
    }
    std::optional<Binding> binding;
    if (said.type.file)
      binding = parseBinding(said.type, diagnostics);
    else if (!said.values.empty())
      binding = said.values.front();
    if (const auto *constant = binding ? std::get_if<Constant>(&*binding) : nullptr) {
      signature.constants[said.name] = *constant;
      constants[said.name] = {*constant};
    }
    const auto *type = binding ? std::get_if<ArgumentType>(&*binding) : nullptr;
    if (!type)
      return std::nullopt;
    DType scalar = type->type;
    if (!type->isScalar() ||
        !(scalar.isInteger() || scalar == DType::Fp32 || scalar == DType::Fp64))
      diagnostics.error(said.type, "a host function takes tensors, as in `tensor<fp32[m, n]>`, "
                                   "integers, `fp32` and `fp64`");
    HostSlot slot{scalar.isFloat() ? SlotKind::Real : SlotKind::Integer, said.name, INT64_MIN};
    if (unsigned bits = scalar.getBitWidth(); scalar.isInteger()) {
      slot.low = type->equalsOne ? 1 : scalar.isSigned() ? llvm::minIntN(bits) : 0;
      slot.high = type->equalsOne ? 1 : llvm::maxIntN(std::min(bits + scalar.isUnsigned(), 64U));
      slot.multipleOf = type->divisibility;
    }
    parameter.types = {scalar};
    parameter.slot = addSlot(std::move(slot));
    if (scalar.isInteger())
      sizes[said.name] = parameter.slot;
    return parameter;
  }

  HostExpr readSizeName(SourceRange range) {
    std::string name = range.getText().str();
    if (auto known = sizes.find(name); known != sizes.end())
      return HostExpr::argument(known->second);
    if (auto constant = constants.find(name); constant != constants.end()) {
      unusedConstants.erase(name);
      if (constant->second.size() == 1 && constant->second[0].getIf<int64_t>())
        return *constant->second[0].getIf<int64_t>();
      diagnostics.error(range, "`" + name + "` is a size, so its values belong in `sizes`");
    }
    firstUses.emplace_back(signature.slots.size(), range);
    return HostExpr::argument(sizes[name] = addSlot({SlotKind::Size, name}));
  }

  HostExpr readSize(const ast::Expr &expr) {
    using Kind = ast::Expr::Kind;
    static const std::map<ast::Operator, HostExpr::Kind> operators = {
        {ast::Operator::Add, HostExpr::Kind::Add},
        {ast::Operator::Sub, HostExpr::Kind::Sub},
        {ast::Operator::Mul, HostExpr::Kind::Mul},
        {ast::Operator::FloorDiv, HostExpr::Kind::FloorDiv}};
    if (int64_t number = 0; expr.kind == Kind::Int && !expr.text.getAsInteger(0, number))
      return number;
    if (expr.kind == Kind::Name)
      return readSizeName(expr.range);
    if (expr.kind == Kind::Binary && operators.contains(expr.op))
      return HostExpr::make(operators.at(expr.op), {readSize(expr[0]), readSize(expr[1])});
    if (expr.kind == Kind::Call && expr[0].text == "cdiv" && expr.operands.size() == 3)
      return HostExpr::make(HostExpr::Kind::CeilDiv, {readSize(expr[1]), readSize(expr[2])});
    diagnostics.error(expr.range,
                      "a size is a number, a name, or made of those with `+`, `-`, `*`, "
                      "`//` and `cdiv`");
    return 0;
  }

  void readElementType(SourceRange range, HostParameter &tensor) {
    std::string name = range.getText().str();
    auto variable = constants.find(name);
    unusedConstants.erase(name);
    for (const Constant &value :
         variable == constants.end() ? std::vector{Constant{name}} : variable->second) {
      if (std::optional<DType> type = asElementType(value)) {
        tensor.types.push_back(*type);
        continue;
      }
      return diagnostics.error(
          range,
          fmt::format(
              R"(`{0}` is no type of elements; use one such as fp16, or list some in `constants`, as "{0}": ["tl.float16"])",
              name));
    }
    if (tensor.types.size() > 1 && !typeSlots.contains(name))
      typeSlots[name] = addChoice(name, tensor.types.size());
    if (typeSlots.contains(name))
      tensor.typeSlot = typeSlots[name];
  }

  std::optional<HostParameter> readTensor(const Given &said) {
    StringRef text = said.type.getText().trim();
    HostParameter tensor{HostParameter::Kind::Tensor, said.name, text.str()};
    bool isOptional = text.consume_back("?");
    auto [element, rest] = text.drop_front(strlen("tensor<")).split('[');
    auto [shape, options] = rest.split(']');
    options = options.ltrim();
    bool isStrided = options.consume_front(",") && options.ltrim().starts_with("strided");
    if ((isStrided ? options.ltrim().drop_front(strlen("strided")) : options).trim() != ">" ||
        (!isStrided && rest.contains("],"))) {
      diagnostics.error(said.type, "expected a type such as `tensor<fp16[m, n]>`, "
                                   "`tensor<fp16[m, n], strided>` or `tensor<fp16[n]>?`");
      return std::nullopt;
    }
    readElementType(locate(said.type, element.trim()), tensor);
    ast::Arena arena;
    const ast::Expr *sides =
        shape.trim().empty() ? nullptr
                             : parseExpression(locate(said.type, shape.trim()), arena, diagnostics);
    if (sides)
      for (const ast::Expr *side :
           sides->kind == ast::Expr::Kind::Tuple ? sides->operands : ast::Exprs(sides))
        tensor.shape.push_back(readSize(*side));
    if (tensor.shape.size() > maxRank)
      diagnostics.error(said.type, "this tensor has more than the limit of 16 dimensions");
    tensor.slot = addSlot({SlotKind::Address, said.name + ".data"});
    if (isOptional)
      tensor.givenSlot = addChoice(said.name + ".is_given", 2);
    for (size_t axis = 0; isStrided && axis < tensor.shape.size(); ++axis) {
      unsigned slot = addSlot({SlotKind::Stride, fmt::format("{}.stride({})", said.name, axis)});
      tensor.strideSlot = tensor.strideSlot.value_or(slot);
    }
    return tensor;
  }

  void readLimits(const Json &limits, HostSlot &slot) {
    auto readNumber = [&](const Json &number) {
      number.expect(Json::Kind::Integer, "a size", diagnostics);
      return number.integer;
    };
    if (limits.is(Json::Kind::Object)) {
      limits.expectKeys({"min", "max", "multiple_of"}, diagnostics);
      if (const Json *least = limits.find("min"))
        slot.low = std::max(slot.low, readNumber(*least));
      if (const Json *most = limits.find("max")) {
        // An integer parameter with a `max` is a size like any other.
        slot.low = limits.find("min") ? slot.low : std::max<int64_t>(slot.low, 0);
        slot.high = std::min(slot.high, readNumber(*most));
        slot.isBounded = true;
      }
      if (const Json *divisor = limits.find("multiple_of"))
        slot.multipleOf = readNumber(*divisor);
    } else {
      std::set<int64_t> values;
      for (const Json &value : limits.asList())
        values.insert(readNumber(value));
      bool areAllowed =
          !values.empty() && slot.allows(*values.begin()) && slot.allows(*values.rbegin());
      slot.values = {values.begin(), values.end()};
      slot.low = areAllowed ? slot.values.front() : 1;
      slot.high = areAllowed ? slot.values.back() : 0;
      slot.isBounded = true;
    }
    if (slot.low > slot.high || slot.multipleOf < 1)
      diagnostics.error(limits.range, "`" + slot.name + "` cannot have these values");
  }

  void readSizes() {
    const Json *listed = findMember("sizes", Json::Kind::Object);
    for (const Json &member : listed ? listed->children : std::vector<Json>()) {
      if (auto size = sizes.find(member.getKey().str()); size != sizes.end()) {
        readLimits(member, signature.slots[size->second]);
        continue;
      }
      auto names = llvm::to_vector_of<StringRef>(llvm::make_first_range(sizes));
      diagnostics.error(member.key, "the signature has no size or integer named `" +
                                        member.getKey() + "`" + didYouMean(member.getKey(), names));
    }
  }

  void checkComplete() {
    for (SourceRange name : llvm::make_second_range(unusedConstants))
      rejectName(name);
    for (const auto &[slot, range] : firstUses)
      if (llvm::none_of(signature.parameters,
                        [&](const HostParameter &parameter) {
                          return llvm::is_contained(parameter.shape, HostExpr::argument(slot));
                        }) &&
          signature.slots[slot].values.size() != 1)
        diagnostics.error(range, "no dimension is `" + range.getText() +
                                     "` alone, so a call would not give its value");
    std::vector<std::string> names, types;
    for (const HostFunction::Parameter &parameter : function.parameters) {
      if (parameter.isOptional || isGiven(parameter.name))
        continue;
      names.push_back("`" + parameter.name + "`");
      types.push_back(fmt::format(R"("{}": "tensor<fp32[m, n]>")", parameter.name));
    }
    if (names.empty())
      return;
    Diagnostic error{
        Severity::Error, function.range,
        fmt::format("`{}` has no type or value for {}", function.name, llvm::join(names, ", "))};
    error.addNote({}, fmt::format("annotate them, or paste this into the config file and correct "
                                  "it:\n{{\n  \"{}\": {{\n    \"function\": \"{}\",\n    "
                                  "\"signature\": {{{}}}\n  }}\n}}",
                                  entry.name, function.name, llvm::join(types, ", ")));
    diagnostics.report(std::move(error));
  }

  const HostEntry &entry;
  const HostFunction &function;
  DiagnosticEngine &diagnostics;
  HostSignature signature;
  std::vector<Given> given;
  std::map<std::string, std::vector<Constant>> constants;
  /// Those that name no parameter, until a tensor's type mentions them.
  std::map<std::string, SourceRange> unusedConstants;
  /// Slots by name.
  std::map<std::string, unsigned> sizes = {
      {signature.slots[multiprocessorsSlot].name, multiprocessorsSlot}};
  std::map<std::string, unsigned> typeSlots;
  std::vector<std::pair<unsigned, SourceRange>> firstUses;
};

} // namespace

std::optional<HostSignature> readSignature(const HostEntry &entry, DiagnosticEngine &diagnostics,
                                           const FallbackTypes &fallbacks) {
  return SignatureReader(entry, diagnostics).read(fallbacks);
}

} // namespace tritonc
