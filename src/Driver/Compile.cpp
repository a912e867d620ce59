// `tritonc FILE`: builds the launch plan, and writes it out as files.

#include "Depfile.h"
#include "EarlierOutputs.h"
#include "NativeTargets.h"
#include "Options.h"

#include "Autotune/HostRunner.h"
#include "Build/OutputFiles.h"
#include "Build/Targets.h"
#include "HeaderGen/HeaderGen.h"
#include "NVIDIA/Portability.h"
#include "Profile/Instrument.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

namespace tritonc::driver {
namespace {

namespace path = llvm::sys::path;

std::string getOutputPrefix(const Options &options) {
  const std::string &given = options.compile.outPath;
  if (!given.empty() && !given.ends_with('/') && !llvm::sys::fs::is_directory(given))
    return given;
  llvm::SmallString<128> prefix(given);
  path::append(prefix, path::stem(options.session.source));
  return prefix.str().str();
}

using Marks = std::map<std::string, std::string>;

class Compilation {
public:
  Compilation(Invocation &invocation, Session &session)
      : invocation(invocation), options(invocation.options.compile),
        diagnostics(invocation.diagnostics), session(session),
        prefix(getOutputPrefix(invocation.options)) {}

  bool run() {
    if (!checkNames() || !resolveTargets() || !instrumentTargets())
      return false;
    auto plan = [&](const FunctionSpec &function, const CodeGenerator &target) {
      return planCases(invocation, session, function, getPlain(target));
    };
    auto tune = [&](const HostEntry &entry, const HostSignature &signature,
                    const CodeGenerator &target) {
      return autotune::readHostTuning(session, entry, signature, getPlain(target),
                                      invocation.options.tuneMode, invocation.options.tune,
                                      diagnostics);
    };
    std::optional<HostBuild> host =
        buildHostFunctions(session, targets, tune, options.stages, diagnostics);
    if (!host)
      return false;
    hostFunctions = std::move(host->functions);
    std::optional<Build> build =
        buildPlan(session, targets, plan, options.stages, diagnostics, host->kernels);
    if (!build || !checkClashes(build->plan) ||
        !invocation.succeeded(
            session.times.measure("packaging", [&] { return addImages(*build); })))
      return false;
    addCode(build->plan);
    addStages(*build);
    if (!invocation.succeeded(addDepfile()) ||
        !invocation.succeeded(files.commit(invocation.sources.getLoadedPaths())))
      return false;
    if (options.report)
      printReport(*build, llvm::outs());
    return true;
  }

private:
  bool checkNames() {
    auto check = [&](const auto &function) {
      if (std::string why = whyNameIsTaken(function.name); !why.empty())
        diagnostics.error(
            function.range,
            fmt::format("`{}` cannot name a C function: it is {}; give it a prefix with "
                        "--prefix (PREFIX in CMake), or another name with --out-name",
                        function.name, why));
    };
    llvm::for_each(session.functions, check);
    llvm::for_each(session.hostEntries, check);
    if ((options.split || options.bindsTvmFfi) &&
        path::filename(prefix).find_first_of("\"\n") != llvm::StringRef::npos)
      diagnostics.error("C cannot include a file named " + prefix +
                        ".h; change it with --out-path");
    return !diagnostics.hasErrors();
  }

  bool checkClashes(const LaunchPlan &plan) {
    std::map<std::string, std::string> owners;
    auto claim = [&](const auto &function, const auto &spec) {
      for (const std::string &name : listDeclaredNames(plan, function))
        if (auto [owner, isNew] = owners.try_emplace(name, function.name); !isNew)
          diagnostics.error(spec.range,
                            fmt::format("`{}` and `{}` both need the C name `{}`; rename "
                                        "one in the config file",
                                        owner->second, function.name, name));
    };
    for (auto [function, spec] : llvm::zip(plan.functions, session.functions))
      claim(function, spec);
    for (auto [function, entry] : llvm::zip(hostFunctions, session.hostEntries))
      claim(function, entry);
    return !diagnostics.hasErrors();
  }

  bool resolveTargets() {
    std::vector<const CodeGenerator *> named = options.targets;
    if (named.empty())
      named.push_back(nullptr);
    for (const CodeGenerator *target : named) {
      if (!target && !invocation.succeeded(invocation.findDeviceTarget().moveInto(target)))
        return false;
      if (!llvm::is_contained(targets, target))
        targets.push_back(target);
    }
    if (llvm::count(llvm::map_range(targets, std::mem_fn(&CodeGenerator::backend)), Backend::Cpu) >
        1)
      diagnostics.error("`cpu` and `aarch64` are for different hosts; build a header for each");
    return !diagnostics.hasErrors();
  }

  bool instrumentTargets() {
    const ProfileOptions &wanted = invocation.options.profile;
    if (!wanted.instruments)
      return true;
    for (const CodeGenerator *&target : targets)
      if (target->chip)
        target =
            instrumented.emplace_back(profile::instrument(*target, wanted.marking, session.sources))
                .get();
    if (instrumented.empty())
      diagnostics.error("--profile needs a GPU target; on the CPU, use perf with --line-info");
    return !instrumented.empty();
  }

  /// Tuning times kernels as they are without `--profile`.
  const CodeGenerator &getPlain(const CodeGenerator &target) const {
    return instrumented.empty() ? target : *findGenerator(target.name);
  }

  /// Adds the fatbin, the code objects and the CPU's object, and tells the plan of them.
  llvm::Error addImages(Build &build) {
    EarlierImages earlier(prefix);
    for (const std::string &file : earlier.getPaths())
      files.retire(file, earlier.getRecognizer(file));
    std::string fatbinFile;
    if (!instrumented.empty())
      for (auto [generator, built] : llvm::zip(targets, build.targets))
        marks.push_back(generator->chip ? profile::takeMarks(built.image.binary) : Marks());
    std::vector<DeviceImage> cudaImages;
    for (auto [generator, built] : llvm::zip(targets, build.targets))
      if (generator->backend == Backend::Cuda)
        cudaImages.push_back(asDeviceImage(*generator, built.image));
    for (auto [generator, target, built] : llvm::zip(targets, build.plan.targets, build.targets)) {
      std::string file = getImagePath(prefix, getName(target.backend), target.name);
      target.image = built.image.binary;
      if (target.backend == Backend::Cuda) {
        fatbinFile = file;
        target.isPortable =
            nvidia::servesLaterChips(asDeviceImage(*generator, built.image), cudaImages);
      } else {
        files.add(file, target.image, earlier.getRecognizer(file));
      }
      target.file = path::filename(file);
      if (target.backend != Backend::Cpu)
        if (llvm::Error error = packForHeader(*generator, built.image, session.options.codegen,
                                              options.compress, target.isPortable)
                                    .moveInto(target.image))
          return error;
    }
    if (cudaImages.empty())
      return llvm::Error::success();
    llvm::Expected<std::string> fatbin = nvidia::makeFatbin(cudaImages, session.options.codegen);
    if (fatbin)
      files.add(fatbinFile, std::move(*fatbin), earlier.getRecognizer(fatbinFile));
    return fatbin.takeError();
  }

  void addCode(const LaunchPlan &plan) {
    GeneratedCode code = session.times.measure("header", [&] {
      return generateCode(plan, hostFunctions, path::filename(prefix), options.split,
                          {options.bindsRust, options.bindsTvmFfi}, marks);
    });
    files.add(prefix + ".h", std::move(code.header), isGeneratedHeader);
    auto addOrRetire = [&](const char *suffix, std::string &text, auto isOwn) {
      if (text.empty())
        files.retire(prefix + suffix, isOwn);
      else
        files.add(prefix + suffix, std::move(text), isOwn);
    };
    addOrRetire(".c", code.source, isGeneratedSource);
    addOrRetire(".rs", code.rust, isGeneratedBinding);
    addOrRetire(".ffi.c", code.tvmFfi, isGeneratedBinding);
    files.add(prefix + ".manifest.json", generateManifest(plan, hostFunctions), isManifest);
  }

  void addStages(const Build &build) {
    if (llvm::is_contained(options.stages, "ast")) {
      std::string text;
      llvm::raw_string_ostream os(text);
      session.program->printSyntaxTree(os);
      files.add(prefix + ".source.ast", text, isStage);
    }
    for (auto [target, built] : llvm::zip(build.plan.targets, build.targets)) {
      const char *assembly = target.backend == Backend::Cuda ? "ptx" : "amdgcn";
      if (target.backend != Backend::Cpu && llvm::is_contained(options.stages, assembly))
        files.add(fmt::format("{}.{}.{}", prefix, target.name, assembly), built.image.assembly,
                  isStage);
      for (const std::vector<CompiledKernel> &cases : built.kernels)
        for (const CompiledKernel &kernel : cases)
          for (const auto &[stage, text] : kernel.stages)
            files.add(fmt::format("{}.{}.{}", prefix, target.name, stage), text, isStage);
    }
  }

  llvm::Error addDepfile() {
    if (options.depfile.empty())
      return llvm::Error::success();
    llvm::Expected<std::string> rule =
        makeDepfile(prefix + ".h", invocation.sources.getLoadedPaths(), prefix + ".inputs");
    if (rule)
      files.add(options.depfile, std::move(*rule), isDepfile);
    return rule.takeError();
  }

  Invocation &invocation;
  const CompileOptions &options;
  DiagnosticEngine &diagnostics;
  Session &session;
  std::string prefix;
  std::vector<const CodeGenerator *> targets;
  std::vector<std::unique_ptr<CodeGenerator>> instrumented;
  std::vector<Marks> marks;
  std::vector<HostPlan> hostFunctions;
  OutputFiles files;
};

} // namespace

std::optional<std::vector<PlannedCase>> planCases(Invocation &invocation, Session &session,
                                                  const FunctionSpec &function,
                                                  const CodeGenerator &target) {
  const Options &options = invocation.options;
  return autotune::planCases(session, function, target, options.tuneMode, options.tune,
                             invocation.diagnostics);
}

bool compile(Invocation &invocation) {
  expandNative(invocation.options);
  if (invocation.options.profile.instruments)
    invocation.options.session.cacheFolder.clear();
  std::unique_ptr<Session> session = invocation.openSession();
  return session && Compilation(invocation, *session).run();
}

} // namespace tritonc::driver
