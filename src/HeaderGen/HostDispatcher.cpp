// The functions behind a host function's stubs. In outline:
//
//   PREFIX_bind     checks the arguments against the signature, and fills the slots
//   PREFIX_TARGET   if (a case's conditions) { results; regions; if (is a plan) return; launches }
//   PREFIX_plan     binds, and tries every target
//   PREFIX_call     binds, and runs the target of the stream's device

#include "HostStub.h"

#include "llvm/ADT/StringExtras.h"

namespace tritonc::headergen {
namespace {

using ParameterKind = HostParameter::Kind;

class HostDispatcherWriter {
public:
  HostDispatcherWriter(CodeWriter &out, const HostStub &stub, const std::deque<Stub> &kernels)
      : out(out), stub(stub), signature(stub.function.signature), kernels(kernels) {
    for (const HostProgram &program : stub.function.programs)
      while (slots.size() < program.slots.size())
        slots.push_back(fmt::format("slot[{}]", slots.size()));
  }

  void writeTables(llvm::StringRef id) {
    out.line("TRC_SHARED __thread char {}_message[TRC_MESSAGE_BYTES] = TRC_ZERO;", stub.prefix);
    out.line("TRC_SHARED trc_state {}_state = TRC_ZERO;", stub.prefix);
    out.comment("It has no entry points, and only finds a device's image.");
    out.line("static const trc_function {0}_picker = {{{1}, {2}, NULL, 0, 0, &{0}_state}};",
             stub.prefix, getImagesName(id), stub.plan.targets.size());
    std::vector<std::string> functions;
    for (size_t target = 0; target < stub.plan.targets.size(); ++target)
      for (unsigned kernel : stub.function.listKernels(target))
        functions.push_back("&" + kernels[kernel].prefix + "_function");
    functions.emplace_back("NULL");
    out.list("static const trc_function *const " + stub.prefix + "_kernels[] = {", functions, "};");
    out.blank();
  }

  void writeBind() {
    std::vector<std::string> parameters = {"trc_call *call", "int64_t *slot"};
    for (const HostStub::Variable &parameter : stub.parameters)
      parameters.push_back(parameter.declare());
    out.list("TRITONC_INLINE bool " + stub.prefix + "_bind(", parameters, ") {");
    for (auto [variable, parameter] : llvm::zip(stub.parameters, signature.parameters))
      if (parameter.kind == ParameterKind::Tensor)
        writeTensorType(parameter);
    out.line("(void)call;");
    out.comment("The slots: " + llvm::join(signature.getSlotNames(), ", "));
    for (auto [number, slot] : llvm::enumerate(signature.slots))
      out.line("{} = {};", slots[number], slot.kind == HostSlot::Kind::Choice ? -1 : 0);
    for (auto [variable, parameter] : llvm::zip(stub.parameters, signature.parameters))
      if (parameter.kind != ParameterKind::Tensor)
        writeScalar(variable, parameter);
    for (auto [variable, parameter] : llvm::zip(stub.parameters, signature.parameters))
      if (parameter.kind == ParameterKind::Tensor)
        writeTensor(variable.name, parameter);
    for (auto [number, slot] : llvm::enumerate(signature.slots))
      writeSlot(number, slot);
    for (auto [variable, parameter] : llvm::zip(stub.parameters, signature.parameters))
      for (auto [axis, size] : llvm::enumerate(parameter.shape))
        failUnless(fmt::format("trc_check_size(call, &trc_type{}, {}, {}, {})", parameter.slot,
                               variable.name, axis, print(size)),
                   parameter.givenSlot ? variable.name : "");
    for (auto [number, slot] : llvm::enumerate(signature.slots))
      writeLimits(number, slot);
    out.line("return true;");
    out.line("}}\n");
  }

  void writeTarget(size_t target) {
    const HostProgram &program = stub.function.programs[target];
    std::vector<std::string> parameters = {"trc_call *call", "int64_t *slot"};
    for (const auto &[number, result] : stub.results)
      parameters.push_back(result.declare());
    out.list("TRC_SHARED_FUNCTION bool " + getTargetFunction(target) + "(", parameters, ") {");
    out.line("(void)slot;");
    for (const auto &[number, result] : stub.results)
      out.line("(void){};", result.name);
    for (const LibraryCall &call : program.libraryCalls) {
      auto operands = llvm::map_range(
          call.operands, [&](const HostExpr &x) { return "trc_real(" + print(x) + ")"; });
      out.line("{} = trc_fp64(__builtin_{}({}));", slots[call.slot], call.function,
               llvm::join(operands, ", "));
    }
    writeCases(program.cases, 0);
    out.line("}}\n");
  }

  void writePlan() {
    writeStart("_plan", {"int backend"}, {"size_t *workspace_bytes"});
    out.list("if (!" + stub.prefix + "_bind(", listBindArguments(), "))");
    out.line("  return call.status;");
    for (auto [number, target] : llvm::enumerate(stub.plan.targets)) {
      bool triesAll = stub.function.programs[number].plansByMultiprocessors();
      out.line("for (slot[0] = {}; slot[0] <= {} && trc_includes(backend, {}); ++slot[0])",
               triesAll ? 1 : maxMultiprocessors, maxMultiprocessors,
               getLauncherKind(target.backend));
      out.list("  " + getTargetFunction(number) + "(", listTargetArguments(), ");");
    }
    out.line("if (!call.has_plan)");
    out.line("  trc_passes(&call, TRITONC_ERROR_UNSUPPORTED_DEVICE, \"no target\");");
    out.line("else if (workspace_bytes)");
    out.line("  *workspace_bytes = call.workspace_bytes;");
    out.line("return call.status;");
    out.line("}}\n");
  }

  void writeCall() {
    writeStart("_call", {"int backend", "tritonc_stream stream"},
               {"void *workspace", "size_t workspace_bytes"});
    out.line("trc_launch launch;");
    out.line("const int image = trc_begin(&launch, &{}_picker, backend, stream);", stub.prefix);
    out.line("call.launch = &launch;");
    out.line("call.workspace = workspace;");
    out.line("call.workspace_bytes = workspace_bytes;");
    out.list("if (" + stub.prefix + "_bind(", listBindArguments(),
             ") && trc_passes(&call, launch.status, \"the device\")) {");
    out.line("slot[0] = launch.multiprocessors;");
    for (size_t target = 0; target < stub.plan.targets.size(); ++target) {
      out.line("if (image == {})", target);
      out.list("  " + getTargetFunction(target) + "(", listTargetArguments(), ");");
    }
    out.line("}}");
    out.line("trc_end(&launch);");
    out.line("return call.status;");
    out.line("}}\n");
  }

private:
  std::string print(const HostExpr &expr) const { return printAsC(expr, slots); }

  std::string getTargetFunction(size_t target) const {
    return stub.prefix + "_on_" + stub.plan.targets[target].name;
  }

  std::vector<std::string> listBindArguments() const {
    std::vector<std::string> arguments = {"&call", "slot"};
    for (const HostStub::Variable &parameter : stub.parameters)
      arguments.push_back(parameter.name);
    return arguments;
  }

  std::vector<std::string> listTargetArguments() const {
    std::vector<std::string> arguments = {"&call", "slot"};
    for (const auto &[number, result] : stub.results)
      arguments.push_back(result.name);
    return arguments;
  }

  void writeStart(const char *suffix, std::vector<std::string> parameters,
                  llvm::ArrayRef<std::string> last) {
    llvm::append_range(parameters, stub.list(/*withTypes=*/true));
    llvm::append_range(parameters, last);
    out.list("TRC_SHARED_FUNCTION tritonc_status " + stub.prefix + suffix + "(", parameters, ") {");
    out.line("int64_t slot[{}];", slots.size());
    out.line("trc_call call;");
    out.line("trc_start(&call, {}, {}_message);", quote(stub.function.name), stub.prefix);
  }

  void failUnless(const std::string &check, const std::string &condition = "") {
    out.line("if ({}!{})", condition.empty() ? "" : condition + " && ", check);
    out.line("  return false;");
  }

  void writeTensorType(const HostParameter &tensor) {
    std::string text = tensor.text;
    if (tensor.typeSlot)
      text +=
          fmt::format(", where {} is one type among {}", signature.slots[*tensor.typeSlot].name,
                      llvm::join(llvm::map_range(tensor.types, std::mem_fn(&DType::str)), ", "));
    out.line("static const int trc_elements{}[] = {{{}}};", tensor.slot,
             llvm::join(llvm::map_range(tensor.types, encodeElement), ", "));
    out.line("static const trc_tensor_type trc_type{0} = {{{1}, {2}, {3}, {4}, trc_elements{0}}};",
             tensor.slot, quote(tensor.name), quote(text), tensor.shape.size(),
             tensor.types.size());
  }

  void writeScalar(const HostStub::Variable &variable, const HostParameter &parameter) {
    StubParameter source = asStubParameter(parameter);
    out.line("{} = {};", slots[parameter.slot], widen({&source, variable.name, variable.type}));
    if (parameter.kind != ParameterKind::Listed)
      return;
    out.line("if ({} < 0)", slots[parameter.slot]);
    out.line("  return trc_refuse(call, TRITONC_ERROR_CONSTANT_NOT_BUILT, \"%s\", {});",
             quote(fmt::format("`{}` must be one of {}", parameter.name,
                               Constant{parameter.listed}.str())));
  }

  void writeTensor(const std::string &name, const HostParameter &tensor) {
    auto address = [&](std::optional<unsigned> slot) { return slot ? "&" + slots[*slot] : "NULL"; };
    if (tensor.givenSlot)
      out.line("{} = {} != NULL;", slots[*tensor.givenSlot], name);
    failUnless(fmt::format("trc_take(call, &trc_type{}, {}, {}, {}, {})", tensor.slot, name,
                           address(tensor.typeSlot), address(tensor.slot),
                           address(tensor.strideSlot)),
               tensor.givenSlot ? name : "");
  }

  /// A size comes from the first tensor that has it. With none, a slot gets its least value.
  void writeSlot(unsigned number, const HostSlot &slot) {
    if (slot.kind == HostSlot::Kind::Choice)
      out.line("{0} = trc_max({0}, 0);", slots[number]);
    if (slot.kind != HostSlot::Kind::Size)
      return;
    std::string value;
    for (auto [variable, tensor] : llvm::zip(stub.parameters, signature.parameters)) {
      auto axis = llvm::find(tensor.shape, HostExpr::argument(number));
      if (axis == tensor.shape.end())
        continue;
      std::string size = fmt::format("{}->shape[{}]", variable.name, axis - tensor.shape.begin());
      if (!tensor.givenSlot)
        return out.line("{} = {}{};", slots[number], value, size);
      value += fmt::format("{} ? {} : ", variable.name, size);
    }
    out.line("{} = {}{};", slots[number], value, print(slot.getLeast()));
  }

  void writeLimits(unsigned number, const HostSlot &slot) {
    if ((slot.kind != HostSlot::Kind::Size && slot.kind != HostSlot::Kind::Integer) ||
        slot.test(HostExpr::argument(number)) == 1)
      return;
    out.line("if (!({}))", print(slot.test(HostExpr::argument(number))));
    out.line(
        "  return trc_refuse(call, TRITONC_ERROR_SIZE_NOT_BUILT, \"%s is %lld, but must be %s\",");
    out.line("      {}, (long long){}, {});", quote(signature.describeSlot(number)), slots[number],
             quote(slot.describeLimits()));
  }

  /// Cases that start with the same conditions share their tests. `depth` of those hold already.
  void writeCases(llvm::ArrayRef<HostCase> cases, size_t depth) {
    while (!cases.empty()) {
      if (cases.front().conditions.size() == depth)
        return writeCase(cases.front());
      const HostExpr &test = cases.front().conditions[depth];
      llvm::ArrayRef<HostCase> sharing = cases.take_while([&](const HostCase &each) {
        return each.conditions.size() > depth && each.conditions[depth] == test;
      });
      out.line("if ({}) {{", print(test));
      writeCases(sharing, depth + 1);
      out.line("}}");
      cases = cases.drop_front(sharing.size());
    }
  }

  void writeCase(const HostCase &taken) {
    if (taken.refusal) {
      static constexpr const char *statuses[] = {"RAISED", "SIZE_NOT_BUILT", "GRID"};
      return out.line("return trc_refuse(call, TRITONC_ERROR_{}, \"%s\", {});",
                      statuses[static_cast<unsigned>(taken.refusal->kind)],
                      quote(taken.refusal->describe()));
    }
    for (const auto &[number, variable] : stub.results)
      writeResult(variable.name, stub.function.results[number], taken.results[number]);
    for (const WorkspaceRegion &region : taken.regions)
      out.line("{} = trc_carve(call, {});", slots[region.slot], print(region.bytes));
    failUnless("trc_is_ready(call)");
    for (const HostStep &step : taken.steps)
      writeStep(step);
    out.line("return true;");
  }

  void writeResult(const std::string &name, HostResult::Kind kind, const HostResult &result) {
    if (kind != HostResult::Kind::Tensor) {
      out.line("if ({} && !call->has_plan)", name);
      return out.line("  *{} = {}({});", name,
                      kind == HostResult::Kind::Real      ? "trc_real"
                      : kind == HostResult::Kind::Boolean ? "!!"
                                                          : "",
                      print(result.value));
    }
    if (result.kind == HostResult::Kind::None)
      return out.line("trc_give_none(call, {});", name);
    std::vector<std::string> layout;
    for (const HostExpr &number : llvm::concat<const HostExpr>(result.shape, result.strides))
      layout.push_back(print(number));
    out.line("{{");
    out.list("const int64_t layout[] = {", layout, layout.empty() ? "0};" : "};");
    failUnless(fmt::format("trc_give(call, {}, {}, {}, {}, layout, {}, {}, &{})", quote(name), name,
                           encodeElement(result.type), result.shape.size(),
                           std::max(result.alignment, result.type.getByteWidth()), result.isCopy,
                           slots[result.slot]));
    out.line("}}");
  }

  void writeStep(const HostStep &step) {
    const Stub &kernel = kernels[step.kernel];
    std::vector<std::string> grid;
    for (const HostExpr &side : step.grid)
      grid.push_back("(uint32_t)(" + print(side) + ")");
    std::vector<std::string> arguments = {"call->launch->backend->kind", "call->launch->stream",
                                          "grid"};
    for (auto [parameter, value] : llvm::zip(kernel.slots, step.arguments)) {
      DType type = parameter.source->type.type;
      arguments.push_back(fmt::format("({}){}({})", parameter.type,
                                      type.isPointer() ? "(intptr_t)"
                                      : type.isFloat() ? "trc_real"
                                                       : "",
                                      print(value)));
    }
    out.line("{}{{", step.condition == 1 ? "" : "if (" + print(step.condition) + ") ");
    out.list("const uint32_t grid[3] = {", grid, "};");
    out.list("if (!trc_passes(call, " + kernel.prefix + "_launch(", arguments,
             "), " + quote("the kernel `" + kernel.function.kernel + "`") + "))");
    out.line("  return false;");
    out.line("}}");
  }

  CodeWriter &out;
  const HostStub &stub;
  const HostSignature &signature;
  const std::deque<Stub> &kernels;
  std::vector<std::string> slots;
};

} // namespace

void writeHostDispatcher(CodeWriter &out, const HostStub &stub, const std::deque<Stub> &kernels,
                         llvm::StringRef id) {
  HostDispatcherWriter writer(out, stub, kernels);
  writer.writeTables(id);
  writer.writeBind();
  for (size_t target = 0; target < stub.plan.targets.size(); ++target)
    writer.writeTarget(target);
  writer.writePlan();
  writer.writeCall();
}

} // namespace tritonc::headergen
