#include "Build/Session.h"

#include "CPU/CpuTarget.h"
#include "Diagnostics/MLIRDiagnostics.h"
#include "Serialization.h"
#include "TileGPU/IR/Choices.h"
#include "UnitArguments.h"
#include "WrittenArguments.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tritonc {
namespace {

/// The locations count: assertions and line tables carry them into the code.
std::string printWithLocations(mlir::ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream os(text);
  module.print(os, mlir::OpPrintingFlags().enableDebugInfo().printGenericOpForm());
  return text;
}

void nameConstants(mlir::ModuleOp module, const NamedConstants &constants) {
  std::vector<std::string> words;
  for (const auto &[name, value] : constants)
    words.push_back(name + "=" + value.str());
  module->setAttr(cpu::kConstantsAttr,
                  mlir::StringAttr::get(module.getContext(), llvm::join(words, " ")));
}

/// Whether an entry is for this source. One that is loses its `source`, which has done its job.
bool takeSource(Json &entry, llvm::StringRef config, llvm::StringRef source,
                DiagnosticEngine &diagnostics) {
  const Json *named = entry.find("source");
  if (!named || !named->expect(Json::Kind::String, "`source`", diagnostics))
    return true;
  llvm::SmallString<256> path(named->getString());
  llvm::sys::path::make_absolute(llvm::sys::path::parent_path(config), path);
  if (!llvm::sys::fs::exists(path))
    diagnostics.error(named->range, "there is no file " + path +
                                        "; a source's path starts at the config file's folder");
  std::erase_if(entry.children, [](const Json &member) { return member.getKey() == "source"; });
  return llvm::sys::fs::equivalent(path, source);
}

} // namespace

std::unique_ptr<Session> Session::open(const SessionOptions &options, SourceManager &sources,
                                       TimeReport &times, DiagnosticEngine &diagnostics) {
  std::unique_ptr<Session> session(new Session(options, sources, times));
  session->program = times.measure("parse", [&] {
    return Program::open(options.source, options.program, sources, diagnostics);
  });
  std::optional<Json> config = session->program ? session->readConfig(diagnostics) : std::nullopt;
  if (!config)
    return nullptr;

  KernelFlags flags = options.kernel;
  for (const tilegpu::Choice &choice : tilegpu::allChoices())
    if (choice.isForUsers())
      flags.knownChoices[choice.name.str()] = choice.allowedValues();
  if (options.signature)
    flags.signature = wholeFile(*sources.add("<--signature>", *options.signature));
  if (options.grid)
    flags.grid = wholeFile(*sources.add("<--grid>", *options.grid));
  session->hostEntries = takeHostEntries(*session->program, *config, flags, sources, diagnostics);
  std::optional<std::vector<ConfigEntry>> entries = readEntries(*config, diagnostics);
  if (!entries || diagnostics.hasErrors())
    return nullptr;
  session->entries = std::move(*entries);
  flags.hasHostFunctions = !session->hostEntries.empty();
  if (flags.hasHostFunctions && !flags.kernelName.empty())
    return session;
  auto functions = resolveFunctions(*session->program, session->entries, flags, diagnostics);
  if (!functions)
    return nullptr;
  session->functions = std::move(*functions);
  return session;
}

std::optional<Json> Session::readConfig(DiagnosticEngine &diagnostics) {
  llvm::SmallString<128> beside(options.source);
  llvm::sys::path::replace_extension(beside, "json");
  if (options.config.empty() && !options.signature && llvm::sys::fs::exists(beside))
    configPath = beside.str();
  else if (options.config != "none")
    configPath = options.config;
  if (configPath.empty())
    return Json{.kind = Json::Kind::Object};

  llvm::Expected<const SourceFile *> file = sources.load(configPath);
  if (!file) {
    diagnostics.error(llvm::toString(file.takeError()));
    return std::nullopt;
  }
  std::optional<Json> config = parseJson(**file, sources, diagnostics);
  if (!config || !config->expect(Json::Kind::Object, "a config file", diagnostics))
    return std::nullopt;
  std::erase_if(config->children, [&](Json &entry) {
    return !takeSource(entry, configPath, options.source, diagnostics);
  });
  return config;
}

llvm::Expected<ContentHash> Session::hashToolchain(const CodeGenerator &generator) const {
  llvm::Expected<std::vector<std::string>> tools = generator.findTools(options.codegen);
  if (!tools)
    return tools.takeError();
  ContentHash hash;
  hash.addCompiler().add(generator.name);
  hash.add(fmt::format("{} {}", options.codegen.fpFusion, options.codegen.lineInfo));
  for (const std::string &tool : *tools)
    hash.addFileStamp(tool);
  return hash;
}

llvm::Expected<CompiledKernel> Session::generate(mlir::ModuleOp module, const KernelJob &job,
                                                 const DiagnosticEngine &diagnostics) const {
  GenerationRequest request{.symbol = job.symbol,
                            .config = job.specialization.config,
                            .launch = job.function.launch,
                            .options = options.codegen,
                            .stages = job.stages,
                            .pick = job.pick,
                            .times = &times};
  request.options.fpFusion &= job.mayFuse;
  if (!cache.isEnabled() || job.pick)
    return job.generator.generate(module, request);

  llvm::Expected<ContentHash> hash = hashToolchain(job.generator);
  if (!hash)
    return hash.takeError();
  hash->add(fmt::format("kernel {} {} {} {} {} {} {}", job.symbol, job.mayFuse,
                        request.config.str(), request.launch.cooperative,
                        request.launch.startsEarly(), request.launch.dependent.has_value(),
                        job.stages));
  std::string key = hash->add(printWithLocations(module)).str();
  if (std::optional<std::string> bytes = cache.load(key))
    return deserializeKernel(*bytes);

  size_t reported = diagnostics.getDiagnostics().size();
  llvm::Expected<CompiledKernel> kernel = job.generator.generate(module, request);
  // A hit would hide the warnings.
  if (kernel && diagnostics.getDiagnostics().size() == reported)
    cache.store(key, serialize(*kernel));
  return kernel;
}

std::optional<CompiledKernel> Session::compile(const KernelJob &job,
                                               DiagnosticEngine &diagnostics) const {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  MLIRDiagnosticBridge bridge(context, sources, diagnostics);
  std::optional<Instance> instance = times.measure(
      "front end", [&] { return instantiateWithOnes(*this, job, context, diagnostics); });
  if (!instance)
    return std::nullopt;
  if (job.prepare)
    job.prepare(*instance->module);

  std::string tile;
  if (llvm::is_contained(job.stages, "tile"))
    llvm::raw_string_ostream(tile) << *instance->module << "\n";
  if (!job.generator.chip)
    nameConstants(*instance->module, job.specialization.constants);
  std::vector<unsigned> written = findWrittenArguments(*instance->module);
  unsigned errorsBefore = diagnostics.getErrorCount();
  llvm::Expected<CompiledKernel> kernel = generate(*instance->module, job, diagnostics);
  if (!kernel) {
    std::string message = llvm::toString(kernel.takeError());
    if (diagnostics.getErrorCount() == errorsBefore)
      diagnostics.error(message);
    return std::nullopt;
  }
  kernel->writtenArguments = std::move(written);
  if (!tile.empty())
    kernel->stages[job.symbol + ".tile"] = std::move(tile);
  return std::move(*kernel);
}

llvm::Expected<Image> Session::link(const CodeGenerator &generator,
                                    llvm::ArrayRef<std::string> code) const {
  auto assemble = [&] {
    return times.measure("assembler", [&] { return generator.link(code, options.codegen); });
  };
  if (!cache.isEnabled() || generator.isSimulated)
    return assemble();

  llvm::Expected<ContentHash> hash = hashToolchain(generator);
  if (!hash)
    return hash.takeError();
  hash->add("image");
  for (const std::string &part : code)
    hash->add(part);
  std::string key = hash->str();
  if (std::optional<std::string> bytes = cache.load(key))
    return deserializeImage(*bytes);
  llvm::Expected<Image> image = assemble();
  if (image)
    cache.store(key, serialize(*image));
  return image;
}

} // namespace tritonc
