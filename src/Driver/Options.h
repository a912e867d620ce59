#ifndef TRITONC_DRIVER_OPTIONS_H
#define TRITONC_DRIVER_OPTIONS_H

#include "Autotune/Autotune.h"
#include "TileGPU/Transforms/PlaceMarks.h"

namespace tritonc::driver {

enum ExitStatus : int { Success = 0, Failure = 1, WrongUsage = 2, CompilerBug = 70 };

using NamedText = std::pair<std::string, std::string>;

struct CompileOptions {
  /// Null stands for the attached GPU's, which is the default.
  std::vector<const CodeGenerator *> targets;
  std::string outPath;
  std::vector<std::string> stages;
  std::string depfile;
  bool split = false;
  bool compress = true;
  bool bindsRust = false;
  bool bindsTvmFfi = false;
  bool report = false;
};

struct RunOptions {
  std::vector<NamedText> arguments;
  std::vector<NamedText> saves;
  /// A label or a number; empty for the entry point that a stub would pick.
  std::string variant;
  bool report = false;
  uint64_t seed = 0;
  bool allowsUnwritten = false;
  /// "fp", "nan" or empty.
  std::string sanitize;
};

struct ProfileOptions {
  /// `--profile`, for a compile.
  bool instruments = false;
  tilegpu::Marking marking = tilegpu::Marking::Auto;
  std::optional<uint32_t> blocks, records;
  /// Each is written unless its path is empty.
  std::string trace, svg;
};

struct Invocation;
/// Returns false after reporting why.
using Command = bool(Invocation &);

/// The command line.
struct Options {
  Command *command = nullptr;
  SessionOptions session;
  CompileOptions compile;
  RunOptions run;
  ProfileOptions profile;
  autotune::TuneMode tuneMode = autotune::TuneMode::Auto;
  /// Its `device` and `jobs` serve every command.
  autotune::TuneOptions tune;
  std::vector<std::string> attached;
  autotune::BenchFiles bench;
  /// For the commands that take several.
  std::vector<std::string> files;
  /// `check --json`.
  bool printsJson = false;
  bool timeReport = false;
  double ptxasSeconds = 600;
};

/// A command's inputs, and the state that outlives it.
struct Invocation {
  std::unique_ptr<Session> openSession();
  /// The generator for `--device`, or else for the attached GPU, which this leaves unopened.
  llvm::Expected<const CodeGenerator *> findDeviceTarget() const;
  /// Reports the error, if it is one.
  bool succeeded(llvm::Error error);

  Options options;
  SourceManager sources;
  TimeReport times;
  DiagnosticEngine diagnostics{&llvm::errs()};
};

/// Returns the exit status if there is nothing more to do, as after `--help` or a mistake.
std::optional<ExitStatus> parseCommandLine(llvm::ArrayRef<const char *> arguments,
                                           Options &options);

/// Does what a command line says.
ExitStatus execute(llvm::ArrayRef<const char *> arguments);

Command compile, run, batch, check, tune, bench, merge, serve, showProfile;

/// What to build of a function for a target.
std::optional<std::vector<PlannedCase>> planCases(Invocation &invocation, Session &session,
                                                  const FunctionSpec &function,
                                                  const CodeGenerator &target);

/// For `--report`.
void printReport(const Build &build, llvm::raw_ostream &os);

} // namespace tritonc::driver

#endif
