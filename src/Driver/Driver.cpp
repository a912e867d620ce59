#include "Driver/Driver.h"

#include "Options.h"

#include "Build/Parallel.h"
#include "Build/Targets.h"
#include "Support/Workspace.h"

#include "llvm/Support/Signals.h"

#include <fmt/format.h>

#include <csignal>
#include <sys/resource.h>
#include <unistd.h>

namespace tritonc::driver {
namespace {

[[noreturn]] void reportBug(void *) {
  llvm::errs() << "tritonc: internal error: this is a bug in tritonc; please report it, with the "
                  "command line and its inputs\n";
  llvm::sys::PrintStackTrace(llvm::errs());
  _exit(CompilerBug);
}

[[noreturn]] void reportNoMemory() {
  llvm::errs() << "tritonc: error: out of memory\n";
  llvm::sys::RunInterruptHandlers();
  _exit(Failure);
}

void prepareProcess() {
  // LLVM's handler removes half-written outputs, and then passes the signal on to this one.
  Workspace::cleanUpOnSignals();
  llvm::sys::AddSignalHandler(reportBug, nullptr);
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    llvm::errs() << "tritonc: " << reason << "\n";
    std::abort();
  });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { reportNoMemory(); });
  std::set_new_handler(reportNoMemory);
  // A write past the limit on file sizes then fails as any other does.
  std::signal(SIGXFSZ, SIG_IGN);

  rlimit stack{};
  if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < threadStackBytes) {
    stack.rlim_cur = std::min<rlim_t>(threadStackBytes, stack.rlim_max);
    setrlimit(RLIMIT_STACK, &stack);
  }
}

bool flushOutput(Invocation &invocation) {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (error)
    invocation.diagnostics.error("cannot write to standard output: " + error.message());
  return !error;
}

InstanceOptions describeTarget(const CodeGenerator &target) {
  return {.backend = getName(target.backend), .arch = target.arch, .warpSize = target.warpSize};
}

/// All targets share the configs of the first. Config lists and hooks may ask for the target, so
/// another must have each of those configs too, under the same conditions.
bool checkConfigsSuit(const Session &session, const CodeGenerator &first,
                      const CodeGenerator &target, DiagnosticEngine &diagnostics) {
  if (llvm::none_of(session.functions, [&](const FunctionSpec &function) {
        return session.program->hasAutotune(*function.kernel);
      }))
    return true;
  SessionOptions options = session.options;
  options.kernel.findTarget = [&] { return describeTarget(target); };
  DiagnosticEngine attempt;
  std::unique_ptr<Session> other = Session::open(options, session.sources, session.times, attempt);
  if (!other) {
    for (Diagnostic &failure : attempt.getDiagnostics())
      if (failure.severity == Severity::Error)
        diagnostics.report(failure.addNote({}, fmt::format("the target is {}", target.name)));
    return false;
  }
  for (auto [function, theirs] : llvm::zip(session.functions, other->functions))
    for (const TuningConfig &config : function.configs)
      if (!llvm::is_contained(theirs.configs, config)) {
        diagnostics.error(function.range,
                          fmt::format("`{}` has other configs or hooks for {} than for {}, as with "
                                      "{}; build each target by itself",
                                      function.name, target.name, first.name, config.str()));
        return false;
      }
  return true;
}

} // namespace

llvm::Expected<const CodeGenerator *> Invocation::findDeviceTarget() const {
  if (const CodeGenerator *generator = findGenerator(options.tune.device))
    return generator;
  llvm::Expected<DeviceInfo> device = autotune::probeDevice(options.tune);
  if (device)
    return parseTarget(device->target.substr(device->target.find(':') + 1));
  llvm::consumeError(device.takeError());
  return llvm::createStringError("no GPU is attached, so there is no native target; name one, as "
                                 "in --target=sm_90 or --target=cpu");
}

std::unique_ptr<Session> Invocation::openSession() {
  options.session.kernel.findTarget = [this]() -> std::optional<InstanceOptions> {
    const std::vector<const CodeGenerator *> &named = options.compile.targets;
    const CodeGenerator *target = named.empty() ? nullptr : named.front();
    if (!target)
      target = llvm::expectedToOptional(findDeviceTarget()).value_or(nullptr);
    if (!target)
      return std::nullopt;
    return describeTarget(*target);
  };
  std::unique_ptr<Session> session = Session::open(options.session, sources, times, diagnostics);
  if (!session || options.compile.targets.empty())
    return session;
  for (const CodeGenerator *other : llvm::drop_begin(options.compile.targets))
    if (!checkConfigsSuit(*session, *options.compile.targets.front(), *other, diagnostics))
      return nullptr;
  return session;
}

bool Invocation::succeeded(llvm::Error error) {
  bool failed = static_cast<bool>(error);
  llvm::handleAllErrors(
      std::move(error),
      [](const KernelFault &fault) {
        if (llvm::StringRef text = fault.getMessage(); !text.empty())
          llvm::errs() << text.rtrim() << "\n";
      },
      [&](const llvm::ErrorInfoBase &other) { diagnostics.error(other.message()); });
  return !failed;
}

ExitStatus execute(llvm::ArrayRef<const char *> arguments) {
  Invocation invocation;
  std::optional<ExitStatus> status = parseCommandLine(arguments, invocation.options);
  if (!status) {
    setJobLimit(invocation.options.tune.jobs);
    Workspace::setTimeLimit(invocation.options.ptxasSeconds);
    status = invocation.options.command(invocation) ? Success : Failure;
    if (invocation.options.timeReport)
      invocation.times.print(llvm::errs());
  }
  return flushOutput(invocation) ? *status : Failure;
}

int main(int argc, const char *const *argv) {
  prepareProcess();
  return execute({argv + 1, argv + argc});
}

} // namespace tritonc::driver
