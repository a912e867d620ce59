// The public face of a host function: its prototypes and the comment above them.

#include "HostStub.h"

#include "HeaderGen/HeaderGen.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace tritonc::headergen {
namespace {

using ResultKind = HostResult::Kind;

/// `ctx_saved_tensors_0` for `ctx.saved_tensors[0]`.
std::string flatten(llvm::StringRef name) {
  std::string flat;
  for (char c : name)
    if (c != ']')
      flat += c == '.' || c == '[' ? '_' : c;
  return flat;
}

std::string describeParameter(const HostParameter &parameter) {
  if (parameter.kind != HostParameter::Kind::Listed)
    return parameter.text + (parameter.givenSlot ? "; may be null" : "");
  auto texts = llvm::map_range(parameter.listed, [](const Constant &value) { return value.str(); });
  return "one of " + llvm::join(texts, ", ");
}

/// Each form that a result has in any case.
std::string describeResult(const HostPlan &function, size_t number) {
  std::vector<std::string> forms;
  for (const HostProgram &program : function.programs) {
    std::vector<std::string> names = program.getSlotNames();
    for (const HostCase &each : program.cases) {
      if (each.refusal)
        continue;
      const HostResult &result = each.results[number];
      auto sides = llvm::map_range(result.shape, [&](const HostExpr &e) { return e.str(names); });
      std::string copy =
          result.viewOf
              ? fmt::format(" (a view of `{}`; null saves its copy)",
                            llvm::StringRef(names[*result.viewOf]).rsplit('.').first.str())
          : result.isCopy ? " (a copy; may be null)"
                          : "";
      std::string form =
          result.kind == ResultKind::None ? "None"
          : result.kind != ResultKind::Tensor
              ? "a number"
              : fmt::format("{}[{}]{}", result.type.str(), llvm::join(sides, ", "), copy);
      if (!llvm::is_contained(forms, form))
        forms.push_back(form);
    }
  }
  constexpr size_t maxShown = 4;
  return llvm::join(llvm::ArrayRef(forms).take_front(maxShown), " or ") +
         (forms.size() > maxShown ? " and so on" : "");
}

} // namespace

std::string encodeElement(DType type) {
  static const std::map<DType::Scalar, const char *> codes = {{DType::Int1, "BOOL"},
                                                              {DType::Bf16, "BFLOAT"},
                                                              {DType::Fp8E4Nv, "FLOAT8_E4M3FN"},
                                                              {DType::Fp8E4B8, "FLOAT8_E4M3FNUZ"},
                                                              {DType::Fp8E5, "FLOAT8_E5M2"},
                                                              {DType::Fp8E5B16, "FLOAT8_E5M2FNUZ"},
                                                              {DType::Fp8E4B15, "UINT"}};
  const char *code = codes.contains(type.scalar) ? codes.at(type.scalar)
                     : type.isFloat()            ? "FLOAT"
                     : type.isSigned()           ? "INT"
                                                 : "UINT";
  return fmt::format("TRITONC_{} * 256 + {}", code, 8 * type.getByteWidth());
}

size_t getMaxResultRank(const std::deque<HostStub> &stubs) {
  size_t rank = 1;
  for (const HostStub &stub : stubs)
    for (const HostProgram &program : stub.function.programs)
      for (const HostCase &each : program.cases)
        for (const HostResult &result : each.results)
          rank = std::max(rank, result.shape.size());
  return rank;
}

HostStub::HostStub(const LaunchPlan &plan, const HostPlan &function, llvm::StringRef id)
    : plan(plan), function(function),
      prefix(fmt::format("tritonc_{}_{}", id.str(), function.name)) {
  std::set<std::string> used = {"call", "slot", "layout", "image"};
  for (auto [number, kind] : llvm::enumerate(function.results)) {
    static constexpr const char *types[] = {"", "tritonc_tensor *", "int64_t *", "double *",
                                            "bool *"};
    if (kind != ResultKind::None)
      results[number] = {fmt::format("result{}", number), types[static_cast<unsigned>(kind)]};
    used.insert(fmt::format("result{}", number));
  }
  for (const HostParameter &parameter : function.signature.parameters) {
    std::string name = toParameterName(flatten(parameter.name));
    while (!used.insert(name).second)
      name += '_';
    parameters.push_back({name, parameter.kind == HostParameter::Kind::Tensor
                                    ? "const tritonc_tensor *"
                                    : getCType(asStubParameter(parameter))});
  }
}

std::vector<std::string> HostStub::list(bool withTypes) const {
  std::vector<std::string> texts;
  for (const Variable &variable :
       llvm::concat<const Variable>(parameters, llvm::make_second_range(results)))
    texts.push_back(withTypes ? variable.declare() : variable.name);
  return texts;
}

std::vector<PublicFunction> listPublicFunctions(const HostStub &stub) {
  auto surround = [&](bool withTypes, std::vector<std::string> before,
                      llvm::ArrayRef<std::string> after) {
    llvm::append_range(before, stub.list(withTypes));
    llvm::append_range(before, after);
    return before;
  };
  const Operation operations[] = {
      {"", surround(true, {"tritonc_stream stream"}, {"void *workspace", "size_t workspace_bytes"}),
       surround(false, {"stream"}, {"workspace", "workspace_bytes"}), ""},
      {"_plan", surround(true, {}, {"size_t *workspace_bytes"}),
       surround(false, {}, {"workspace_bytes"}),
       "Describes each result but for its `data`, and sizes the workspace. It touches no device."},
      {"_load",
       {},
       {},
       "Loads its kernels on the current device now, and not at their first launch."},
      {"_unload", {}, {}, "Frees them on every device. A later call loads them again."}};
  auto writeBody = [&stub](CodeWriter &out, const Operation &operation, const std::string &kind) {
    llvm::StringRef suffix = operation.suffix;
    if (suffix.ends_with("load"))
      return out.line("return trc{0}_all(&{1}_picker, {1}_kernels, {2});", suffix.str(),
                      stub.prefix, kind);
    std::vector<std::string> arguments = {kind};
    llvm::append_range(arguments, operation.arguments);
    out.list("return " + stub.prefix + (suffix.empty() ? "_call(" : "_plan("), arguments, ");");
  };
  return bindOperations(stub.plan, stub.function.name, operations, writeBody,
                        {{"const char *",
                          stub.function.name + "_error",
                          {},
                          [&stub](CodeWriter &out) { out.line("return {}_message;", stub.prefix); },
                          "Says why this thread's last failed call or plan failed."}});
}

std::string describe(const HostStub &stub) {
  const HostPlan &function = stub.function;
  std::string text = dedent(function.docstring);
  if (text.empty())
    text = fmt::format("Does what the Python function `{}` does.", function.function);
  size_t width = strlen("workspace");
  for (const std::string &name : stub.list(/*withTypes=*/false))
    width = std::max(width, name.size());
  auto addRow = [&](llvm::StringRef name, llvm::StringRef meaning) {
    text += fmt::format("  {:{}}  {}\n", name.str(), width, meaning.str());
  };
  text += "\n\nParameters:\n";
  for (auto [variable, parameter] : llvm::zip(stub.parameters, function.signature.parameters))
    addRow(variable.name, describeParameter(parameter));
  for (const auto &[number, variable] : stub.results)
    addRow(variable.name, describeResult(function, number));
  addRow("workspace", "device memory, aligned to 256 bytes, that no other call is using");
  std::string limits;
  for (const HostSlot &slot : function.signature.slots)
    if (slot.isBounded && slot.kind != HostSlot::Kind::Choice)
      limits += fmt::format("  {}: {}\n", slot.name, slot.describeLimits());
  return limits.empty() ? text : text + "\nSizes:\n" + limits;
}

} // namespace tritonc::headergen

std::vector<std::string> tritonc::listDeclaredNames(const LaunchPlan &plan,
                                                    const HostPlan &function) {
  headergen::HostStub stub(plan, function, "");
  std::vector<std::string> names;
  for (const headergen::PublicFunction &declared : listPublicFunctions(stub))
    names.push_back(declared.name);
  return names;
}
