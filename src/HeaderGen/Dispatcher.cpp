// The function behind all of a kernel's stubs. In outline:
//
//   widen each argument to 64 bits, and check the signature's promises
//   switch (the image for the stream's device) {
//   case 0:
//     if (the case was built for these constants and sizes) {
//       fill the buffers that a pre_hook does
//       work out the logical grid
//       if (guard) { launch an entry point; break; }
//       ...

#include "VariantQuery.h"

#include "llvm/ADT/StringExtras.h"

namespace tritonc::headergen {
namespace {

/// What a block has on every NVIDIA chip.
constexpr unsigned leastCudaSharedBytes = 48 << 10;

std::string compareWithListed(const CParameter &slot, const Constant &value) {
  if (const bool *flag = value.getIf<bool>(); flag && slot.type == "bool")
    return (*flag ? "" : "!") + slot.name;
  if (slot.type == "const char *") {
    const auto *text = value.getIf<std::string>();
    return fmt::format("trc_same_text({}, {})", slot.name, quote(text ? *text : value.str()));
  }
  if (slot.type == "float" || slot.type == "double")
    return fmt::format("{} == ({}){}", slot.name, slot.type, value.str());
  return fmt::format("{} == {}", slot.name, printAsC(*value.getIf<int64_t>(), {}));
}

void returnIf(CodeWriter &out, llvm::ArrayRef<std::string> conditions, const char *status) {
  if (conditions.empty())
    return;
  out.list("if (", conditions, ")", " ||");
  out.line("  return {};", status);
}

void writeArguments(CodeWriter &out, const Stub &stub) {
  if (stub.slots.empty())
    return;
  std::vector<std::string> names, values;
  for (const CParameter &slot : stub.slots) {
    names.push_back(slot.name);
    values.push_back(widen(slot));
  }
  out.line("struct {{");
  out.list("int64_t ", names, ";");
  out.list("} arg __attribute__((unused)) = {", values, "};");
}

void writeChecks(CodeWriter &out, const Stub &stub, const std::vector<std::string> &arguments) {
  std::vector<std::string> indivisible, notOne, unlisted;
  for (auto [slot, argument] : llvm::zip(stub.slots, arguments)) {
    const ArgumentType &type = slot.source->type;
    if (!slot.source->listed.empty())
      unlisted.push_back(argument + " < 0");
    else if (type.equalsOne)
      notOne.push_back(argument + " != 1");
    else if (type.divisibility != 1 && !type.type.isFloat() && !slot.source->scratchBytes)
      indivisible.push_back(fmt::format("{} % {}", argument, type.divisibility));
  }
  returnIf(out, indivisible, "TRITONC_ERROR_NOT_DIVISIBLE");
  returnIf(out, notOne, "TRITONC_ERROR_NOT_ONE");
  returnIf(out, unlisted, "TRITONC_ERROR_CONSTANT_NOT_BUILT");
}

void writeWorkspace(CodeWriter &out, const Stub &stub, const std::vector<std::string> &arguments) {
  returnIf(out,
           fmt::format("!trc_holds(workspace, workspace_bytes, {})",
                       printAsC(stub.scratchOffsets.back(), arguments)),
           "TRITONC_ERROR_WORKSPACE");
  for (auto [index, slot] : llvm::enumerate(stub.slots))
    if (slot.source->scratchBytes)
      out.line("{} = (intptr_t)workspace + {};", arguments[index],
               printAsC(stub.scratchOffsets[index], arguments));
}

class DispatcherWriter {
public:
  DispatcherWriter(CodeWriter &out, const Stub &stub,
                   llvm::ArrayRef<std::map<std::string, std::string>> marks)
      : out(out), stub(stub), marks(marks), arguments(listArguments(stub)) {}

  void writeTables(llvm::StringRef id) {
    std::vector<std::string> rows;
    for (auto [image, target, cases] : llvm::enumerate(stub.plan.targets, stub.function.cases)) {
      for (const LaunchCase &launchCase : cases)
        for (const LaunchStep *step : launchCase.getSteps<LaunchStep>())
          for (const EntryPoint &entry : step->entries) {
            rows.push_back(fmt::format("{{{}, {}, {}, {}, {}}},", image, quote(entry.symbol),
                                       entry.blockThreads, entry.sharedBytes, entry.clusterBlocks));
            if (target.backend == Backend::Cpu)
              out.line("trc_cpu_kernel {};", entry.symbol);
          }
    }
    out.line("static const trc_entry {}_entries[] = {{", stub.prefix);
    for (const std::string &row : rows)
      out.line("{}", row);
    out.line("}};");
    out.line("TRC_SHARED trc_state {}_state = TRC_ZERO;", stub.prefix);
    LaunchFlags flags = stub.function.flags;
    out.list(fmt::format("static const trc_function {}_function = {{", stub.prefix),
             {getImagesName(id), std::to_string(stub.plan.targets.size()), stub.prefix + "_entries",
              std::to_string(rows.size()),
              fmt::format("{}{}", flags.cooperative ? "TRC_COOPERATIVE" : "0",
                          flags.startsEarly() ? " | TRC_DEPENDENT" : ""),
              "&" + stub.prefix + "_state"},
             "};");
    out.blank();
  }

  void writeFunction() {
    std::vector<std::string> parameters = {"int backend", "tritonc_stream stream",
                                           "const uint32_t *grid"};
    llvm::append_range(parameters, stub.declarations);
    out.list("TRC_SHARED_FUNCTION tritonc_status " + stub.prefix + "_launch(", parameters, ") {");
    out.line("trc_launch launch;");
    writeLaunchChecks(out, stub);
    out.line("switch (trc_begin(&launch, &{}_function, backend, stream)) {{", stub.prefix);
    for (auto [image, target, cases] : llvm::enumerate(stub.plan.targets, stub.function.cases)) {
      if (cases.empty())
        continue;
      out.line("case {}: /* {} */", image, target.name);
      targetMarks = marks.empty() ? nullptr : &marks[image];
      for (const LaunchCase &launchCase : cases)
        writeCase(launchCase, target.backend);
      if (stub.function.isTunable || both(cases.back().condition, cases.back().preference) != 1) {
        out.line("trc_no_case(&launch);");
        out.line("break;");
      }
    }
    out.line("}}");
    out.line("return trc_end(&launch);");
    out.line("}}");
    out.blank();
  }

private:
  std::string print(const HostExpr &expr) const { return printAsC(expr, arguments); }

  /// Opens a block that runs if the condition holds.
  void open(llvm::StringRef condition) {
    if (condition == "1")
      return out.line("{{");
    llvm::SmallVector<llvm::StringRef> terms;
    condition.split(terms, " && ");
    out.list("if (", std::vector<std::string>(terms.begin(), terms.end()), ") {", " &&");
  }

  void writeCase(const LaunchCase &launchCase, Backend backend) {
    open(print(getCaseTest(stub, launchCase)));
    for (const CaseStep &step : launchCase.steps)
      std::visit([&](const auto &kind) { writeStep(kind, backend); }, step);
    out.line("}}");
  }

  void writeStep(const FillStep &fill, Backend backend) {
    out.list("if (!trc_fill(",
             {"&launch",
              backend == Backend::Cpu ? "NULL" : fmt::format("trc_{}.library", getName(backend)),
              arguments[fill.slot], print(fill.count), std::to_string(fill.patternBytes),
              fmt::format("{:#x}U", fill.pattern)},
             "))");
    out.line("  break;");
  }

  /// A launch ends its case.
  void writeStep(const LaunchStep &step, Backend backend) {
    std::vector<std::string> grid = {"&launch", "grid"};
    for (const HostExpr &side : step.grid.value_or(std::array<HostExpr, 3>()))
      grid.push_back(print(side));
    out.list("if (!trc_set_grid(", grid, "))");
    out.line("  break;");
    for (const EntryPoint &entry : step.entries) {
      out.comment(entry.label);
      // The last entry point is always tried, so that a failure gets its status.
      bool mayNotFit = backend == Backend::Cuda && entry.sharedBytes > leastCudaSharedBytes &&
                       &entry != &step.entries.back();
      std::string guard = print(entry.guard),
                  fits = fmt::format("trc_fits(&launch, {})", entryIndex);
      open(!mayNotFit ? guard : entry.guard == 1 ? fits : fits + " && (" + guard + ")");
      if (backend == Backend::Cpu)
        writeCpuLaunch(entry);
      else
        writeGpuLaunch(entry, backend);
      out.line("break;");
      out.line("}}");
      ++entryIndex;
    }
  }

  void writeCpuLaunch(const EntryPoint &entry) {
    std::vector<std::string> values;
    for (const DeviceParameter &parameter : entry.parameters)
      values.push_back(arguments[std::get<ForwardedArgument>(parameter).index]);
    out.list("const int64_t values[] = {", values, values.empty() ? "0};" : "};");
    out.line("trc_cpu_run(&launch, {}, values);", entry.symbol);
  }

  void writeTensorMap(const TensorMap &map, size_t number) {
    std::vector<std::string> shape;
    for (const HostExpr &number : map.listShape())
      shape.push_back(print(number));
    out.line("{{");
    out.list("const int64_t shape[] = {", shape, "};");
    out.line("trc_encode{}(&launch, &maps[{}], {}, {}, {:d}, {}, {}, shape);",
             map.isIm2col() ? "_im2col" : "", number, map.dataType(), map.swizzleBytes,
             map.padsWithNaN, print(map.base), map.extents.size());
    out.line("}}");
  }

  void writeGpuLaunch(const EntryPoint &entry, Backend backend) {
    std::vector<std::string> addresses, values;
    std::vector<const TensorMap *> maps;
    for (const DeviceParameter &parameter : entry.parameters) {
      if (const auto *forwarded = std::get_if<ForwardedArgument>(&parameter)) {
        addresses.push_back("&" + arguments[forwarded->index]);
      } else if (const auto *computed = std::get_if<ComputedArgument>(&parameter)) {
        addresses.push_back(fmt::format("&values[{}]", values.size()));
        values.push_back(print(computed->value));
      } else {
        addresses.push_back(fmt::format("&maps[{}]", maps.size()));
        maps.push_back(&std::get<TensorMap>(parameter));
      }
    }
    if (!values.empty())
      out.list(targetMarks ? "int64_t values[] = {" : "const int64_t values[] = {", values, "};");
    if (!maps.empty())
      out.line("trc_tensor_map maps[{}];", maps.size());
    for (auto [number, map] : llvm::enumerate(maps))
      writeTensorMap(*map, number);
    out.list("const void *parameters[] = {", addresses, addresses.empty() ? "NULL};" : "};");
    std::vector<std::string> operands = {"&launch",
                                         std::to_string(entryIndex),
                                         print(entry.grid[0]),
                                         print(entry.grid[1]),
                                         print(entry.grid[2]),
                                         "parameters"};
    if (targetMarks)
      llvm::append_values(operands, fmt::format("&values[{}]", values.size() - 3),
                          fmt::format("trc_{}.library", getName(backend)),
                          quote(targetMarks->at(entry.symbol)));
    out.list(targetMarks ? "trc_run_profiled(" : "trc_run(", operands, ");");
  }

  CodeWriter &out;
  const Stub &stub;
  llvm::ArrayRef<std::map<std::string, std::string>> marks;
  /// Those of the target that is being written, if it is profiled.
  const std::map<std::string, std::string> *targetMarks = nullptr;
  /// One for each slot, and then the forced config.
  std::vector<std::string> arguments;
  unsigned entryIndex = 0;
};

} // namespace

std::vector<std::string> listArguments(const Stub &stub) {
  std::vector<std::string> arguments;
  for (const CParameter &slot : stub.slots)
    arguments.push_back("arg." + slot.name);
  arguments.emplace_back("launch.config");
  return arguments;
}

void writeLaunchChecks(CodeWriter &out, const Stub &stub) {
  std::vector<std::string> arguments = listArguments(stub);
  writeArguments(out, stub);
  // As in Triton, a pre_hook runs for an empty grid too.
  if (!stub.function.hasFills())
    returnIf(out, {"trc_is_empty(grid)"}, "TRITONC_SUCCESS");
  writeChecks(out, stub, arguments);
  if (stub.function.hasWorkspace)
    writeWorkspace(out, stub, arguments);
}

HostExpr getCaseTest(const Stub &stub, const LaunchCase &launchCase) {
  HostExpr isPicked = launchCase.preference;
  if (stub.function.isTunable) {
    HostExpr forced = HostExpr::argument(stub.slots.size());
    isPicked = HostExpr::make(HostExpr::Kind::Select,
                              {less(forced, 0), isPicked, equal(forced, launchCase.config)});
  }
  return both(launchCase.condition, isPicked);
}

std::string widen(const CParameter &slot) {
  const StubParameter &parameter = *slot.source;
  DType type = parameter.type.type;
  if (parameter.scratchBytes)
    return "0";
  if (!parameter.listed.empty()) {
    std::string index;
    for (auto [number, value] : llvm::enumerate(parameter.listed))
      index += fmt::format("{} ? {} : ", compareWithListed(slot, value), number);
    return index + "-1";
  }
  if (type.isFloat())
    return fmt::format("trc_{}({})", type.str(), slot.name);
  return (type.isPointer() ? "(intptr_t)" : type == DType::UInt64 ? "(int64_t)" : "") + slot.name;
}

void writeDispatcher(CodeWriter &out, const Stub &stub, llvm::StringRef id,
                     llvm::ArrayRef<std::map<std::string, std::string>> marks) {
  DispatcherWriter writer(out, stub, marks);
  writer.writeTables(id);
  writer.writeFunction();
}

} // namespace tritonc::headergen
