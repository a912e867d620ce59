#include "TunedFile.h"

#include "ChildProcess.h"

#include "Build/OutputFiles.h"
#include "Config/Json.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

namespace tritonc::autotune {
namespace {

using Kind = Json::Kind;

constexpr int64_t formatVersion = 1;
constexpr size_t keptTimings = 5;
constexpr size_t keptRejections = 10;

auto identity(const TunedEntry &entry) {
  return std::tie(entry.function, entry.target, entry.device);
}

/// Reads the members that this version knows, and ignores any that a later one adds.
class Reader {
public:
  explicit Reader(DiagnosticEngine &diagnostics) : diagnostics(diagnostics) {}

  TunedFile readFile(const Json &json) {
    TunedFile file;
    const Json &version = member(json, "version", Kind::Integer);
    if (!diagnostics.hasErrors() && version.integer != formatVersion)
      diagnostics.error(version.range,
                        fmt::format("this tritonc reads version {} of this format, not {}",
                                    formatVersion, version.integer));
    if (json.find("shards")) {
      file.shard = member(json, "shard", Kind::Integer).integer;
      file.shards = member(json, "shards", Kind::Integer).integer;
      if (file.shard < 0 || file.shard >= file.shards)
        diagnostics.error(json.find("shards")->range, "`shard` must be from 0 to `shards` - 1");
    }
    for (const Json &entry : member(json, "entries", Kind::Array).children) {
      file.entries.push_back({text(entry, "function"), text(entry, "target"), text(entry, "device"),
                              text(entry, "hash")});
      for (const Json &problem : member(entry, "problems", Kind::Array).children)
        file.entries.back().problems.push_back(readProblem(problem));
    }
    return file;
  }

private:
  /// After an error, every member is empty.
  const Json &member(const Json &object, llvm::StringRef name, Kind kind) {
    static const Json empty;
    const Json *found = object.find(name);
    if (diagnostics.hasErrors())
      return empty;
    if (!found)
      diagnostics.error(object.range, "expected an object with `" + name + "`");
    else if ((kind == Kind::Float && found->is(Kind::Integer)) ||
             found->expect(kind, "`" + name + "`", diagnostics))
      return *found;
    return empty;
  }

  std::string text(const Json &object, llvm::StringRef name) {
    return member(object, name, Kind::String).getString().str();
  }

  Verdict readVerdict(const Json &json) {
    Verdict verdict{text(json, "config")};
    if (json.find("choices"))
      for (const Json &choice : member(json, "choices", Kind::Object).children)
        if (choice.expect(Kind::Integer, "a choice", diagnostics))
          verdict.choices[choice.getKey().str()] = static_cast<int>(choice.integer);
    return verdict;
  }

  TunedProblem readProblem(const Json &json) {
    TunedProblem problem{text(json, "problem"), text(json, "hash"),
                         member(json, "tried", Kind::Integer).integer};
    if (json.find("failed"))
      problem.failed = member(json, "failed", Kind::Integer).integer;
    for (const Json &timing : member(json, "timings", Kind::Array).children) {
      const Json &time = member(timing, "microseconds", Kind::Float);
      problem.timings.emplace_back(readVerdict(timing)).microseconds =
          time.is(Kind::Float) ? time.real : static_cast<double>(time.integer);
    }
    if (json.find("rejected"))
      for (const Json &rejection : member(json, "rejected", Kind::Array).children)
        problem.rejected.emplace_back(readVerdict(rejection)).reason = text(rejection, "reason");
    return problem;
  }

  DiagnosticEngine &diagnostics;
};

std::string quote(const std::string &text) {
  return Message(text).dump(-1, ' ', false, Message::error_handler_t::replace);
}

/// The items of an object or a list, one to a line, for a value at this depth.
std::string block(const char *brackets, llvm::ArrayRef<std::string> items, size_t depth) {
  if (items.empty())
    return brackets;
  std::string outer = "\n" + std::string(2 * depth, ' '), inner = outer + "  ";
  return brackets[0] + inner + llvm::join(items, "," + inner) + outer + brackets[1];
}

template <typename Item>
std::string list(const std::vector<Item> &items, std::string (*print)(const Item &), size_t depth) {
  return block("[]", llvm::map_to_vector(items, print), depth);
}

std::string printVerdict(const Verdict &verdict) {
  std::string text = R"({"config": )" + quote(verdict.config);
  if (!verdict.choices.empty())
    text += R"(, "choices": )" + Message(verdict.choices).dump();
  if (verdict.reason.empty())
    return text + fmt::format(R"(, "microseconds": {:.2f}}})", verdict.microseconds);
  return text + R"(, "reason": )" + quote(verdict.reason) + "}";
}

std::string printProblem(const TunedProblem &problem) {
  std::vector<std::string> members = {R"("problem": )" + quote(problem.label),
                                      R"("hash": )" + quote(problem.hash),
                                      R"("tried": )" + std::to_string(problem.tried),
                                      R"("failed": )" + std::to_string(problem.failed),
                                      R"("timings": )" + list(problem.timings, printVerdict, 5)};
  if (!problem.rejected.empty())
    members.push_back(R"("rejected": )" + list(problem.rejected, printVerdict, 5));
  return block("{}", members, 4);
}

std::string printEntry(const TunedEntry &entry) {
  return block("{}",
               {R"("function": )" + quote(entry.function), R"("target": )" + quote(entry.target),
                R"("device": )" + quote(entry.device), R"("hash": )" + quote(entry.hash),
                R"("problems": )" + list(entry.problems, printProblem, 3)},
               2);
}

/// `sources` would give the text that it read the first time, and a sweep may have changed it.
llvm::Expected<const SourceFile *> loadAfresh(llvm::StringRef path, SourceManager &sources) {
  llvm::Expected<const SourceFile *> cached = sources.load(path);
  if (!cached)
    return cached;
  SourceManager scratch;
  llvm::Expected<const SourceFile *> fresh = scratch.load(path);
  if (!fresh)
    return fresh;
  return (*fresh)->getText() == (*cached)->getText() ? *cached
                                                     : sources.add(path, (*fresh)->getText());
}

} // namespace

std::string Verdict::str() const {
  std::string text = config;
  for (const auto &[name, value] : choices)
    text += fmt::format(" {}={}", name, value);
  return text;
}

void TunedProblem::trim() {
  llvm::sort(timings, [](const Verdict &a, const Verdict &b) {
    return std::pair(a.microseconds, a.str()) < std::pair(b.microseconds, b.str());
  });
  llvm::sort(rejected, [](const Verdict &a, const Verdict &b) {
    return std::pair(!a.hasRun(), a.str()) < std::pair(!b.hasRun(), b.str());
  });
  // Dispatch needs every config that ran and went wrong.
  size_t failures =
      std::max<size_t>(llvm::count_if(rejected, std::mem_fn(&Verdict::hasRun)), keptRejections);
  for (auto [verdicts, limit] : {std::pair(&timings, keptTimings), {&rejected, failures}}) {
    llvm::StringSet<> seen;
    std::erase_if(*verdicts, [&](const Verdict &v) { return !seen.insert(v.str()).second; });
    verdicts->resize(std::min(verdicts->size(), limit));
  }
}

const TunedProblem *TunedEntry::findProblem(llvm::StringRef problemHash) const {
  auto found =
      llvm::find_if(problems, [&](const TunedProblem &p) { return p.hash == problemHash; });
  return found == problems.end() ? nullptr : &*found;
}

std::optional<TunedFile> TunedFile::read(llvm::StringRef path, SourceManager &sources,
                                         DiagnosticEngine &diagnostics) {
  if (!llvm::sys::fs::exists(path))
    return TunedFile();
  llvm::Expected<const SourceFile *> source = loadAfresh(path, sources);
  if (!source) {
    diagnostics.error(llvm::toString(source.takeError()));
    return std::nullopt;
  }
  DiagnosticEngine mistakes;
  std::optional<Json> json = parseJson(**source, sources, mistakes);
  TunedFile file = json ? Reader(mistakes).readFile(*json) : TunedFile();
  if (!mistakes.hasErrors())
    return file;
  diagnostics.report(mistakes.getDiagnostics().front().addNote(
      {}, "restore " + path + " from version control, or delete it and tune again"));
  return std::nullopt;
}

bool TunedFile::update(llvm::StringRef path, llvm::function_ref<void(TunedFile &)> change,
                       SourceManager &sources, DiagnosticEngine &diagnostics) {
  // The file itself is replaced, so its folder is what is locked.
  llvm::StringRef folder = llvm::sys::path::parent_path(path);
  FileLock lock((folder.empty() ? "." : folder).str() + "/");
  lock.acquire();
  std::optional<TunedFile> file = read(path, sources, diagnostics);
  if (!file)
    return false;
  change(*file);
  OutputFiles output;
  // What was there has just been read as tuned results.
  output.add(path.str(), file->str(), OutputFiles::anything);
  llvm::Error error = output.commit();
  if (!error)
    return true;
  diagnostics.error(llvm::toString(std::move(error)));
  return false;
}

TunedEntry *TunedFile::findPeer(const TunedEntry &entry) {
  auto found =
      llvm::find_if(entries, [&](TunedEntry &e) { return identity(e) == identity(entry); });
  return found == entries.end() ? nullptr : &*found;
}

void TunedFile::put(TunedEntry entry) {
  if (TunedEntry *peer = findPeer(entry))
    *peer = std::move(entry);
  else
    entries.push_back(std::move(entry));
  llvm::sort(entries, [](auto &a, auto &b) { return identity(a) < identity(b); });
}

std::string TunedFile::str() const {
  std::vector<std::string> members = {fmt::format(R"("version": {})", formatVersion)};
  if (shards > 1)
    members.push_back(fmt::format(R"("shard": {}, "shards": {})", shard, shards));
  members.push_back(R"("entries": )" + list(entries, printEntry, 1));
  return block("{}", members, 0) + "\n";
}

} // namespace tritonc::autotune
