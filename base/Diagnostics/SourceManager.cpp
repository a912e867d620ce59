#include "Diagnostics/SourceManager.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace tritonc;
using llvm::StringRef;

SourceFile::SourceFile(std::string path, std::string text)
    : path(std::move(path)), text(std::move(text)), lineStarts{0} {
  StringRef whole = this->text;
  for (size_t at = 0; (at = whole.find('\n', at)) != StringRef::npos;)
    lineStarts.push_back(++at);
}

LineColumn SourceFile::getLineColumn(uint32_t offset) const {
  unsigned line = llvm::upper_bound(lineStarts, offset) - lineStarts.begin();
  return {line, offset - lineStarts[line - 1] + 1};
}

uint32_t SourceFile::getOffset(LineColumn position) const {
  size_t line = std::clamp<size_t>(position.line, 1, lineStarts.size());
  size_t column = std::max(position.column, 1U);
  return std::min(lineStarts[line - 1] + column - 1, text.size());
}

StringRef SourceFile::getLine(unsigned line) const {
  StringRef rest = StringRef(text).drop_front(getOffset({line, 1}));
  return rest.take_front(rest.find('\n')).rtrim('\r');
}

/// Reads in pieces, so that a pipe or a device with no end stops at the limit too.
static llvm::Expected<std::string> readText(StringRef path) {
  auto cannotRead = [&](llvm::Error error) {
    return llvm::createStringError("cannot read `" + path + "`: " + toString(std::move(error)));
  };
  llvm::Expected<llvm::sys::fs::file_t> handle = llvm::sys::fs::openNativeFileForRead(path);
  if (!handle)
    return cannotRead(handle.takeError());
  std::string text;
  llvm::SmallVector<char, 0> piece;
  piece.resize_for_overwrite(size_t{1} << 16);
  while (text.size() <= SourceManager::maxFileBytes) {
    llvm::Expected<size_t> count = llvm::sys::fs::readNativeFile(*handle, piece);
    if (!count || *count == 0) {
      std::error_code closed = llvm::sys::fs::closeFile(*handle);
      if (!count)
        return cannotRead(count.takeError());
      if (closed)
        return cannotRead(llvm::errorCodeToError(closed));
      return text;
    }
    text.append(piece.data(), *count);
  }
  (void)llvm::sys::fs::closeFile(*handle);
  return llvm::createStringError("`" + path + "` is larger than the limit of 16 MiB");
}

llvm::Expected<const SourceFile *> SourceManager::load(StringRef path) {
  if (const SourceFile *known = find(path))
    return known;
  llvm::Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  // As in Python, a carriage return on its own ends a line too.
  for (size_t at = 0; (at = text->find('\r', at)) != std::string::npos; ++at)
    if ((*text)[at + 1] != '\n')
      (*text)[at] = '\n';
  const SourceFile *file = add(path, *text);
  std::scoped_lock lock(mutex);
  loadedPaths.push_back(path.str());
  return file;
}

const SourceFile *SourceManager::add(StringRef name, StringRef text) {
  std::scoped_lock lock(mutex);
  const SourceFile *&entry = byPath[name];
  if (!entry || entry->getText() != text)
    entry = files.emplace_back(std::make_unique<SourceFile>(name.str(), text.str())).get();
  return entry;
}

const SourceFile *SourceManager::find(StringRef path) const {
  std::scoped_lock lock(mutex);
  return byPath.lookup(path);
}

std::vector<std::string> SourceManager::getLoadedPaths() const {
  std::scoped_lock lock(mutex);
  std::vector<std::string> paths = loadedPaths;
  llvm::sort(paths);
  paths.erase(llvm::unique(paths), paths.end());
  return paths;
}
