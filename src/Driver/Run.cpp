// `tritonc run`: does what a stub would do, but compiles only the entry point that it launches.

#include "RunArguments.h"

#include "Autotune/SkippedVersions.h"
#include "Build/Targets.h"
#include "HeaderGen/HeaderGen.h"
#include "Plan/Guards.h"
#include "Runtime/Fill.h"
#include "Sanitize/Sanitizer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tritonc::driver {
namespace {

class Launcher {
public:
  Launcher(Invocation &invocation, Session &session, Device &device, const CodeGenerator &generator)
      : invocation(invocation), diagnostics(invocation.diagnostics), session(session),
        function(session.functions.front()), device(device), generator(generator),
        arguments(invocation, function, device), values(arguments.values) {}

  bool run() {
    if (!arguments.bind())
      return false;
    std::optional<Specialization> specialization = pickCase();
    if (!specialization || !setGrid(*specialization) ||
        !invocation.succeeded(allocateScratch(*specialization)))
      return false;

    std::string symbol = whyNameIsTaken(function.name).empty() ? function.name : "kernel";
    auto pick = [this](llvm::ArrayRef<CompiledEntry> entries) { return pickEntry(entries); };
    std::optional<CompiledKernel> kernel =
        session.compile({function, *specialization, generator, symbol, {}, pick}, diagnostics);
    if (!kernel)
      return false;
    std::optional<size_t> index = pickEntry(kernel->entries);
    if (!index)
      return reportNoVariant(kernel->entries);
    if (!invocation.succeeded(fillArrays(*specialization)))
      return false;
    bool isEmpty = llvm::is_contained(values.grid, 0);
    if (invocation.options.run.report && !isEmpty)
      report(kernel->entries, *index);
    return (isEmpty || invocation.succeeded(launch(kernel->entries[*index]))) &&
           invocation.succeeded(arguments.save());
  }

private:
  std::optional<Specialization> pickCase() {
    auto cases = planCases(invocation, session, function, generator);
    if (!cases)
      return std::nullopt;
    for (PlannedCase &planned : *cases) {
      if (!both(planned.specialization.condition, planned.preference).evaluate(values))
        continue;
      skippedVersions = autotune::listSkippedVersions(*cases, planned, function, values);
      return std::move(planned.specialization);
    }
    diagnostics.error(function.range, describeNoCase(function));
    return std::nullopt;
  }

  bool setGrid(const Specialization &specialization) {
    if (!specialization.grid) {
      diagnostics.error("`" + function.name + "` has no grid; pass --grid");
      return false;
    }
    for (auto [side, expr] : llvm::zip(values.grid, *specialization.grid))
      side = expr.evaluate(values);
    if (llvm::all_of(values.grid, llvm::isUInt<31>))
      return true;
    diagnostics.error(function.grid.front(),
                      fmt::format("the grid is ({}), but each side must be from 0 to 2^31 - 1",
                                  fmt::join(values.grid, ", ")));
    return false;
  }

  llvm::Error allocateScratch(const Specialization &specialization) {
    for (const auto &[slot, bytes] : specialization.scratchBytes)
      if (!values.arguments[slot])
        if (llvm::Error error = device
                                    .allocate(getSlotNames(function.stub)[slot],
                                              std::max<int64_t>(bytes.evaluate(values), 0))
                                    .moveInto(values.arguments[slot]))
          return error;
    return llvm::Error::success();
  }

  llvm::Error fillArrays(const Specialization &specialization) {
    for (const FillStep &fill : specialization.fills) {
      std::optional<uint64_t> room = arguments.findRoom(values.arguments[fill.slot]);
      if (!room && specialization.scratchBytes.contains(fill.slot))
        room = std::max<int64_t>(specialization.scratchBytes.at(fill.slot).evaluate(values), 0);
      if (llvm::Error error = runFill(device, fill, values, getSlotNames(function.stub)[fill.slot],
                                      room.value_or(0)))
        return error;
    }
    return llvm::Error::success();
  }

  bool fits(const EntryPoint &entry) const { return entry.sharedBytes <= device.info.sharedBytes; }

  std::string describeNeeds(const EntryPoint &entry) const {
    if (!fits(entry))
      return fmt::format("{} bytes of shared memory, but a block on {} has {}", entry.sharedBytes,
                         device.info.name, device.info.sharedBytes);
    return entry.guard == 1 ? "nothing" : entry.guard.str(getSlotNames(function.stub));
  }

  std::optional<size_t> pickEntry(llvm::ArrayRef<CompiledEntry> entries) const {
    llvm::StringRef variant = invocation.options.run.variant;
    size_t skips = 0;
    bool isLabel = !variant.empty() && variant.getAsInteger(10, skips);
    std::optional<size_t> picked;
    for (auto [index, compiled] : llvm::enumerate(entries)) {
      if (!compiled.entry.guard.evaluate(values) || !fits(compiled.entry) ||
          (isLabel && compiled.entry.label != variant))
        continue;
      picked = index;
      if (skips-- == 0)
        break;
    }
    return picked;
  }

  bool reportNoVariant(llvm::ArrayRef<CompiledEntry> entries) {
    const std::string &variant = invocation.options.run.variant;
    std::string which = variant.empty() ? "no variant" : "no variant `" + variant + "`";
    Diagnostic error{Severity::Error, {}, which + " can take these arguments"};
    for (const CompiledEntry &compiled : entries)
      error.addNote(
          {}, fmt::format("`{}` needs {}", compiled.entry.label, describeNeeds(compiled.entry)));
    diagnostics.report(std::move(error));
    return false;
  }

  void report(llvm::ArrayRef<CompiledEntry> entries, size_t taken) const {
    llvm::outs() << "variant: " << entries[taken].entry.label << "\n";
    for (const std::string &note : entries[taken].notes)
      llvm::outs() << "  " << note << "\n";
    std::vector<SkippedVariant> skipped = skippedVersions;
    llvm::append_range(skipped, listSkipped(entries.take_front(taken), values,
                                            getSlotNames(function.stub), device.info.sharedBytes));
    for (const SkippedVariant &variant : skipped)
      llvm::outs() << variant.str() << "\n";
    // The emulator may take long over the launch.
    llvm::outs().flush();
  }

  llvm::Error launch(const CompiledEntry &compiled) {
    llvm::Expected<Image> image = session.link(generator, compiled.code);
    if (!image)
      return image.takeError();
    auto kernel = device.load(image->binary, compiled.entry, function.launch);
    if (!kernel)
      return kernel.takeError();
    if (llvm::Error error =
            session.times.measure("launch", [&] { return (*kernel)->launch(values); }))
      return error;
    return device.synchronize();
  }

  Invocation &invocation;
  DiagnosticEngine &diagnostics;
  Session &session;
  const FunctionSpec &function;
  Device &device;
  const CodeGenerator &generator;
  RunArguments arguments;
  HostValues &values;
  std::vector<SkippedVariant> skippedVersions;
};

} // namespace

bool run(Invocation &invocation) {
  Options &options = invocation.options;
  std::unique_ptr<Device> device;
  DeviceOptions deviceOptions{invocation.sources, invocation.diagnostics, options.run.seed,
                              options.run.allowsUnwritten};
  if (!invocation.succeeded(openDevice(options.tune.device, deviceOptions).moveInto(device)))
    return false;
  const CodeGenerator *generator = findGenerator(device->info.target);
  if (!generator) {
    invocation.diagnostics.error(
        fmt::format("tritonc has no target for {} ({})", device->info.name, device->info.target));
    return false;
  }
  std::unique_ptr<CodeGenerator> sanitizing;
  if (const std::string &kind = options.run.sanitize; !kind.empty()) {
    if (!invocation.succeeded(
            sanitize::attach(kind, *generator, device, deviceOptions).moveInto(sanitizing)))
      return false;
    generator = sanitizing.get();
    // The prelude spells a few builtins more plainly for a sanitizer.
    options.session.program.defines.emplace_back("__sanitize__", "'" + kind + "'");
    // The cache's keys do not cover the instrumentation.
    options.session.cacheFolder.clear();
  }
  options.compile.targets = {generator};

  std::unique_ptr<Session> session = invocation.openSession();
  if (!session)
    return false;
  std::vector<std::string> names;
  llvm::append_range(names, llvm::map_range(session->functions, std::mem_fn(&FunctionSpec::name)));
  llvm::append_range(names, llvm::map_range(session->hostEntries, std::mem_fn(&HostEntry::name)));
  if (names.size() > 1) {
    invocation.diagnostics.error("`run` launches one kernel; pick one of " +
                                 llvm::join(names, ", ") + " with --kernel-name");
    return false;
  }
  if (session->functions.empty())
    return runHostFunction(invocation, *session, *device, *generator);
  return Launcher(invocation, *session, *device, *generator).run();
}

} // namespace tritonc::driver
