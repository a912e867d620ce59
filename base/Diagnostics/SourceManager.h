#ifndef TRITONC_DIAGNOSTICS_SOURCEMANAGER_H
#define TRITONC_DIAGNOSTICS_SOURCEMANAGER_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tritonc {

/// A position in a file. Both count from one; columns count bytes.
struct LineColumn {
  unsigned line = 1;
  unsigned column = 1;
};

/// The immutable text of one input.
class SourceFile {
public:
  SourceFile(std::string path, std::string text);

  llvm::StringRef getPath() const { return path; }
  llvm::StringRef getText() const { return text; }
  LineColumn getLineColumn(uint32_t offset) const;
  /// The inverse of getLineColumn, clamped to the text.
  uint32_t getOffset(LineColumn position) const;
  /// The text of a line, without its terminator.
  llvm::StringRef getLine(unsigned line) const;

private:
  std::string path;
  std::string text;
  std::vector<uint32_t> lineStarts;
};

/// The bytes [begin, end) of a file. Without a file, it stands for "nowhere in particular".
struct SourceRange {
  const SourceFile *file = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;

  llvm::StringRef getText() const { return file ? file->getText().slice(begin, end) : ""; }
};

/// Owns every text that a diagnostic may point into. Safe to use from several threads.
class SourceManager {
public:
  static constexpr size_t maxFileBytes = size_t{16} << 20;

  /// Reads a file, once. The error is a message for the user.
  llvm::Expected<const SourceFile *> load(llvm::StringRef path);
  /// Registers text that is not on disk, under a name such as "<--grid>".
  const SourceFile *add(llvm::StringRef name, llvm::StringRef text);
  /// The file last loaded or added under this name, or null.
  const SourceFile *find(llvm::StringRef path) const;
  /// The paths of the files read from disk, sorted. This is what a depfile lists.
  std::vector<std::string> getLoadedPaths() const;

private:
  mutable std::mutex mutex;
  std::vector<std::unique_ptr<SourceFile>> files;
  llvm::StringMap<const SourceFile *> byPath;
  std::vector<std::string> loadedPaths;
};

} // namespace tritonc

#endif
