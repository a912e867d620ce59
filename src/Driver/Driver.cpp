#include "tritonc/Driver/Driver.h"

#include "Options.h"

#include "Support/Workspace.h"
#include "tritonc/Build/Parallel.h"
#include "tritonc/Build/Targets.h"

#include "llvm/Support/Signals.h"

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

} // namespace

llvm::Expected<const CodeGenerator *> Invocation::findDeviceTarget() const {
  if (const CodeGenerator *generator = findGenerator(options.tune.device))
    return generator;
  llvm::Expected<DeviceInfo> device = autotune::probeDevice(options.tune);
  if (device)
    return parseTarget(device->target);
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
    return InstanceOptions{
        .backend = getName(target->backend), .arch = target->arch, .warpSize = target->warpSize};
  };
  return Session::open(options.session, sources, times, diagnostics);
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
