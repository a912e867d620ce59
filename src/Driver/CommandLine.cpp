#include "CExpressions.h"
#include "Options.h"

#include "Build/Targets.h"
#include "TileGPU/IR/Choices.h"

#include "tritonc/Launcher/Recording.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tritonc::driver {
namespace {

[[noreturn]] void reject(const llvm::Twine &flag, const llvm::Twine &why) {
  throw CLI::ValidationError(flag.str(), why.str());
}

/// Adds options to one section of the help.
class Section {
public:
  Section(CLI::App &app, const char *title) : app(app), title(title) {}

  CLI::Option *flag(const char *names, bool &value, const char *help) {
    return app.add_flag(names, value, help)->group(title);
  }

  /// A flag and its negation, which leave `value` empty if neither is given.
  CLI::Option *flag(const char *names, std::optional<bool> &value, const char *help) {
    return app.add_flag_function(
                  names, [&value](int64_t count) { value = count > 0; }, help)
        ->group(title);
  }

  /// `take` gets each value that is given.
  CLI::Option *option(const char *names, const char *type, const std::string &help,
                      const std::function<void(const std::string &)> &take) {
    CLI::callback_t takeAll = [take](const CLI::results_t &values) {
      llvm::for_each(values, take);
      return true;
    };
    return app.add_option(names, takeAll, help)->type_name(type)->take_all()->group(title);
  }

  template <typename Text>
  CLI::Option *text(const char *names, const char *type, Text &value, const char *help) {
    return option(names, type, help, [&value](const std::string &given) { value = given; });
  }

  template <typename Number>
  CLI::Option *number(const char *names, Number &value, uint64_t least, uint64_t most,
                      const char *help) {
    return option(names, "N", help, [=, &value](llvm::StringRef given) {
      uint64_t parsed = 0;
      if (given.getAsInteger(10, parsed) || parsed < least || parsed > most)
        reject(longName(names),
               fmt::format("`{}` is not a number from {} to {}", given.str(), least, most));
      value = parsed;
    });
  }

  template <typename Number>
  CLI::Option *seconds(const char *name, Number &value, const char *help) {
    return option(name, "SECONDS", help, [=, &value](llvm::StringRef given) {
      double parsed = 0;
      if (given.getAsDouble(parsed) || !(parsed > 0))
        reject(name, "`" + given + "` is not a positive number of seconds");
      value = parsed;
    });
  }

  CLI::Option *pairs(const char *names, const char *type, std::vector<NamedText> &list,
                     const char *help) {
    return option(names, type, help, [=, &list](llvm::StringRef given) {
      auto [name, value] = given.split('=');
      if (name.empty() || !given.contains('='))
        reject(longName(names), "`" + given + "` is not of the form " + type);
      list.emplace_back(name, value);
    });
  }

private:
  static llvm::StringRef longName(llvm::StringRef names) {
    return names.substr(names.rfind(',') + 1);
  }

  CLI::App &app;
  const char *title;
};

void takeChoice(llvm::StringRef given, std::map<std::string, int> &choices) {
  auto [name, text] = given.split('=');
  const tilegpu::Choice *choice = tilegpu::findChoice(name);
  if (!choice || !choice->isForUsers())
    reject("--choice", "unknown choice `" + name + "`; --list-choices shows them");
  int &value = choices[name.str()];
  if (text.getAsInteger(10, value) || !llvm::is_contained(choice->allowedValues(), value))
    reject("--choice", fmt::format("`{}` is one of {}", name.str(), choice->describeValues(", ")));
}

[[noreturn]] void listChoices() {
  for (const tilegpu::Choice &choice : tilegpu::allChoices())
    if (choice.isForUsers())
      llvm::outs() << fmt::format("{} {} {}\n", choice.name.str(), choice.describeValues(","),
                                  choice.meaning.str());
  throw CLI::Success();
}

void addSourceOptions(CLI::App &app, ProgramOptions &program) {
  Section section(app, "Source");
  section.option("-I", "DIR", "Search this folder for imports",
                 [&](const std::string &root) { program.importRoots.push_back(root); });
  section.pairs("-D", "NAME=VALUE", program.defines, "Set a module-level name");
}

void addKernelOptions(CLI::App &app, SessionOptions &session) {
  KernelFlags &kernel = session.kernel;
  Section section(app, "Kernel");
  section.text("-n,--kernel-name", "NAME", kernel.kernelName,
               "Pick one kernel, host function or config entry");
  section.text("--out-name", "NAME", kernel.outName, "Its C function's name; also -on");
  section.text("--prefix", "TEXT", kernel.prefix, "Goes before each C function's name");
  section.text("-s,--signature", "LIST", session.signature,
               "A type or a constant for each parameter: '*fp32:16, i32, 128'");
  section.option("-g,--grid", "LIST", "One to three sides: 'cdiv(n, BLOCK)'",
                 [&](llvm::StringRef given) { session.grid = respellAsPython(given); });
  section.number("-w,--num-warps", kernel.numWarps, 1, 32, "Warps per program (default: 4)")
      ->check(CLI::IsMember({"1", "2", "4", "8", "16", "32"}).description(""));
  section.number("--num-stages", kernel.numStages, 0, 64, "Pipeline depth (default: 3); also -ns");
  section.text("--config", "FILE", session.config,
               "The config file, or `none` (default: STEM.json)");
  section.option("--choice", "NAME=N", "Override a decision of the cost model",
                 [&](const std::string &given) { takeChoice(given, kernel.choices); });
  app.add_flag_callback("--list-choices", listChoices, "List those decisions")->group("Kernel");
  section.flag("--launch-cooperative-grid", kernel.launch.cooperative,
               "Keep all programs resident at once");
  section.flag("--no-hooks", kernel.skipsHooks,
               "Leave pruning, hooks and the heuristics of run-time parameters to the caller");
  section.flag("--launch-pdl,!--no-launch-pdl", kernel.launch.dependent,
               "Overlap a launch with the kernel ahead of it (the default)");
  section.flag("--debug", session.debug, "Keep `assert` and `tl.device_assert`");
}

void addCompilerOptions(CLI::App &app, Options &options) {
  SessionOptions &session = options.session;
  Section section(app, "Compiler");
  section.number("-j,--jobs", options.tune.jobs, 1, 4096, "Threads (default: one per core)");
  section.flag("--line-info", session.codegen.lineInfo, "Keep source lines for profilers");
  section.flag("--fp-fusion,!--no-fp-fusion", session.codegen.fpFusion,
               "Fuse multiplies with adds (default)");
  section.text("--ptxas", "FILE", session.codegen.assemblerPath, "NVIDIA's assembler");
  section.seconds("--ptxas-timeout", options.ptxasSeconds, "The limit for one run of it (600)");
  section.text("--libdevice", "FILE", session.codegen.mathLibraryPath, "NVIDIA's math library");
  section.text("--rocm-device-libs", "DIR", session.codegen.deviceLibraryFolder,
               "The folder of AMD's ocml.bc and ockl.bc");
  session.cacheFolder = Cache::getDefaultFolder();
  section.text("--cache-dir", "DIR", session.cacheFolder, "Default: ~/.cache/tritonc");
  section.number("--cache-size", session.cacheMebibytes, 1, 1 << 30,
                 "Its limit in MiB (default: 1024)");
  app.add_flag_callback(
         "--no-cache", [&] { session.cacheFolder.clear(); }, "Use no cache")
      ->group("Compiler");
  section.flag("--time-report", options.timeReport, "Show the time of each stage");
}

/// What every command that compiles takes.
void addSessionOptions(CLI::App &app, Options &options) {
  app.add_option("FILE", options.session.source, "Triton source")->type_name("")->required();
  addKernelOptions(app, options.session);
  addSourceOptions(app, options.session.program);
  addCompilerOptions(app, options);
}

/// What every command that reads stored results takes.
void addStoredOptions(CLI::App &app, autotune::TuneOptions &tune) {
  Section section(app, "Tuning");
  section.text("--tuned-file", "FILE", tune.tunedFile, "Stored results (default: STEM.tuned.json)");
  section.text("--tuned-for", "DEVICE", tune.tunedFor,
               "Use those of a device with this in its name");
}

void addSweepOptions(Section &section, autotune::TuneOptions &tune) {
  section.seconds("--budget", tune.budgetSeconds, "Start no candidate after this long");
  section.seconds("--timeout", tune.timeoutSeconds, "When a launch counts as hung (default: 60)");
}

void addTunedOptions(CLI::App &app, Options &options) {
  addStoredOptions(app, options.tune);
  Section section(app, "Tuning");
  addSweepOptions(section, options.tune);
  section.option("--tune", "MODE", "When to sweep: auto (default), always or never",
                 [&](const std::string &mode) {
                   using enum autotune::TuneMode;
                   if (!llvm::is_contained({"auto", "always", "never"}, mode))
                     reject("--tune", "`" + mode + "` is not auto, always or never");
                   options.tuneMode = mode == "auto" ? Auto : mode == "always" ? Always : Never;
                 });
}

/// Null for "native".
const CodeGenerator *takeTarget(llvm::StringRef name) {
  const CodeGenerator *target = nullptr;
  if (name.trim() != "native")
    if (llvm::Error error = parseTarget(name.trim()).moveInto(target))
      reject("--target", llvm::toString(std::move(error)));
  return target;
}

void addDeviceOption(Section &section, std::string &device, const char *help) {
  // Options are taken in the order of their definitions, so --device wins.
  section.option("-t,--target", "LIST", "Without --device: use a device of the first one's kind",
                 [&](llvm::StringRef list) {
                   const CodeGenerator *target = takeTarget(list.split(',').first);
                   if (target)
                     device = getName(target->backend);
                 });
  section.option("-d,--device", "NAME", help, [&](llvm::StringRef name) {
    const CodeGenerator *generator = findGenerator(name);
    if (name != "cuda" && name != "hip" &&
        !(generator && (generator->isSimulated || !generator->chip)))
      reject("--device", "unknown device `" + name +
                             "`; the devices are interpreter, cpu, cuda, "
                             "hip, cuda:TARGET, and emulate:TARGET for any GPU target");
    device = name;
  });
}

void addMarksOption(Section &section, ProfileOptions &profile) {
  section.option("--marks", "KIND", "What to time besides scopes: auto (default), waits or lines",
                 [&](const std::string &kind) {
                   using enum tilegpu::Marking;
                   if (!llvm::is_contained({"auto", "waits", "lines"}, kind))
                     reject("--marks", "`" + kind + "` is not auto, waits or lines");
                   profile.marking = kind == "auto" ? Auto : kind == "waits" ? Waits : Lines;
                 });
}

void addCompileOptions(CLI::App &app, Options &options) {
  CompileOptions &compile = options.compile;
  Section section(app, "Output");
  std::string targets = llvm::join(listTargets(), " ") + " native (default)";
  section.option("-t,--target", "LIST", targets, [&](llvm::StringRef list) {
    for (llvm::StringRef name : llvm::split(list, ',')) {
      compile.targets.push_back(takeTarget(name));
    }
  });
  section.text("-o,--out-path", "PATH", compile.outPath, "A prefix or a folder (default: STEM)");
  section.flag("--split", compile.split, "Write a short header and a .c file");
  section.option("--bindings", "LIST", "Also write: rust (implies --split) tvm-ffi",
                 [&](llvm::StringRef list) {
                   for (llvm::StringRef name : llvm::split(list, ',')) {
                     if (name = name.trim(); name != "rust" && name != "tvm-ffi")
                       reject("--bindings", "`" + name + "` is not rust or tvm-ffi");
                     (name == "rust" ? compile.bindsRust : compile.bindsTvmFfi) = true;
                   }
                   compile.split |= compile.bindsRust;
                 });
  section.flag("--compress,!--no-compress", compile.compress,
               "Compress the GPU code in the header (default)");
  section.option(
      "--emit", "LIST", "Also write: ast tile tilegpu llvm ptx amdgcn", [&](llvm::StringRef list) {
        for (llvm::StringRef stage : llvm::split(list, ',')) {
          if (!llvm::is_contained({"ast", "tile", "tilegpu", "llvm", "ptx", "amdgcn"}, stage))
            reject("--emit", "`" + stage + "` is not ast, tile, tilegpu, llvm, ptx or amdgcn");
          compile.stages.emplace_back(stage);
        }
      });
  section.text("--depfile", "FILE", compile.depfile, "Write the inputs as a Make rule");
  section.flag("--report", compile.report, "Show resources, and why a fast path was not taken");
  section.flag("--profile", options.profile.instruments, "Let the program record its GPU kernels");
  addMarksOption(section, options.profile);
  addSessionOptions(app, options);
  addTunedOptions(app, options);
}

void addRunOptions(CLI::App &app, Options &options) {
  Section section(app, "Launch");
  addDeviceOption(section, options.tune.device,
                  "interpreter (default), cpu, cuda, cuda:TARGET, hip or emulate:TARGET");
  options.tune.device = "interpreter";
  section.pairs("--arg", "NAME=VALUE", options.run.arguments,
                "A scalar; for a pointer, @FILE.npy or OTHER[+N] within another's array");
  section.pairs("--save", "NAME=FILE", options.run.saves, "Write an array after the launch");
  section.text("--variant", "LABEL|N", options.run.variant,
               "Which entry point, of those whose guard holds");
  section.number("--seed", options.run.seed, 0, UINT64_MAX, "Picks the emulator's order of warps");
  section.flag("--allow-unwritten", options.run.allowsUnwritten,
               "The emulator only warns of reads of shared or tensor memory that nothing wrote");
  section.option("--sanitize", "fp|nan",
                 "fp: compute floats in an exact algebra; nan: find where a NaN is made",
                 [&](const std::string &kind) {
                   if (kind != "fp" && kind != "nan")
                     reject("--sanitize", "`" + kind + "` is not fp or nan");
                   if (!options.run.sanitize.empty() && options.run.sanitize != kind)
                     reject("--sanitize", "fp has no NaNs, so it cannot go with nan");
                   options.run.sanitize = kind;
                 });
  section.flag("--report", options.run.report, "Show the variant that runs, and its fast paths");
  addSessionOptions(app, options);
  addStoredOptions(app, options.tune);
  Section(app, "Tuning")
      .option("--tune", "MODE", "Has no effect: a launch never sweeps", [](llvm::StringRef) {});
  // The device is open by the time its cases are planned, and a sweep needs it closed.
  options.tuneMode = autotune::TuneMode::Never;
}

void addBatchOptions(CLI::App &app, Options &options) {
  app.add_option("FILE", options.files,
                 "Each line has the arguments of one `tritonc run` (default: standard input)")
      ->type_name("")
      ->expected(1);
}

void addCheckOptions(CLI::App &app, Options &options) {
  app.add_option("FILE", options.files, "Triton sources")->type_name("")->required();
  Section(app, "Output")
      .flag("--json", options.printsJson, "Print the messages and counts as JSON");
  Section section(app, "Host functions");
  section.option("-t,--target", "LIST",
                 "Evaluate the host functions for these, and not the kernels",
                 [&](llvm::StringRef list) {
                   for (llvm::StringRef name : llvm::split(list, ','))
                     options.compile.targets.push_back(takeTarget(name));
                 });
  section.text("-n,--kernel-name", "NAME", options.session.kernel.kernelName, "Pick one of them");
  section.text("--config", "FILE", options.session.config,
               "The config file, or `none` (default: STEM.json)");
  addSourceOptions(app, options.session.program);
  // They have no effect here, but a script may pass them to every command.
  addCompilerOptions(app, options);
}

void addServerOptions(CLI::App &app, Options &options) {
  Section section(app, "Kernels");
  section.option(
      "-t,--target", "NAME", "Evaluate them for this (default: sm_90)",
      [&](llvm::StringRef name) { options.compile.targets.push_back(takeTarget(name)); });
  section.text("--config", "FILE", options.session.config,
               "The config file, or `none` (default: each source's STEM.json)");
  addSourceOptions(app, options.session.program);
  // VS Code's client passes it.
  app.add_flag("--stdio")->group("");
}

constexpr const char *timedDeviceHelp =
    "cuda, hip, cpu or a simulated one (default: the first GPU)";

void addTuneOptions(CLI::App &app, Options &options) {
  autotune::TuneOptions &tune = options.tune;
  Section section(app, "Sweep");
  addDeviceOption(section, tune.device, timedDeviceHelp);
  section.option("--attached", "LIST", "Tune on each device here that is one of these targets",
                 [&options](llvm::StringRef list) {
                   for (llvm::StringRef target : llvm::split(list, ','))
                     options.attached.push_back(target.str());
                 });
  addSweepOptions(section, tune);
  section.flag("--exhaustive", tune.exhaustive, "Time every candidate as a finalist");
  section.option("--shard", "I/N", "Sweep one part of N, counted from 0 or from 1",
                 [&](llvm::StringRef given) {
                   auto [part, parts] = given.split('/');
                   if (part.getAsInteger(10, tune.shard) || parts.getAsInteger(10, tune.shards) ||
                       tune.shards == 0 || tune.shard > tune.shards)
                     reject("--shard", "`" + given + "` is not I/N, with I from 0 to N");
                   tune.shard %= tune.shards;
                 });
  section.text("--tuned-file", "FILE", tune.tunedFile, "Where to store (default: STEM.tuned.json)");
  addSessionOptions(app, options);
}

void addBenchOptions(CLI::App &app, Options &options) {
  Section section(app, "Timing");
  addDeviceOption(section, options.tune.device, timedDeviceHelp);
  section.seconds("--timeout", options.tune.timeoutSeconds,
                  "When a launch counts as hung (default: 60)");
  section.text("--json", "FILE", options.bench.json, "Also write the results as JSON");
  section.text("--svg", "FILE", options.bench.svg, "Also plot them over the problems");
  addSessionOptions(app, options);
  addStoredOptions(app, options.tune);
}

void addProfileOptions(CLI::App &app, Options &options) {
  ProfileOptions &profile = options.profile;
  Section section(app, "Profile");
  addDeviceOption(section, options.tune.device,
                  "cuda, hip or emulate:TARGET (default: the first GPU)");
  section.text("-o,--trace", "FILE", profile.trace, "Also write a Chrome trace, for Perfetto");
  section.text("--svg", "FILE", profile.svg, "Also draw a timeline");
  addMarksOption(section, profile);
  section.number("--blocks", profile.blocks, 1, TRC_MOST_BLOCKS,
                 "Trace this many of a launch's (default: 8)");
  section.number("--records", profile.records, 1, TRC_MOST_RECORDS,
                 "The room for each warp (default: 8192)");
  section.seconds("--timeout", options.tune.timeoutSeconds,
                  "When a problem counts as hung (default: 60)");
  addSessionOptions(app, options);
  app.get_option("FILE")->description("Triton source, or a recording that a program has saved");
  addStoredOptions(app, options.tune);
}

void addMergeOptions(CLI::App &app, Options &options) {
  app.add_option("FILE", options.files, "Results of shards, or of other devices")
      ->type_name("")
      ->required();
  Section(app, "Output")
      .text("-o,--tuned-file", "FILE", options.tune.tunedFile,
            "The file to add them to (default: STEM.tuned.json)");
}

struct CommandInfo {
  llvm::StringRef name;
  const char *summary;
  Command *command;
  void (*addOptions)(CLI::App &, Options &);
};

/// The first is the default.
constexpr CommandInfo commands[] = {
    {"compile", "Compile Triton kernels into a C header", compile, addCompileOptions},
    {"run", "Launch one kernel on .npy arrays", run, addRunOptions},
    {"batch", "Do many runs in one process", batch, addBatchOptions},
    {"tune", "Time each config on a device, and store the winners", tune, addTuneOptions},
    {"merge", "Join the tuning results of shards or devices", merge, addMergeOptions},
    {"bench", "Time kernels against the device's limits", bench, addBenchOptions},
    {"profile", "Time the inside of kernels, by source line", showProfile, addProfileOptions},
    {"check", "Resolve every name in each kernel, with no signature", check, addCheckOptions},
    {"lsp", "Serve an editor, on standard input and output", serve, addServerOptions},
};

std::string listCommands() {
  std::string text = "Commands (see tritonc COMMAND --help):";
  for (const CommandInfo &info : commands)
    text += fmt::format("\n  {:<10}{}", info.name.str(), info.summary);
  return text;
}

/// Respells what Triton's own tool accepts and CLI11 does not: `-on`, `-ns` and `-w=4`.
void append(std::vector<std::string> &words, llvm::StringRef word) {
  auto [flag, value] = word.split('=');
  if (flag != "-on" && flag != "-ns" && !(flag.size() == 2 && flag[0] == '-')) {
    words.emplace_back(word);
    return;
  }
  words.emplace_back(flag == "-on" ? "--out-name" : flag == "-ns" ? "--num-stages" : flag);
  if (word.contains('='))
    words.emplace_back(value);
}

std::string describeExtras(const CLI::App &app) {
  std::string extra = app.remaining().front();
  if (!extra.starts_with("-"))
    return "unexpected argument `" + extra + "`; this command takes one source file";
  std::vector<std::string> names;
  for (const CLI::Option *option : app.get_options())
    names.push_back(option->get_name());
  llvm::StringRef flag = llvm::StringRef(extra).split('=').first;
  return "unknown option `" + flag.str() + "`" +
         didYouMean(flag, std::vector<llvm::StringRef>(names.begin(), names.end()));
}

} // namespace

std::optional<ExitStatus> parseCommandLine(llvm::ArrayRef<const char *> arguments,
                                           Options &options) {
  const CommandInfo *info = llvm::find_if(commands, [&](const CommandInfo &candidate) {
    return !arguments.empty() && candidate.name == arguments[0];
  });
  bool isNamed = info != std::end(commands);
  info = isNamed ? info : commands;
  CLI::App app(info->summary, isNamed ? "tritonc " + info->name.str() : "tritonc");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "tritonc " TRITONC_VERSION);
  if (!isNamed)
    app.footer(listCommands());
  options.command = info->command;
  info->addOptions(app, options);

  std::vector<std::string> words;
  for (const char *word : arguments.drop_front(isNamed))
    append(words, word);
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
    return std::nullopt;
  } catch (const CLI::Success &finished) {
    std::ostringstream text;
    app.exit(finished, text);
    llvm::outs() << text.str();
    return Success;
  } catch (const CLI::ParseError &error) {
    llvm::errs() << "tritonc: error: "
                 << (app.remaining_size() ? describeExtras(app) : error.what()) << "\nRun `"
                 << app.get_name() << " --help` for the options.\n";
    return WrongUsage;
  }
}

} // namespace tritonc::driver
