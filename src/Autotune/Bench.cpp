// `tritonc bench`: times the entry point that a stub would launch for each problem.

#include "DeviceWorker.h"
#include "HostTune.h"
#include "Measurement.h"
#include "SkippedVersions.h"
#include "Terminal.h"
#include "Tune.h"

#include "Build/OutputFiles.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

constexpr int formatVersion = 1;

/// The matrix unit's rate for the type of the first buffer, which is taken to be an operand.
double peakFlops(const Workload &workload, const Problem &problem) {
  const Chip *chip = workload.generator.chip;
  unsigned bits = problem.buffers.empty() ? 0 : problem.buffers.front().element.getBitWidth();
  if (!chip || bits < 8 || bits > 32)
    return 0;
  return chip->matrixFlopsPerCycle * 16.0 / bits * workload.device.clockHertz *
         static_cast<double>(workload.device.multiprocessors);
}

std::optional<double> occupancyOf(const Chip *chip, const Launchable &launchable) {
  if (!chip || !launchable.registers || !chip->maxWarpsPerMultiprocessor)
    return std::nullopt;
  unsigned threads = launchable.entry.blockThreads, warps = threads / chip->warpSize;
  // Registers are handed out eight to a thread.
  unsigned registers = llvm::alignTo(launchable.registers, 8) * threads;
  unsigned blocks = std::min({chip->maxWarpsPerMultiprocessor / warps,
                              chip->registersPerMultiprocessor / registers,
                              chip->sharedBytes / std::max(launchable.entry.sharedBytes, 1U)});
  return static_cast<double>(std::max(blocks, 1U) * warps) / chip->maxWarpsPerMultiprocessor;
}

Measurement describe(const Workload &workload, const Problem &problem, const TuningConfig &config,
                     const Launchable &launchable, double seconds) {
  double bytes = 0;
  for (const Buffer &buffer : problem.buffers)
    bytes += static_cast<double>(buffer.bytes());
  seconds = std::max(seconds, 1e-9);
  std::optional<Rate> teraflops;
  if (problem.flops)
    teraflops = {*problem.flops / seconds / 1e12, peakFlops(workload, problem) / 1e12};
  return {.problem = problem.label,
          .config = config.str(),
          .variant = launchable.entry.label,
          .skipped = launchable.skipped,
          .microseconds = seconds * 1e6,
          .gigabytes = {problem.bytes.value_or(bytes) / seconds / 1e9,
                        workload.device.memoryBytesPerSecond / 1e9},
          .teraflops = teraflops,
          .registers = launchable.registers,
          .spillBytes = launchable.spillBytes,
          .sharedBytes = launchable.entry.sharedBytes,
          .occupancy = occupancyOf(workload.generator.chip, launchable)};
}

/// Compiles the case that each problem takes.
std::map<size_t, Launchable> compileAll(const Workload &workload,
                                        llvm::ArrayRef<const Specialization *> taken) {
  std::map<const Specialization *, std::vector<size_t>> waiting;
  for (auto [problem, chosen] : llvm::enumerate(taken))
    waiting[chosen].push_back(problem);
  CompilePool pool(workload.options);
  std::map<size_t, Launchable> launchables;
  while (!waiting.empty() || !pool.isEmpty()) {
    if (!waiting.empty() && pool.hasRoom()) {
      auto job = waiting.extract(waiting.begin());
      auto findCase = [&](const Problem &, DiagnosticEngine &) { return *job.key(); };
      pool.start(0, job.mapped(),
                 [&] { return compileProblems(workload, findCase, job.mapped()); });
    } else if (std::optional<CompilePool::Result> result = pool.take()) {
      launchables.merge(result->launchables);
    }
  }
  return launchables;
}

std::optional<FunctionMeasurements> measure(Workload &workload, DiagnosticEngine &diagnostics) {
  const FunctionSpec &function = workload.function;
  auto cases = planCases(workload.session, function, workload.generator, TuneMode::Never,
                         workload.options, diagnostics);
  if (!cases || !loadFiles(workload.session, workload.problems, diagnostics))
    return std::nullopt;
  auto fail = [&](const Problem &problem, llvm::StringRef why) {
    diagnostics.error(function.range,
                      "`" + function.name + "` fails on " + problem.label + ":\n" + why.rtrim());
    return std::nullopt;
  };
  std::vector<const Specialization *> taken;
  std::vector<std::vector<SkippedVariant>> skippedVersions;
  for (const Problem &problem : workload.problems) {
    auto found = llvm::find_if(*cases, [&](const PlannedCase &planned) {
      return both(planned.specialization.condition, planned.preference).evaluate(problem.values);
    });
    if (found == cases->end())
      return fail(problem, describeNoCase(function));
    taken.push_back(&found->specialization);
    skippedVersions.push_back(listSkippedVersions(*cases, *found, function, problem.values));
  }

  FunctionMeasurements results{function.name, {}};
  DeviceWorker worker(workload.session, workload.options, workload.device,
                      makeKernelWorkbench(workload));
  for (const auto &[number, launchable] : compileAll(workload, taken)) {
    const Problem &problem = workload.problems[number];
    llvm::Expected<double> seconds = worker.measure(number, launchable);
    if (!seconds)
      return fail(problem, llvm::toString(seconds.takeError()));
    results.problems.push_back(
        describe(workload, problem, taken[number]->config, launchable, *seconds));
    std::vector<SkippedVariant> &skipped = results.problems.back().skipped;
    skipped.insert(skipped.begin(), skippedVersions[number].begin(), skippedVersions[number].end());
  }
  return results;
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.0f}%", *share * 100) : "-";
}

std::optional<double> shareOf(std::optional<Rate> rate) {
  return rate && rate->limit > 0 ? std::optional(rate->value / rate->limit) : std::nullopt;
}

void print(llvm::raw_ostream &os, const DeviceInfo &device, const FunctionMeasurements &results) {
  os << fmt::format("{} on {} ({})\n", results.function, device.name, device.target);
  std::vector<std::vector<std::string>> rows = {{"problem", "time (us)", "GB/s", "of limit",
                                                 "TFLOP/s", "of limit", "registers", "occupancy",
                                                 "config"}};
  for (const Measurement &m : results.problems)
    rows.push_back({m.problem, fmt::format("{:.2f}", m.microseconds),
                    fmt::format("{:.1f}", m.gigabytes.value), percent(shareOf(m.gigabytes)),
                    m.teraflops ? fmt::format("{:.1f}", m.teraflops->value) : "-",
                    percent(shareOf(m.teraflops)), m.registers ? std::to_string(m.registers) : "-",
                    percent(m.occupancy), m.config});
  printTable(os, "lrrrrrrrl", rows);
  for (const Measurement &m : results.problems) {
    if (!m.skipped.empty())
      os << fmt::format("{} takes `{}`\n", m.problem, m.variant);
    for (const SkippedVariant &skipped : m.skipped)
      os << "  " << skipped.str() << "\n";
  }
}

Message toJson(llvm::ArrayRef<SkippedVariant> skipped) {
  Message list = Message::array();
  for (const auto &[label, needs] : skipped)
    list.push_back({{"variant", label}, {"needs", needs}});
  return list;
}

bool isPlot(llvm::StringRef text) {
  return text.starts_with("<svg ") && text.contains("font-size='12'>\n<rect width='100%'");
}

std::string toJson(const DeviceInfo &device, llvm::ArrayRef<FunctionMeasurements> functions) {
  auto orNull = [](std::optional<double> value) { return value ? Message(*value) : Message(); };
  Message results = Message::array();
  for (const auto &[function, problems] : functions)
    for (const Measurement &m : problems)
      results.push_back({{"function", function},
                         {"problem", m.problem},
                         {"config", m.config},
                         {"variant", m.variant},
                         {"skipped", toJson(m.skipped)},
                         {"microseconds", m.microseconds},
                         {"gigabytes_per_second", m.gigabytes.value},
                         {"share_of_bandwidth", orNull(shareOf(m.gigabytes))},
                         {"teraflops", m.teraflops ? Message(m.teraflops->value) : Message()},
                         {"share_of_compute", orNull(shareOf(m.teraflops))},
                         {"registers", m.registers},
                         {"spill_bytes", m.spillBytes},
                         {"shared_bytes", m.sharedBytes},
                         {"occupancy", orNull(m.occupancy)}});
  Message document = {{"version", formatVersion},
                      {"device", device.name},
                      {"target", device.target},
                      {"results", results}};
  return document.dump(2, ' ', false, Message::error_handler_t::replace) + "\n";
}

} // namespace

bool bench(Session &session, const TuneOptions &options, const BenchFiles &files,
           DiagnosticEngine &diagnostics) {
  std::optional<std::vector<Workload>> workloads = findWorkloads(session, options, diagnostics);
  if (!workloads)
    return false;
  auto attached = findDevice(options, diagnostics);
  if (!attached)
    return false;
  const DeviceInfo &device = attached->first;
  std::vector<FunctionMeasurements> functions;
  for (Workload &workload : *workloads) {
    std::optional<FunctionMeasurements> results = measure(workload, diagnostics);
    if (!results)
      return false;
    print(*options.output, device, functions.emplace_back(std::move(*results)));
  }
  auto ofHost = benchHostFunctions(session, options, diagnostics);
  if (!ofHost)
    return false;
  for (FunctionMeasurements &results : *ofHost)
    print(*options.output, device, functions.emplace_back(std::move(results)));
  OutputFiles output;
  if (!files.json.empty())
    output.add(files.json, toJson(device, functions), [](llvm::StringRef earlier) {
      return earlier.starts_with("{") && earlier.contains("\"share_of_bandwidth\": ");
    });
  if (!files.svg.empty())
    output.add(files.svg, plot(device.name, functions), isPlot);
  llvm::Error error = output.commit(session.sources.getLoadedPaths());
  if (!error)
    return true;
  diagnostics.error(llvm::toString(std::move(error)));
  return false;
}

} // namespace tritonc::autotune
