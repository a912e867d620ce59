#include "SourceLibrary.h"

#include "KernelLibrary.h"
#include "Syntax/Parser.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tritonc::frontend {

using llvm::StringRef;

// The files in Prelude/.
extern const std::string_view classesSource, methodsSource, blocksSource, builtinsSource, dotSource,
    hooksSource, hostSource, inductorSource, languageSource, raggedSource, randomSource,
    reductionsSource, semanticSource, standardSource, tritonSource, versionsSource;
extern const std::string_view callsSource, compiledSource, kernelsSource, launchSource,
    matricesSource, operationsSource, operatorsSource, platformSource, tensorSource, torchSource;
namespace gluon {
extern const std::string_view amdSource, assemblySource, cdna5Source, coreSource, inferenceSource,
    layoutsSource, memorySource, nvidiaSource, packageSource, placementsSource;
extern const std::string_view clusterSource, mbarriersSource, packedSource, tcgen05Source,
    tmaSource, tmemSource;
} // namespace gluon

static constexpr llvm::StringLiteral preludePath = "<prelude>";

bool isPrelude(const SourceFile *file) { return file && file->getPath() == preludePath; }

SourceLibrary::SourceLibrary(const SourceFile &main, ProgramOptions programOptions,
                             SourceManager &sources)
    : main(main), options(std::move(programOptions)), sources(sources) {
  llvm::SmallString<256> directory(main.getPath());
  (void)llvm::sys::fs::make_absolute(directory);
  llvm::sys::path::remove_dots(directory, /*remove_dot_dot=*/true);
  llvm::sys::path::remove_filename(directory);
  if (llvm::sys::fs::exists(directory + "/__init__.py"))
    lastResort = directory.str();
  else
    roots.emplace_back(directory);
  // A folder without `__init__.py` can be part of a package too, so look past a few.
  constexpr int maxGap = 2;
  StringRef top = directory;
  int gap = 0;
  for (StringRef folder = directory; gap <= maxGap && llvm::sys::path::has_parent_path(folder);
       folder = llvm::sys::path::parent_path(folder)) {
    gap = llvm::sys::fs::exists(folder + "/__init__.py") ? 0 : gap + 1;
    if (gap == 0)
      top = llvm::sys::path::parent_path(folder);
  }
  if (top != directory)
    roots.insert(roots.begin(), top.str());
  llvm::append_range(roots, options.importRoots);
}

std::optional<StringRef> SourceLibrary::useDefine(StringRef name) {
  for (const auto &[key, text] : llvm::reverse(options.defines))
    if (key == name) {
      usedDefines.insert(name);
      return text;
    }
  return std::nullopt;
}

std::vector<std::string> SourceLibrary::getUnusedDefines() const {
  std::vector<std::string> names;
  for (const std::string &name : llvm::make_first_range(options.defines))
    if (!usedDefines.contains(name) && !llvm::is_contained(names, name) && name != "__sanitize__")
      names.push_back(name);
  return names;
}

const SourceLibrary::Tree &SourceLibrary::parse(const SourceFile &file) {
  auto [entry, isNew] = trees.try_emplace(&file);
  if (isNew) {
    DiagnosticEngine errors;
    entry->second.body = parseModule(file, arena, errors, /*defersBodies=*/&file != &main);
    entry->second.errors = errors.getDiagnostics();
  }
  return entry->second;
}

const SourceLibrary::Place &SourceLibrary::examine(const llvm::Twine &path) {
  llvm::SmallString<256> buffer;
  auto [entry, isNew] = places.try_emplace(path.toStringRef(buffer));
  Place &place = entry->second;
  if (!isNew)
    return place;
  namespace fs = llvm::sys::fs;
  StringRef written = entry->getKey();
  StringRef folder = llvm::sys::path::parent_path(written);
  StringRef name = llvm::sys::path::filename(written);
  place.canonical = written.str();
  if (written.starts_with(builtInRoot)) {
    bool isFolder = (kernelLibraryFolder + "/").str().starts_with(place.canonical + "/");
    place.type = isFolder ? fs::file_type::directory_file : fs::file_type::file_not_found;
    for (const LibraryFile &file : getKernelLibraryFiles())
      if (folder == kernelLibraryFolder && name == file.name) {
        place.type = fs::file_type::regular_file;
        sources.add(written, file.text);
      }
    return place;
  }
  place.type = fs::get_file_type(written, /*Follow=*/false);
  // Resolving a path asks about each folder in it, so build on the answer for the last one.
  llvm::SmallString<256> resolved;
  if (place.type == fs::file_type::symlink_file || folder.empty() || name == "." || name == "..") {
    place.type = fs::get_file_type(written);
    if (!fs::real_path(written, resolved))
      place.canonical = resolved.str();
  } else {
    llvm::sys::path::append(resolved, examine(folder).canonical, name);
    place.canonical = resolved.str();
  }
  return place;
}

const SourceFile *SourceLibrary::findPrelude(StringRef module) {
  const std::pair<StringRef, std::string_view> files[] = {
      {"_classes", classesSource},
      {"_methods", methodsSource},
      {"builtins", builtinsSource},
      {"triton", tritonSource},
      {"_blocks", blocksSource},
      {"_language", languageSource},
      {"_dot", dotSource},
      {"_hooks", hooksSource},
      {"_host", hostSource},
      {"_inductor", inductorSource},
      {"_random", randomSource},
      {"_standard", standardSource},
      {"_reductions", reductionsSource},
      {"_ragged", raggedSource},
      {"_semantic", semanticSource},
      {"_versions", versionsSource},
      {"_gluon_amd", gluon::amdSource},
      {"_gluon_assembly", gluon::assemblySource},
      {"_gluon_cdna5", gluon::cdna5Source},
      {"_gluon_core", gluon::coreSource},
      {"_gluon_inference", gluon::inferenceSource},
      {"_gluon_layouts", gluon::layoutsSource},
      {"_gluon_memory", gluon::memorySource},
      {"_gluon_nvidia", gluon::nvidiaSource},
      {"_gluon_package", gluon::packageSource},
      {"_gluon_placements", gluon::placementsSource},
      {"_gluon_cluster", gluon::clusterSource},
      {"_gluon_mbarriers", gluon::mbarriersSource},
      {"_gluon_packed", gluon::packedSource},
      {"_gluon_tcgen05", gluon::tcgen05Source},
      {"_gluon_tma", gluon::tmaSource},
      {"_gluon_tmem", gluon::tmemSource},
      {"_calls", callsSource},
      {"_compiled", compiledSource},
      {"_kernels", kernelsSource},
      {"_launch", launchSource},
      {"_matrices", matricesSource},
      {"_operations", operationsSource},
      {"_operators", operatorsSource},
      {"_platform", platformSource},
      {"_tensor", tensorSource},
      {"_torch", torchSource}};
  const SourceFile *&file = prelude[module];
  for (auto [name, text] : files)
    if (!file && name == module)
      file = &ownFiles.emplace_back(preludePath.str(), std::string(text));
  return file;
}

bool SourceLibrary::declaresMember(StringRef name) const {
  const std::string spellings[] = {"def " + name.str() + "(", " " + name.str() + ":",
                                   "self." + name.str(), "'" + name.str() + "'",
                                   '"' + name.str() + '"'};
  return llvm::any_of(llvm::make_first_range(trees), [&](const SourceFile *file) {
    StringRef text = file->getText();
    return !isPrelude(file) && (text.contains("class ") || text.contains("namedtuple")) &&
           llvm::any_of(spellings, [&](StringRef spelling) { return text.contains(spelling); });
  });
}

const ast::Expr *SourceLibrary::parseExpression(SourceRange text, DiagnosticEngine &diagnostics) {
  return tritonc::parseExpression(text, arena, diagnostics);
}

const ast::Expr *SourceLibrary::parseSnippet(StringRef text) {
  auto [entry, isNew] = snippets.try_emplace(text);
  if (isNew) {
    DiagnosticEngine ignored;
    const SourceFile &file = ownFiles.emplace_back(preludePath.str(), text.str());
    entry->second = parseExpression(wholeFile(file), ignored);
  }
  return entry->second;
}

} // namespace tritonc::frontend
