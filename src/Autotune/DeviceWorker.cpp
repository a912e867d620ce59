#include "DeviceWorker.h"

#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <random>

namespace tritonc::autotune {
namespace {

/// A request is a list of one of these, a problem, a candidate and, to check, its launchable.
enum Request : uint8_t { Prepare, Check, Time, Unload };

template <typename Result>
llvm::Expected<Message> toMessage(llvm::Expected<Result> result) {
  if (!result)
    return result.takeError();
  return Message(*result);
}

llvm::Expected<Message> answer(Workbench &workbench, const Message &request) {
  size_t problem = request[1], candidate = request[2];
  switch (request[0].get<Request>()) {
  case Prepare:
    if (llvm::Error error = workbench.prepare(problem))
      return error;
    break;
  case Check:
    return toMessage(workbench.check(problem, candidate, Launchable::fromMessage(request[3])));
  case Time:
    return toMessage(workbench.time(problem, candidate));
  case Unload:
    workbench.unload(problem, candidate);
    break;
  }
  return Message();
}

/// Opens the device that the options name, or else the first GPU.
llvm::Expected<std::unique_ptr<Device>> openFirst(const TuneOptions &options,
                                                  const DeviceOptions &with) {
  if (!options.device.empty())
    return options.open(options.device, with);
  std::string reasons;
  for (const char *name : {"cuda", "hip"}) {
    llvm::Expected<std::unique_ptr<Device>> device = options.open(name, with);
    if (device)
      return device;
    reasons += (reasons.empty() ? "" : "; ") + llvm::toString(device.takeError());
  }
  return llvm::createStringError("no GPU is attached (" + reasons +
                                 "); for the CPU, pass --device cpu");
}

/// Runs in the child, until the first error.
void serve(const Session &session, const TuneOptions &options, const WorkbenchOpener &openWorkbench,
           Channel &parent) {
  DiagnosticEngine faults;
  auto sendError = [&](llvm::Error error) {
    std::string text = llvm::toString(std::move(error));
    parent.send({{"error", text.empty() ? faults.str() : text}});
  };
  auto device = openFirst(options, {session.sources, faults});
  if (!device)
    return sendError(device.takeError());
  std::unique_ptr<Workbench> workbench = openWorkbench(**device);
  while (std::optional<Message> request = parent.receive()) {
    llvm::Expected<Message> result = answer(*workbench, *request);
    if (!result)
      return sendError(result.takeError());
    parent.send({{"result", *result}});
  }
}

llvm::Expected<Message> receiveResult(ChildProcess &process) {
  std::optional<Message> reply = process.channel.receive();
  if (!reply)
    return llvm::createStringError("its process crashed: " + process.stop());
  if (reply->contains("error"))
    return llvm::createStringError((*reply)["error"].get<std::string>());
  return (*reply)["result"];
}

std::string lockPath(const DeviceInfo &device) {
  llvm::SmallString<128> path;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, path);
  llvm::sys::path::append(path, "tritonc-tune-" + device.target + ".lock");
  return path.str().str();
}

} // namespace

llvm::Expected<DeviceInfo> probeDevice(const TuneOptions &options) {
  auto process = ChildProcess::start([&](Channel &parent) {
    SourceManager sources;
    DiagnosticEngine diagnostics;
    auto device = openFirst(options, {sources, diagnostics});
    if (!device)
      return parent.send({{"error", llvm::toString(device.takeError())}});
    const auto &[name, target, multiprocessors, shared, cache, clock, bandwidth] = (*device)->info;
    parent.send({{"result", {name, target, multiprocessors, shared, cache, clock, bandwidth}}});
  });
  if (!process)
    return process.takeError();
  llvm::Expected<Message> info = receiveResult(**process);
  if (!info)
    return info.takeError();
  return DeviceInfo{(*info)[0], (*info)[1], (*info)[2], (*info)[3],
                    (*info)[4], (*info)[5], (*info)[6]};
}

DeviceWorker::DeviceWorker(const Session &session, const TuneOptions &options,
                           const DeviceInfo &device, WorkbenchOpener openWorkbench,
                           std::function<void()> idle)
    : session(session), options(options), openWorkbench(std::move(openWorkbench)),
      idle(std::move(idle)), lock(lockPath(device)) {}

llvm::Expected<Message> DeviceWorker::call(const Message &request,
                                           std::optional<double> timeoutSeconds) {
  process->channel.send(request);
  Stopwatch waited;
  while (!process->channel.waitUntilReady(/*milliseconds=*/2)) {
    if (timeoutSeconds && waited.seconds() > *timeoutSeconds) {
      process.reset();
      return llvm::createStringError(fmt::format("it hung for {} s", *timeoutSeconds));
    }
    idle();
  }
  llvm::Expected<Message> result = receiveResult(*process);
  if (!result)
    process.reset();
  return result;
}

llvm::Error DeviceWorker::prepare(size_t problem) {
  if (!process) {
    if (llvm::Error error = ChildProcess::start([&](Channel &parent) {
                              serve(session, options, openWorkbench, parent);
                            }).moveInto(process))
      return error;
    groupPrefix = fmt::format("{:08x}.", std::random_device()());
  }
  return call({Prepare, problem, 0}, std::nullopt).takeError();
}

llvm::Expected<std::string> DeviceWorker::check(size_t problem, size_t candidate,
                                                const Launchable &launchable) {
  llvm::Expected<Message> group =
      call({Check, problem, candidate, launchable.toMessage()}, options.timeoutSeconds);
  if (!group)
    return group.takeError();
  return groupPrefix + group->dump();
}

llvm::Expected<double> DeviceWorker::time(size_t problem, size_t candidate) {
  llvm::Expected<Message> seconds = call({Time, problem, candidate}, options.timeoutSeconds);
  if (!seconds)
    return seconds.takeError();
  return seconds->get<double>();
}

void DeviceWorker::unload(size_t problem, size_t candidate) {
  if (process)
    llvm::consumeError(call({Unload, problem, candidate}, std::nullopt).takeError());
}

llvm::Expected<double> DeviceWorker::measure(size_t problem, const Launchable &launchable) {
  if (!launchable.error.empty())
    return llvm::createStringError(launchable.error);
  auto turn = takeTurn();
  if (llvm::Error error = prepare(problem))
    return error;
  if (llvm::Error error = check(problem, 0, launchable).takeError())
    return error;
  std::vector<double> samples;
  for (Stopwatch spent; !isEnough(samples.size(), spent.seconds());)
    if (llvm::Error error = time(problem, 0).moveInto(samples.emplace_back()))
      return error;
  return median(samples);
}

double median(std::vector<double> samples) {
  llvm::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

bool isEnough(size_t samples, double seconds) {
  return samples >= 60 || (samples >= 9 && seconds > 0.04) || (samples >= 3 && seconds > 0.5);
}

} // namespace tritonc::autotune
