#ifndef TRITONC_FRONTEND_SOURCELIBRARY_H
#define TRITONC_FRONTEND_SOURCELIBRARY_H

#include "Frontend/Frontend.h"
#include "Syntax/AST.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

#include <deque>

namespace tritonc::frontend {

/// Whether the text is tritonc's own. Messages never point into it.
bool isPrelude(const SourceFile *file);

/// The syntax trees of a program: its file, what that imports, and the prelude. Each is parsed
/// once.
class SourceLibrary {
public:
  struct Tree {
    ast::Block body;
    std::vector<Diagnostic> errors;
  };

  /// What is at a path.
  struct Place {
    llvm::sys::fs::file_type type = {};
    /// Absolute, and with links followed.
    std::string canonical;

    bool isFile() const { return type == llvm::sys::fs::file_type::regular_file; }
    bool isDirectory() const { return type == llvm::sys::fs::file_type::directory_file; }
  };

  SourceLibrary(const SourceFile &main, ProgramOptions options, SourceManager &sources);

  const SourceFile &getMain() const { return main; }
  SourceManager &getSources() { return sources; }
  const ProgramOptions &getOptions() const { return options; }
  /// Where absolute imports are looked for, in order.
  llvm::ArrayRef<std::string> getRoots() const { return roots; }

  /// Asks the file system once for each path.
  const Place &examine(const llvm::Twine &path);
  bool isPackage(llvm::StringRef directory) { return examine(directory + "/__init__.py").isFile(); }

  const Tree &parse(const SourceFile &file);
  /// The prelude's file for a module, or null.
  const SourceFile *findPrelude(llvm::StringRef module);
  const ast::Expr *parseExpression(SourceRange text, DiagnosticEngine &diagnostics);
  /// Parses text of tritonc's own making. Null if it is no expression.
  const ast::Expr *parseSnippet(llvm::StringRef text);
  /// Whether a file parsed so far may give a class of its own a member of this name.
  bool declaresMember(llvm::StringRef name) const;
  /// The text that `-D` gives a name. Asking counts as a use.
  std::optional<llvm::StringRef> useDefine(llvm::StringRef name);
  std::vector<std::string> getUnusedDefines() const;
  /// The main file's directory if it is a package, where Python would not look.
  llvm::StringRef getLastResort() const { return lastResort; }

private:
  const SourceFile &main;
  ProgramOptions options;
  SourceManager &sources;
  std::vector<std::string> roots;
  std::string lastResort;
  llvm::StringSet<> usedDefines;
  llvm::StringMap<Place> places;
  ast::Arena arena;
  std::map<const SourceFile *, Tree> trees;
  std::deque<SourceFile> ownFiles;
  llvm::StringMap<const SourceFile *> prelude;
  llvm::StringMap<const ast::Expr *> snippets;
};

} // namespace tritonc::frontend

#endif
