// A host function's problem names only sizes: the signature turns them into tensors.

#include "HostProblem.h"

#include "Runtime/Arguments.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

using SlotKind = HostSlot::Kind;

constexpr size_t maxProblems = 1000;

class HostProblemReader {
public:
  HostProblemReader(const HostSignature &signature, const Json &json, DiagnosticEngine &diagnostics)
      : signature(signature), json(json), diagnostics(diagnostics) {}

  bool append(std::vector<Problem> &problems) {
    std::vector<llvm::StringRef> keys = {"flops", "bytes"};
    for (const HostParameter &parameter : signature.parameters)
      keys.emplace_back(parameter.name);
    for (const HostSlot &slot : llvm::drop_begin(signature.slots))
      if (isNamed(slot))
        keys.emplace_back(slot.name);
    for (const Json &member : json.children)
      if (json.is(Json::Kind::Object) && isResult(member.getKey()))
        keys.emplace_back(member.getKey());
    if (!json.expect(Json::Kind::Object, "a problem", diagnostics) ||
        !json.expectKeys(keys, diagnostics))
      return false;
    std::vector<Problem> partial(1);
    for (auto [number, slot] : llvm::enumerate(signature.slots)) {
      std::vector<Problem> extended;
      for (const auto &[value, text] : listValues(number))
        for (Problem problem : partial) {
          problem.values.arguments.push_back(value);
          problem.label += text.empty() ? "" : (problem.label.empty() ? "" : " ") + text;
          extended.push_back(std::move(problem));
        }
      partial = std::move(extended);
      if (problems.size() + partial.size() > maxProblems)
        diagnostics.error(json.range,
                          "the lists multiply out to more than the limit of 1,000 problems");
      if (diagnostics.getErrorCount() != errorsBefore)
        return false;
    }
    for (Problem &problem : partial) {
      complete(problem);
      problems.push_back(std::move(problem));
    }
    return diagnostics.getErrorCount() == errorsBefore;
  }

private:
  bool isResult(llvm::StringRef key) const {
    return !llvm::is_contained(signature.getSlotNames(), key) && key.consume_front("result") &&
           !key.empty() && llvm::all_of(key, llvm::isDigit);
  }

  static bool isNamed(const HostSlot &slot) {
    return slot.kind >= SlotKind::Size && slot.kind <= SlotKind::Choice;
  }

  /// The slot as a parameter, whose values `encodeArgument` then knows.
  StubParameter describe(unsigned slot) const {
    for (const HostParameter &parameter : signature.parameters) {
      if (parameter.slot == slot)
        return asStubParameter(parameter);
      if (parameter.typeSlot != slot)
        continue;
      StubParameter variable{.name = signature.slots[slot].name, .type = {}};
      for (DType type : parameter.types)
        variable.listed.push_back({type});
      return variable;
    }
    return {.name = signature.slots[slot].name, .type = {DType::Int64}};
  }

  /// Each value that the problem gives a slot, with its part of the label.
  std::vector<std::pair<int64_t, std::string>> listValues(unsigned number) {
    const HostSlot &slot = signature.slots[number];
    for (const HostParameter &tensor : signature.parameters)
      if (const Json *given = json.find(tensor.name); tensor.givenSlot == number)
        return {given && given->is(Json::Kind::Null) ? std::pair(0, tensor.name + "=None")
                                                     : std::pair(1, std::string())};
    const Json *given = isNamed(slot) ? json.find(slot.name) : nullptr;
    if (!given && slot.kind == SlotKind::Real)
      return {{llvm::cantFail(encodeArgument(describe(number), {1.0})), ""}};
    if (!given && isNamed(slot) && slot.values.empty() && slot.high > slot.low + 1)
      diagnostics.error(json.range, "this problem gives no value for `" + slot.name + "`");
    if (!given)
      return {{isNamed(slot) ? slot.getLeast() : 0, ""}};
    std::vector<std::pair<int64_t, std::string>> values;
    for (const Json &item : given->asList()) {
      std::optional<Constant> constant = parseConstant(item, diagnostics);
      llvm::Expected<int64_t> value = constant ? encodeArgument(describe(number), *constant) : 0;
      if (!value)
        diagnostics.error(item.range, llvm::toString(value.takeError()));
      else if (constant && !slot.allows(*value))
        diagnostics.error(item.range, "`" + slot.name + "` must be " + slot.describeLimits());
      else if (constant)
        values.emplace_back(*value, slot.name + "=" + constant->str());
    }
    return values;
  }

  /// A number, or the name of a size.
  double readNumber(const Json &number, const Problem &problem) {
    for (auto [slot, value] : llvm::zip(signature.slots, problem.values.arguments))
      if (number.is(Json::Kind::String) && slot.name == number.getString())
        return static_cast<double>(value);
    if (number.is(Json::Kind::Float))
      return number.real;
    number.expect(Json::Kind::Integer, "what is no size's name", diagnostics);
    return static_cast<double>(number.integer);
  }

  void readFill(const Json &fill, const Problem &problem, Buffer &buffer) {
    if (!fill.expect(Json::Kind::Object, "what a problem says of a tensor", diagnostics))
      return;
    fill.expectKeys({"fill", "range", "file", "tolerance", "compare"}, diagnostics);
    if (const Json *value = fill.find("fill")) {
      buffer.fill = Buffer::Fill::Constant;
      buffer.constant = readNumber(*value, problem);
    }
    if (const Json *range = fill.find("range")) {
      buffer.fill = Buffer::Fill::Range;
      if (range->children.size() == 2) {
        buffer.low = static_cast<int64_t>(readNumber(range->children[0], problem));
        buffer.high = static_cast<int64_t>(readNumber(range->children[1], problem));
      }
      if (buffer.low >= buffer.high)
        diagnostics.error(range->range, "a range is two integers, of which the second is larger");
    }
    if (const Json *file = fill.find("file");
        file && file->expect(Json::Kind::String, "`file`", diagnostics)) {
      buffer.fill = Buffer::Fill::File;
      buffer.file = file->text;
    }
    if (const Json *tolerance = fill.find("tolerance"))
      buffer.tolerance = readNumber(*tolerance, problem);
    if (const Json *compare = fill.find("compare");
        compare && compare->expect(Json::Kind::Bool, "`compare`", diagnostics))
      buffer.isCompared = compare->integer != 0;
  }

  void complete(Problem &problem) {
    std::vector<int64_t> &slots = problem.values.arguments;
    for (const HostParameter &tensor : signature.parameters) {
      if (tensor.kind != HostParameter::Kind::Tensor ||
          (tensor.givenSlot && !slots[*tensor.givenSlot]))
        continue;
      Buffer buffer{tensor.name, tensor.slot,
                    tensor.types[tensor.typeSlot ? slots[*tensor.typeSlot] : 0]};
      HostExpr count = 1;
      for (size_t axis = tensor.shape.size(); axis-- > 0; count = count * tensor.shape[axis])
        if (tensor.strideSlot)
          slots[*tensor.strideSlot + axis] = count.evaluate(problem.values);
      buffer.size = std::clamp<int64_t>(count.evaluate(problem.values), 0, INT64_MAX / 8);
      if (const Json *fill = json.find(tensor.name))
        readFill(*fill, problem, buffer);
      problem.buffers.push_back(std::move(buffer));
    }
    for (const Json &member : json.children)
      if (isResult(member.getKey())) {
        problem.results.emplace_back().name = member.getKey();
        readFill(member, problem, problem.results.back());
      }
    if (const Json *flops = json.find("flops"))
      problem.flops = readNumber(*flops, problem);
    if (const Json *bytes = json.find("bytes"))
      problem.bytes = readNumber(*bytes, problem);
    problem.label = problem.label.empty() ? "-" : problem.label;
    problem.hash = ContentHash().add(problem.label).str().substr(0, 16);
  }

  const HostSignature &signature;
  const Json &json;
  DiagnosticEngine &diagnostics;
  unsigned errorsBefore = diagnostics.getErrorCount();
};

} // namespace

std::optional<std::vector<Problem>> readProblems(const HostEntry &entry,
                                                 const HostSignature &signature,
                                                 DiagnosticEngine &diagnostics) {
  std::vector<Problem> problems;
  const Json *listed = entry.json.find("problems");
  if (listed && !listed->expect(Json::Kind::Array, "`problems`", diagnostics))
    return std::nullopt;
  for (const Json &json : listed ? listed->asList() : llvm::ArrayRef<Json>())
    if (!HostProblemReader(signature, json, diagnostics).append(problems))
      return std::nullopt;
  return problems;
}

} // namespace tritonc::autotune
