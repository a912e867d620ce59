#ifndef TRITONC_LANGUAGESERVER_ANALYSIS_H
#define TRITONC_LANGUAGESERVER_ANALYSIS_H

#include "Build/Session.h"
#include "Frontend/Inspect/NameIndex.h"
#include "Frontend/Inspect/ValueLog.h"
#include "Syntax/AST.h"

#include <deque>

namespace tritonc::lsp {

/// The editor's texts, saved or not, by path.
using Buffers = std::map<std::string, std::string>;

/// What is known about one version of one file. All of it is computed on demand.
class Analysis {
public:
  /// A kernel with one signature.
  struct Subject {
    const Kernel *kernel;
    std::vector<Binding> bindings;
    TuningConfig config;
    /// Else a build goes on if it fails, as long as the kernel compiles with some signature.
    bool mustCompile = false;
    bool isGuessed = false;
    /// Set once it has been instantiated.
    std::optional<ValueLog> log = {};
    std::vector<Diagnostic> diagnostics = {};
    bool compiles = false;
  };

  struct Observation {
    const Subject &subject;
    const ValueLog::Entry &entry;
  };

  /// `buffers` must have `path`.
  Analysis(const std::string &path, const Buffers &buffers, SessionOptions options,
           const CodeGenerator &target);

  /// As it was typed.
  const SourceFile &getFile() const { return *file; }
  /// Whether a range is in this file, as it was typed or repaired.
  bool holds(SourceRange range) const;

  /// Does a short piece of the work of `getDiagnostics`. Returns whether any is left.
  bool advance();
  std::vector<Diagnostic> getDiagnostics();

  /// Null if the file is beyond repair.
  NameIndex *getNames();
  /// The narrowest expression that suits, in the first subject that evaluates one. The kernel
  /// around `offset` is tried first.
  std::optional<Observation> observe(uint32_t offset,
                                     llvm::function_ref<bool(const ValueLog::Entry &)> suits);
  /// See `explainAccesses`.
  std::vector<std::string> explain(const Observation &call);

private:
  void check();
  /// The text that is evaluated, or null.
  const SourceFile *getRepaired();
  void findSubjects();
  void addFunction(const FunctionSpec &function);
  void addLaunches(const HostEntry &entry);
  void addGuesses();
  std::optional<Instance> instantiate(const Subject &subject, DiagnosticEngine &diagnostics);
  void evaluate(Subject &subject);
  Program &getProgram() { return session ? *session->program : *program; }

  SessionOptions options;
  const CodeGenerator &target;
  SourceManager sources;
  TimeReport times;
  /// Programs report to these until they end.
  DiagnosticEngine found, ofSession, ignored;
  const SourceFile *file;
  std::optional<const SourceFile *> repaired;
  std::unique_ptr<Program> program;
  std::unique_ptr<Session> session;
  std::optional<NameIndex> names;
  std::optional<mlir::MLIRContext> context;
  std::deque<Subject> subjects;
  bool isChecked = false, hasSubjects = false, hasGuesses = false;
};

} // namespace tritonc::lsp

#endif
