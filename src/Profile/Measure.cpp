#include "Profile/Measure.h"

#include "Autotune/HostCall.h"
#include "Autotune/HostProblem.h"
#include "Autotune/Tune.h"
#include "Profile/Instrument.h"

#include <fmt/format.h>

namespace tritonc::profile {
namespace {

using namespace autotune;

class Profiler {
public:
  Profiler(Session &session, const TuneOptions &options, const DeviceInfo &info,
           const CodeGenerator &plain, const CodeGenerator &generator, Sampling sampling,
           DiagnosticEngine &diagnostics)
      : session(session), options(options), info(info), plain(plain), generator(generator),
        sampling(sampling), diagnostics(diagnostics) {}

  bool addKernel(Workload &given) {
    const FunctionSpec &function = given.function;
    auto cases = planCases(session, function, plain, TuneMode::Never, options, diagnostics);
    if (!cases || !loadFiles(session, given.problems, diagnostics))
      return false;
    auto findCase = [&](const Problem &problem,
                        DiagnosticEngine &failures) -> std::optional<Specialization> {
      for (const PlannedCase &planned : *cases)
        if (both(planned.specialization.condition, planned.preference).evaluate(problem.values))
          return planned.specialization;
      failures.error(function.range, describeNoCase(function));
      return std::nullopt;
    };
    return llvm::all_of(given.problems, [&](const Problem &problem) {
      Workload workload{session, function, generator, info, {problem}, options};
      return add(function.name, function.range, problem, makeKernelWorkbench(workload),
                 [&] { return compileProblems(workload, findCase, {0}).front(); });
    });
  }

  bool addHostFunction(const HostEntry &entry) {
    std::optional<HostSignature> signature = readSignature(entry, diagnostics);
    auto problems = signature ? readProblems(entry, *signature, diagnostics) : std::nullopt;
    if (!problems || problems->empty())
      return problems.has_value();
    std::optional<HostTuning> tuning =
        readHostTuning(session, entry, *signature, plain, TuneMode::Never, options, diagnostics);
    if (!tuning || !loadFiles(session, *problems, diagnostics))
      return false;
    return llvm::all_of(*problems, [&](const Problem &problem) {
      return add(entry.name, entry.range, problem, makeHostWorkbench({&problem}), [&] {
        HostValues values = problem.values;
        for (const Buffer &buffer : problem.buffers)
          values.arguments[buffer.slot] = getStandInAddress(buffer.slot);
        DiagnosticEngine failures;
        HostRunner runner(session, entry, *signature, generator, info);
        std::optional<PreparedCall> call = runner.prepare(values, tuning->calls, failures);
        return call ? HostCall::pack(*call, "") : Launchable::fromFailure(failures);
      });
    });
  }

  std::vector<Recording> recordings;

private:
  bool isEmulated() const { return llvm::StringRef(info.target).starts_with("emulate:"); }

  /// The seconds and the recording of the median run.
  llvm::Expected<Message> run(const WorkbenchOpener &open, const Launchable &launchable) const {
    if (!launchable.error.empty())
      return llvm::createStringError(launchable.error);
    DiagnosticEngine faults;
    auto inner = options.open(options.device.empty() ? getName(plain.backend) : options.device,
                              {session.sources, faults});
    if (!inner)
      return inner.takeError();
    RecordingDevice device(**inner, plain.warpSize, sampling);
    std::unique_ptr<Workbench> workbench = open(device);
    if (llvm::Error error = workbench->prepare(0))
      return error;
    if (llvm::Error error = workbench->check(0, 0, launchable).takeError())
      return error;
    std::vector<std::pair<double, std::string>> runs(isEmulated() ? 1 : 7);
    for (auto &[seconds, recording] : runs) {
      // Reading a recording lets the GPU idle, and the first run also allocates.
      for (int launches = isEmulated() ? 1 : 2; launches > 0; --launches)
        if (llvm::Error error = workbench->time(0, 0).moveInto(seconds))
          return error;
      if (llvm::Error error = device.takeRecording().moveInto(recording))
        return error;
    }
    llvm::sort(runs, llvm::less_first());
    return Message{{"seconds", runs[runs.size() / 2].first},
                   {"recording", runs[runs.size() / 2].second}};
  }

  /// In a process of its own, which a kernel may hang or bring down.
  llvm::Expected<Message> runInChild(const WorkbenchOpener &open,
                                     llvm::function_ref<Launchable()> compile) const {
    auto child = ChildProcess::start([&](Channel &parent) {
      Launchable launchable = compile();
      parent.send("compiled");
      llvm::Expected<Message> result = run(open, launchable);
      parent.send(result ? *result : Message{{"error", llvm::toString(result.takeError())}});
    });
    if (!child)
      return child.takeError();
    Channel &channel = (*child)->channel;
    bool hasCompiled = channel.receive().has_value();
    if (!channel.waitUntilReady(static_cast<int>(std::min(options.timeoutSeconds, 1e6) * 1e3)))
      return llvm::createStringError(fmt::format("it hung for {} s", options.timeoutSeconds));
    std::optional<Message> result = hasCompiled ? channel.receive() : std::nullopt;
    if (!result)
      return llvm::createStringError("its process crashed: " + (*child)->stop());
    if (result->contains("error"))
      return llvm::createStringError((*result)["error"].get<std::string>());
    return *result;
  }

  bool add(const std::string &name, SourceRange range, const Problem &problem,
           const WorkbenchOpener &open, llvm::function_ref<Launchable()> compile) {
    llvm::Expected<Message> result = runInChild(open, compile);
    std::optional<Recording> recording =
        result ? decode((*result)["recording"].get_ref<std::string &>()) : std::nullopt;
    if (!recording) {
      std::string why = result ? "it has overwritten its recording" : toString(result.takeError());
      diagnostics.error(range, "`" + name + "` fails on " + problem.label + ":\n" +
                                   llvm::StringRef(why).rtrim());
      return false;
    }
    recording->title = fmt::format("{} on {}, {}", name, info.name, problem.label);
    recording->isCounted = isEmulated();
    if (!isEmulated())
      recording->eventMicroseconds = (*result)["seconds"].get<double>() * 1e6;
    recordings.push_back(std::move(*recording));
    return true;
  }

  Session &session;
  const TuneOptions &options;
  const DeviceInfo &info;
  const CodeGenerator &plain, &generator;
  Sampling sampling;
  DiagnosticEngine &diagnostics;
};

} // namespace

std::optional<std::vector<Recording>> measure(Session &session, const TuneOptions &options,
                                              tilegpu::Marking marking, Sampling sampling,
                                              DiagnosticEngine &diagnostics) {
  std::optional<std::vector<Workload>> workloads = findWorkloads(session, options, diagnostics);
  auto device = workloads ? findDevice(options, diagnostics) : std::nullopt;
  if (!device)
    return std::nullopt;
  const CodeGenerator &plain = *device->second;
  if (!plain.chip) {
    diagnostics.error("the profiler needs a GPU or the emulator; on the CPU, use perf with "
                      "--line-info");
    return std::nullopt;
  }
  std::unique_ptr<CodeGenerator> generator = instrument(plain, marking, session.sources);
  Profiler profiler(session, options, device->first, plain, *generator, sampling, diagnostics);
  if (!llvm::all_of(*workloads, [&](Workload &each) { return profiler.addKernel(each); }) ||
      !llvm::all_of(session.hostEntries,
                    [&](auto &each) { return profiler.addHostFunction(each); }))
    return std::nullopt;
  return std::move(profiler.recordings);
}

} // namespace tritonc::profile
