// The public face of a function: its types, its prototypes and the comment above them.

#include "Stub.h"
#include "VariantQuery.h"

#include "HeaderGen/HeaderGen.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace tritonc::headergen {
namespace {

/// Where each pointer of the workspace starts.
constexpr int64_t scratchAlignment = 256;

std::string getScalarType(DType type) {
  if (type.isBool())
    return "bool";
  if (type.isInteger())
    return fmt::format("{}int{}_t", type.isSigned() ? "" : "u", type.getBitWidth());
  return type == DType::Fp64 ? "double" : "float";
}

std::string getPointerType(DType type, bool isConst) {
  DType pointee = type.getPointee();
  if (pointee.isPointer())
    return getPointerType(pointee, false) + (isConst ? "const *" : "*");
  bool hasCType = pointee.isInteger() || pointee == DType::Fp32 || pointee == DType::Fp64;
  return (isConst ? "const " : "") + (hasCType ? getScalarType(pointee) : "void") + " *";
}

std::string getListedType(llvm::ArrayRef<Constant> values) {
  std::set<float> asFloats;
  size_t flags = 0, small = 0, integers = 0, reals = 0;
  for (const Constant &value : values) {
    flags += value.getIf<bool>() != nullptr;
    if (const auto *integer = value.getIf<int64_t>()) {
      ++integers;
      small += llvm::isInt<32>(*integer);
      asFloats.insert(static_cast<float>(*integer));
    } else if (const auto *real = value.getIf<double>(); real && std::abs(*real) < 1e38) {
      ++reals;
      asFloats.insert(static_cast<float>(*real));
    }
  }
  if (flags == values.size())
    return "bool";
  if (integers == values.size())
    return small == integers ? "int32_t" : "int64_t";
  if (integers + reals == values.size())
    return asFloats.size() == values.size() ? "float" : "double";
  return "const char *";
}

std::string listValues(llvm::ArrayRef<Constant> values) {
  return llvm::join(llvm::map_range(values, [](const Constant &value) { return value.str(); }),
                    ", ");
}

std::string describeParameter(const StubParameter &parameter) {
  const ArgumentType &type = parameter.type;
  if (!parameter.listed.empty())
    return "one of " + listValues(parameter.listed);
  std::string text = type.type.str();
  if (type.type.isPointer())
    text += parameter.isReadOnly ? ", read" : ", written";
  else if (type.type.isFloat() && type.type.getBitWidth() < 32)
    text += ", rounded from float to nearest even";
  if (type.equalsOne)
    return text + "; must be 1";
  if (type.divisibility == 1)
    return text;
  return text + (type.type.isPointer()
                     ? fmt::format("; must be aligned to {} bytes", type.divisibility)
                     : fmt::format("; must be a multiple of {}", type.divisibility));
}

/// Each constant that is not a parameter, with the values that it has in any case.
std::string describeConstants(const FunctionPlan &function) {
  std::map<std::string, std::vector<Constant>> built;
  for (const std::vector<LaunchCase> &cases : function.cases)
    for (const LaunchCase &launchCase : cases)
      for (const LaunchStep *step : launchCase.getSteps<LaunchStep>())
        for (const auto &[name, value] : step->constants)
          if (!llvm::is_contained(built[name], value))
            built[name].push_back(value);
  for (const StubParameter &parameter : function.parameters)
    built.erase(parameter.name);
  std::string text;
  for (const auto &[name, values] : built)
    text += fmt::format("  {} = {}{}\n", name, listValues(values),
                        values.size() > 1 ? " (the stub picks)" : "");
  return text.empty() ? text : "\nConstants:\n" + text;
}

std::vector<std::string> concat(std::vector<std::string> first,
                                llvm::ArrayRef<std::string> second) {
  llvm::append_range(first, second);
  return first;
}

std::vector<Operation> listOperations(const Stub &stub) {
  std::vector<Operation> operations;
  if (!stub.function.gridText.empty())
    operations.push_back({"", concat({"tritonc_stream stream"}, stub.declarations),
                          concat({"stream"}, stub.names), ""});
  operations.push_back(
      {"_grid",
       concat({"tritonc_stream stream", "uint32_t gx", "uint32_t gy", "uint32_t gz"},
              stub.declarations),
       concat({"stream", "gx", "gy", "gz"}, stub.names),
       operations.empty() ? "" : "The same on a grid of the caller's choice."});
  operations.push_back(
      {"_load",
       {},
       {},
       "Loads the kernel on the current device now, and not at its first launch."});
  operations.push_back(
      {"_unload", {}, {}, "Frees it on every device. A later launch loads it again."});
  return operations;
}

PublicFunction bindToMacro(const std::string &name, const Operation &operation) {
  auto body = [name, operation](CodeWriter &out) {
    out.list(fmt::format("return TRITONC_CHOSEN({}, {})(", name, operation.suffix),
             operation.arguments, ");");
  };
  return {"tritonc_status", name + operation.suffix, operation.parameters, body, "", true};
}

PublicFunction makeSizeQuery(const Stub &stub) {
  PublicFunction query{"size_t",
                       stub.function.name + "_workspace_size",
                       {},
                       {},
                       "The bytes of device memory that a launch with these integers needs."};
  std::vector<std::string> names, arguments;
  for (const CParameter &slot : stub.slots) {
    arguments.push_back("(int64_t)" + slot.name);
    if (slot.source->listed.empty() && slot.source->type.type.isInteger()) {
      query.parameters.push_back(slot.declare());
      names.push_back(slot.name);
    }
  }
  std::string size = printAsC(stub.scratchOffsets.back(), arguments);
  query.body = [names, size](CodeWriter &out) {
    for (const std::string &name : names)
      out.line("(void){};", name);
    out.line("return (size_t){};", size);
  };
  return query;
}

void addConfigFunctions(const Stub &stub, std::vector<PublicFunction> &functions) {
  const std::vector<std::string> &configs = stub.function.configs;
  auto describeConfig = [&configs](CodeWriter &out) {
    out.line("static const char *const configs[] = {{");
    for (const std::string &config : configs)
      out.line("{},", quote(config));
    out.line("}};");
    out.line("return index >= 0 && index < {} ? configs[index] : NULL;", configs.size());
  };
  functions.push_back({"const char *",
                       stub.function.name + "_config",
                       {"int index"},
                       describeConfig,
                       "Describes a config that was built; null past the last."});
  auto force = [&stub, &configs](CodeWriter &out) {
    out.line("return trc_force(&{}_function, index, {});", stub.prefix, configs.size());
  };
  functions.push_back({"tritonc_status",
                       stub.function.name + "_force_config",
                       {"int index"},
                       force,
                       "Makes every launch use that config. With -1, the stub picks again."});
}

} // namespace

std::string getCType(const StubParameter &parameter) {
  if (!parameter.listed.empty())
    return getListedType(parameter.listed);
  DType type = parameter.type.type;
  return type.isPointer() ? getPointerType(type, parameter.isReadOnly) : getScalarType(type);
}

std::string getLauncherKind(Backend backend) {
  return "TRC_" + llvm::StringRef(getName(backend)).upper();
}

Stub::Stub(const LaunchPlan &plan, const FunctionPlan &function, llvm::StringRef id)
    : plan(plan), function(function),
      prefix(fmt::format("tritonc_{}_{}", id.str(), function.name)) {
  std::set<std::string> taken;
  for (const StubParameter &parameter : function.parameters)
    taken.insert(parameter.name);
  std::set<std::string> used;
  slots.resize(function.parameters.size());
  for (const StubParameter &parameter : function.parameters) {
    std::string name = toParameterName(parameter.name);
    while (used.count(name) || (name != parameter.name && taken.count(name)))
      name += '_';
    used.insert(name);
    slots[parameter.slot] = {&parameter, name, getCType(parameter)};
    if (!parameter.scratchBytes) {
      declarations.push_back(slots[parameter.slot].declare());
      names.push_back(name);
    }
  }
  for (const CParameter &slot : slots) {
    HostExpr bytes = maximum(slot.source->scratchBytes.value_or(0), 0);
    HostExpr blocks = HostExpr::make(HostExpr::Kind::CeilDiv, {bytes, scratchAlignment});
    scratchOffsets.push_back(scratchOffsets.back() + blocks * scratchAlignment);
  }
  if (function.hasWorkspace) {
    llvm::append_values(declarations, "void *workspace", "size_t workspace_bytes");
    llvm::append_values(names, "workspace", "workspace_bytes");
  }
}

std::vector<PublicFunction> listPublicFunctions(const Stub &stub) {
  auto writeBody = [&stub](CodeWriter &out, const Operation &operation, const std::string &kind) {
    llvm::StringRef suffix = operation.suffix;
    if (suffix.ends_with("load"))
      return out.line("return trc{}(&{}_function, {});", suffix.str(), stub.prefix, kind);
    if (!suffix.empty())
      out.line("const uint32_t grid[3] = {{gx, gy, gz}};");
    out.list("return " + stub.prefix + "_launch(",
             concat({kind, "stream", suffix.empty() ? "NULL" : "grid"}, stub.names), ");");
  };
  std::vector<PublicFunction> others;
  if (stub.function.hasWorkspace)
    others.push_back(makeSizeQuery(stub));
  if (stub.function.isTunable)
    addConfigFunctions(stub, others);
  return bindOperations(stub.plan, stub.function.name, listOperations(stub), writeBody, others);
}

std::vector<PublicFunction> bindOperations(const LaunchPlan &plan, const std::string &name,
                                           llvm::ArrayRef<Operation> operations,
                                           const OperationWriter &writeBody,
                                           llvm::ArrayRef<PublicFunction> others) {
  std::set<Backend> backends;
  for (const TargetPlan &target : plan.targets)
    backends.insert(target.backend);
  auto bindToBackend = [&](const Operation &operation, const std::string &stem,
                           const std::string &kind) {
    return PublicFunction{"tritonc_status", stem + operation.suffix, operation.parameters,
                          [=](CodeWriter &out) { writeBody(out, operation, kind); }};
  };

  std::vector<PublicFunction> functions;
  for (const Operation &operation : operations) {
    functions.push_back(backends.size() > 1
                            ? bindToMacro(name, operation)
                            : bindToBackend(operation, name, getLauncherKind(*backends.begin())));
    functions.back().comment = operation.comment;
  }
  llvm::append_range(functions, others);
  if (backends.size() == 1)
    return functions;

  auto addBackend = [&](const std::string &label, const std::string &kind,
                        const std::string &where) {
    for (const Operation &operation : operations)
      functions.push_back(bindToBackend(operation, name + "_" + label, kind));
    functions[functions.size() - operations.size()].comment =
        fmt::format("On {}, as when TRITONC_BACKEND is `{}`.", where, label);
  };
  addBackend("gpu", "TRC_ANY_GPU", "the first GPU back end whose driver has a device");
  for (Backend backend : backends)
    addBackend(getName(backend), getLauncherKind(backend),
               backend == Backend::Cpu ? "the CPU" : llvm::StringRef(getName(backend)).upper());
  return functions;
}

std::string dedent(llvm::StringRef docstring) {
  auto [first, rest] = docstring.split('\n');
  size_t margin = llvm::StringRef::npos;
  for (llvm::StringRef line : llvm::split(rest, '\n'))
    margin = std::min(margin, line.find_first_not_of(" \t\r"));
  std::string text = first.trim().str();
  for (llvm::StringRef line : llvm::split(rest, '\n'))
    text += "\n" + line.substr(margin).str();
  return llvm::StringRef(text).trim().str();
}

std::string describe(const Stub &stub) {
  const FunctionPlan &function = stub.function;
  std::string text = dedent(function.docstring);
  if (text.empty())
    text = fmt::format("Launches the kernel `{}`.", function.kernel);
  text += stub.names.empty() ? "\n" : "\n\nParameters:\n";
  size_t width = 0;
  for (const std::string &name : stub.names)
    width = std::max(width, name.size());
  for (const StubParameter &parameter : function.parameters)
    if (!parameter.scratchBytes)
      text += fmt::format("  {:{}}  {}\n", stub.slots[parameter.slot].name, width,
                          describeParameter(parameter));
  if (function.hasWorkspace)
    text +=
        fmt::format("  {:{}}  device memory, aligned to 16 bytes, that no other launch is using\n"
                    "  {:{}}  at least what {}_workspace_size returns\n",
                    "workspace", width, "workspace_bytes", width, function.name);
  text += describeConstants(function);
  if (!function.gridText.empty())
    text += "\nGrid: " + function.gridText + "\n";
  if (function.hasFills())
    text += "\nA launch first fills the arrays that its config's pre_hook does.\n";
  if (function.flags.cooperative)
    text += "\nThe launch is cooperative: the whole grid must fit on the device at once.\n";
  return text;
}

} // namespace tritonc::headergen

std::vector<std::string> tritonc::listDeclaredNames(const LaunchPlan &plan,
                                                    const FunctionPlan &function) {
  headergen::Stub stub(plan, function, "");
  std::vector<std::string> names;
  for (const headergen::PublicFunction &declared : listPublicFunctions(stub))
    names.push_back(declared.name);
  for (const headergen::PublicFunction &query : listVariantQueries(stub))
    names.push_back(query.name);
  return names;
}
