// Three passes, each dearer than the last: the parser; `tritonc check`; and the evaluator, for each
// kernel that the config file, its annotations or a host function gives a signature.

#include "Analysis.h"

#include "Accesses.h"
#include "Build/HostBuild.h"
#include "GuessSignature.h"
#include "Syntax/Parser.h"
#include "Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tritonc::lsp {

/// A kernel is evaluated with no more signatures than this.
static constexpr size_t maxSubjectsEach = 4;

Analysis::Analysis(const std::string &path, const Buffers &buffers, SessionOptions sessionOptions,
                   const CodeGenerator &target)
    : options(std::move(sessionOptions)), target(target) {
  for (const auto &[name, text] : buffers) {
    sources.add(name, text);
    // A relative import follows links.
    if (llvm::SmallString<256> real; !llvm::sys::fs::real_path(name, real))
      sources.add(real, text);
  }
  file = sources.add(path, buffers.at(path));
  options.source = path;
  options.kernel.findTarget = [&target] { return getTraceOptions(target).target; };
}

bool Analysis::holds(SourceRange range) const {
  return range.file && range.file->getPath() == file->getPath();
}

void Analysis::check() {
  if (std::exchange(isChecked, true))
    return;
  program = Program::open(*file, options.program, sources, found);
  if (program) {
    repaired = file;
    program->check(found);
  }
}

const SourceFile *Analysis::getRepaired() {
  if (!repaired) {
    ast::Arena arena;
    DiagnosticEngine errors;
    (void)parseModule(*file, arena, errors);
    std::optional<std::string> text = repair(*file, errors.getDiagnostics());
    repaired = text ? sources.add(file->getPath(), *text) : nullptr;
  }
  return *repaired;
}

NameIndex *Analysis::getNames() {
  if (!names && getRepaired())
    names.emplace(*getRepaired(), options.program, sources);
  return names ? &*names : nullptr;
}

void Analysis::addFunction(const FunctionSpec &function) {
  auto all = specialize(getProgram(), function, function.configs.front(), ofSession);
  for (const Specialization &each :
       all ? llvm::ArrayRef(*all).take_back(maxSubjectsEach) : llvm::ArrayRef<Specialization>())
    subjects.push_back({function.kernel, each.bindings, each.config,
                        /*mustCompile=*/each.onFailure == Specialization::OnFailure::Stop});
}

void Analysis::addLaunches(const HostEntry &entry) {
  std::optional<HostSignature> signature = readSignature(entry, ofSession);
  if (!signature)
    return;
  std::optional<HostTrace> trace =
      HostTracer(getProgram())
          .trace(entry.function, *signature, getTraceOptions(target), ofSession);
  if (!trace)
    return;
  // The cases of a range start with its least sizes, which are the least likely to compile.
  std::map<const char *, size_t> counts;
  for (const LaunchedKernel &launched : llvm::reverse(trace->kernels))
    if (counts[launched.kernel->range.getText().data()]++ < maxSubjectsEach)
      subjects.push_back({launched.kernel, launched.bindings,
                          TuningConfig{{}, launched.numWarps, launched.numStages}});
}

/// Opening a session runs every import, which is wasted on a file that can have no signature.
static bool mayHaveSignatures(const SessionOptions &options, llvm::StringRef text) {
  llvm::SmallString<256> config(options.source);
  llvm::sys::path::replace_extension(config, "json");
  return !options.config.empty() || llvm::sys::fs::exists(config) ||
         llvm::any_of(std::array{"\"*", "'*", "tensor<", "tensordesc<", "pointer_type"},
                      [&](const char *annotation) { return text.contains(annotation); });
}

void Analysis::findSubjects() {
  if (std::exchange(hasSubjects, true) || !getRepaired() ||
      !mayHaveSignatures(options, file->getText()))
    return;
  session = Session::open(options, sources, times, ofSession);
  if (!session)
    return;
  llvm::for_each(session->functions, [&](auto &function) { addFunction(function); });
  llvm::for_each(session->hostEntries, [&](auto &entry) { addLaunches(entry); });
}

static bool isSameKernel(const Kernel &a, const Kernel &b) {
  return a.range.file == b.range.file && a.range.begin == b.range.begin;
}

void Analysis::addGuesses() {
  if (std::exchange(hasGuesses, true))
    return;
  if (!session && !program)
    program = Program::open(*getRepaired(), options.program, sources, ignored);
  ast::Arena arena;
  ast::Block module = parseModule(*getRepaired(), arena, ignored);
  for (const Kernel &kernel : getProgram().getKernels()) {
    if (kernel.isHelper ||
        llvm::any_of(subjects, [&](auto &each) { return isSameKernel(*each.kernel, kernel); }))
      continue;
    TuningConfig config;
    InstanceOptions seen = getTraceOptions(target).target;
    if (getProgram().hasAutotune(kernel))
      if (auto tuned = getProgram().getAutotune(kernel, ignored, &seen);
          tuned && !tuned->configs.empty())
        config.constants = tuned->configs.front();
    for (auto [name, option] :
         {std::pair("num_warps", &config.numWarps), {"num_stages", &config.numStages}})
      if (auto given = config.constants.find(name); given != config.constants.end())
        if (const auto *number = given->second.getIf<int64_t>();
            number && *number > 0 && *number <= 32 &&
            (option != &config.numWarps || llvm::isPowerOf2_64(*number)))
          *option = *number;
    subjects.push_back({.kernel = &kernel,
                        .bindings = guessSignature(kernel, module, config.constants),
                        .config = config,
                        .isGuessed = true});
  }
}

std::optional<Instance> Analysis::instantiate(const Subject &subject,
                                              DiagnosticEngine &diagnostics) {
  if (!context)
    context.emplace(mlir::MLIRContext::Threading::DISABLED);
  InstanceOptions instance = getTraceOptions(target).target;
  instance.numWarps = subject.config.numWarps;
  instance.programBlocks = subject.config.programBlocks();
  return getProgram().instantiate(*subject.kernel, subject.bindings, instance, *context,
                                  diagnostics);
}

void Analysis::evaluate(Subject &subject) {
  if (subject.log)
    return;
  ValueLog::Recording recording(subject.log.emplace(), *getRepaired());
  DiagnosticEngine diagnostics;
  subject.compiles = instantiate(subject, diagnostics).has_value();
  subject.diagnostics = diagnostics.getDiagnostics();
}

bool Analysis::advance() {
  if (!isChecked) {
    check();
    return true;
  }
  // Past a syntax error, the others may be due to what the repair has dropped.
  if (repaired != file)
    return false;
  if (!hasSubjects) {
    findSubjects();
    return true;
  }
  auto next = llvm::find_if(subjects, [](auto &each) { return !each.log && !each.isGuessed; });
  if (next != subjects.end())
    evaluate(*next);
  return next != subjects.end();
}

std::vector<Diagnostic> Analysis::getDiagnostics() {
  while (advance())
    continue;
  std::vector<Diagnostic> all = found.getDiagnostics();
  if (repaired != file)
    return all;
  std::set<std::tuple<const SourceFile *, uint32_t, std::string>> seen;
  auto isNew = [&](const Diagnostic &each) {
    return seen.emplace(each.range.file, each.range.begin, each.message).second;
  };
  for (const Diagnostic &each : all)
    isNew(each);
  for (const Diagnostic &each : ofSession.getDiagnostics()) {
    // A file that has no signatures, or only some, is no mistake to an editor.
    llvm::StringRef message = each.message;
    if (each.range.file && !message.contains("no signature") &&
        !message.contains("has no type or value") && isNew(each))
      all.push_back(each);
  }
  for (const Subject &subject : subjects) {
    auto works = [&](auto &other) {
      return other.compiles && isSameKernel(*other.kernel, *subject.kernel);
    };
    if (!subject.isGuessed &&
        (subject.compiles || subject.mustCompile || llvm::none_of(subjects, works)))
      llvm::copy_if(subject.diagnostics, std::back_inserter(all), isNew);
  }
  return all;
}

std::optional<Analysis::Observation>
Analysis::observe(uint32_t offset, llvm::function_ref<bool(const ValueLog::Entry &)> suits) {
  if (!getRepaired())
    return std::nullopt;
  findSubjects();
  addGuesses();
  auto order = llvm::to_vector(llvm::make_pointer_range(subjects));
  uint32_t nearest = 0;
  for (const Kernel &kernel : getProgram().getKernels())
    if (holds(kernel.range) && kernel.range.begin <= offset)
      nearest = std::max(nearest, kernel.range.begin);
  auto isAround = [&](const Subject *each) {
    return holds(each->kernel->range) && each->kernel->range.begin == nearest;
  };
  // A helper gets its types from the kernels that call it.
  if (llvm::any_of(order, isAround))
    llvm::erase_if(order, std::not_fn(isAround));
  for (Subject *subject : order) {
    evaluate(*subject);
    const ValueLog::Entry *best = nullptr;
    for (const ValueLog::Entry &entry : llvm::make_second_range(subject->log->entries))
      if (suits(entry) && (!best || entry.range.getText().size() < best->range.getText().size()))
        best = &entry;
    if (best)
      return Observation{*subject, *best};
  }
  return std::nullopt;
}

std::vector<std::string> Analysis::explain(const Observation &call) {
  std::optional<Instance> instance =
      target.chip && call.subject.compiles ? instantiate(call.subject, ignored) : std::nullopt;
  if (!instance)
    return {};
  return explainAccesses(*instance->module, call.entry.range, *target.chip, call.subject.config);
}

} // namespace tritonc::lsp
