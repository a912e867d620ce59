// Hints, printing, assertions, and questions about the target.

#include "Builtin.h"

#include "Tile/IR/Labels.h"

namespace tritonc::frontend {

template <tile::HintKind Kind>
static Value hint(Call &call) {
  Shape values = call.integers("values");
  if (llvm::any_of(values, [](int64_t value) { return value < 0; }))
    call.reject("values", "free of negative numbers");
  if (isNumber(call["input"]))
    return call["input"];
  Tensor input = call.tensor("input");
  if (values.size() != std::max<size_t>(input.getRank(), 1))
    call.reject("values", "one integer for each axis of " + input.getTypeName());
  if (input.dtype.isFloat() || llvm::is_contained(values, 0))
    return call["input"];
  // Only powers of two are of use, and a run is no longer than its axis.
  for (auto [axis, value] : llvm::enumerate(values)) {
    value &= -value;
    if (Kind != tile::HintKind::Divisibility)
      value = std::min(value, input.isScalar() ? 1 : input.getShape()[axis]);
  }
  return makeTensor(
      {call.builder().create<tile::HintOp>(input.handle.getType(), input.handle, Kind, values),
       input.dtype});
}

static Value staticPrint(Call &call) {
  auto texts = llvm::map_to_vector(call.items("values"), toString);
  call.evaluator.note(llvm::join(texts, call.string("sep")));
  return {};
}

static Value staticAssert(Call &call) {
  if (call.flag("cond"))
    return {};
  std::string message = toString(call["msg"]);
  throwError(Error::Kind::Fatal,
             "static assertion failed" + (message.empty() ? "" : ": " + message));
}

static Value devicePrint(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<mlir::Value> values;
  SmallVector<bool> isSigned;
  for (const Value &argument : call.items("args")) {
    Tensor tensor = builder.toTensor(argument);
    values.push_back(tensor.handle);
    isSigned.push_back(tensor.dtype.isSigned());
  }
  std::string prefix = call.string("prefix").str();
  if (!values.empty())
    prefix = StringRef(prefix).rtrim(' ').rtrim(':').str() + ": ";
  builder.create<tile::PrintOp>(values, prefix, isSigned, call.flag("hex"));
  return {};
}

static Value deviceAssert(Call &call) {
  if (!call.evaluator.getOptions().debug)
    return {};
  TileBuilder &builder = call.builder();
  Tensor condition = builder.cast(call.tensor("cond"), DType::Int1);
  if (call.has("mask"))
    condition = builder.binary(ast::Operator::BitOr, makeTensor(condition),
                               makeTensor(builder.unary(ast::Operator::Not, call.tensor("mask"))));
  builder.create<tile::AssertOp>(condition.handle, toString(call["msg"]));
  return {};
}

template <tile::Label::Kind Kind>
static Value label(Call &call) {
  bool isEvent = Kind >= tile::Label::Kind::StartsEvent;
  TileBuilder &builder = call.builder();
  tile::createMarker(builder.ops, builder.getLocation(), Kind,
                     call.string(isEvent ? "event" : "name"));
  return {};
}

/// The back end, the architecture and the size of a warp.
static Value describeTarget(Call &call) {
  Evaluator &evaluator = call.evaluator;
  std::optional<InstanceOptions> target =
      evaluator.isInKernel() ? evaluator.getOptions() : evaluator.getTarget();
  if (!target) {
    Value questions = *evaluator.getLibraryModule("_host").find("_questions");
    (*questions.as<Namespace *>())->define("target", {});
    throwError(Error::Kind::NeedsHost, "this depends on the target");
  }
  int64_t capability = 0;
  bool isNumeric = !StringRef(target->arch).getAsInteger(10, capability);
  return makeTuple({makeString(target->backend),
                    isNumeric ? makeInteger(capability) : makeString(target->arch),
                    makeInteger(target->warpSize)});
}

ArrayRef<Builtin> getDebugBuiltins() {
  static constexpr Builtin table[] = {
      {"multiple_of", "input, values", hint<tile::HintKind::Divisibility>},
      {"max_contiguous", "input, values", hint<tile::HintKind::Contiguity>},
      {"max_constancy", "input, values", hint<tile::HintKind::Constancy>},
      {"assume", "cond", [](Call &call) { return call.tensor("cond"), Value(); }},
      {"static_print", "*values, sep=' ', end='', file=None, flush=False", staticPrint},
      {"static_assert", "cond, msg=''", staticAssert},
      {"device_print", "prefix, *args, hex=False", devicePrint},
      {"device_assert", "cond, msg='', mask=None", deviceAssert},
      {"_enter_scope", "name", label<tile::Label::Kind::EntersScope>},
      {"_exit_scope", "name", label<tile::Label::Kind::ExitsScope>},
      {"_start_event", "event", label<tile::Label::Kind::StartsEvent>},
      {"_end_event", "event", label<tile::Label::Kind::EndsEvent>},
      {"_target", "", describeTarget},
      {"_sanitizer", "",
       [](Call &call) { return call.evaluator.findDefine("__sanitize__").value_or(Value()); }},
      {"_num_warps", "",
       [](Call &call) { return makeInteger(call.evaluator.getOptions().numWarps); }},
  };
  return table;
}

} // namespace tritonc::frontend
