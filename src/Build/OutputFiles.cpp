#include "Build/OutputFiles.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <deque>

namespace tritonc {
namespace {

namespace fs = llvm::sys::fs;

llvm::Error cannotWrite(llvm::StringRef path, const llvm::Twine &reason) {
  return llvm::createStringError("cannot write " + path + ": " + reason);
}

std::error_code finish(llvm::raw_fd_ostream &stream, llvm::StringRef contents) {
  stream << contents;
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

/// Nothing is lost with an empty file, as `mktemp` makes one, or with one that stays the same.
bool mayReplace(llvm::StringRef path, llvm::StringRef contents,
                const OutputFiles::Recognizer &isOwn) {
  if (!fs::is_regular_file(path))
    return true;
  std::optional<std::string> earlier = readRegularFile(path);
  return earlier && (earlier->empty() || *earlier == contents || isOwn(*earlier));
}

/// One file, written but not yet in place.
class StagedFile {
public:
  StagedFile(llvm::StringRef path, llvm::StringRef contents) : path(path), contents(contents) {}
  StagedFile(const StagedFile &) = delete;
  ~StagedFile() {
    if (temporary.empty())
      return;
    fs::remove(temporary);
    llvm::sys::DontRemoveFileOnSignal(temporary);
  }

  llvm::Error write() {
    if (fs::is_directory(path))
      return cannotWrite(path, "it is a directory");
    if (fs::exists(path) && !fs::is_regular_file(path))
      return llvm::Error::success();
    // A rename would replace a symbolic link, not the file that it names.
    if (fs::real_path(path, destination))
      destination = path;
    llvm::SmallString<128> folder = llvm::sys::path::parent_path(destination), name;
    if (std::error_code error = folder.empty() ? std::error_code() : fs::create_directories(folder))
      return cannotWrite(path, error.message());
    // Not `fs::TempFile`, which would also fill in each `%` of the folder's name.
    fs::createUniquePath(".tritonc-%%%%%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
    llvm::sys::path::append(folder, name);
    std::error_code error;
    llvm::raw_fd_ostream stream(folder, error, fs::CD_CreateNew);
    if (error)
      return check(error);
    temporary = folder;
    llvm::sys::RemoveFileOnSignal(temporary);
    return check(finish(stream, contents));
  }

  llvm::Error publish() {
    if (!temporary.empty())
      return check(fs::rename(temporary, destination));
    // A device or a pipe, such as /dev/stdout.
    std::error_code error;
    llvm::raw_fd_ostream stream(path, error);
    return check(error ? error : finish(stream, contents));
  }

private:
  llvm::Error check(std::error_code error) const {
    return error ? cannotWrite(path, error.message()) : llvm::Error::success();
  }

  llvm::StringRef path;
  llvm::StringRef contents;
  llvm::SmallString<128> destination;
  llvm::SmallString<128> temporary;
};

} // namespace

std::optional<std::string> readRegularFile(llvm::StringRef path) {
  if (!fs::is_regular_file(path))
    return std::nullopt;
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false,
                                          /*IsVolatile=*/true);
  return file ? std::optional((*file)->getBuffer().str()) : std::nullopt;
}

llvm::Error OutputFiles::commit(llvm::ArrayRef<std::string> inputs) const {
  llvm::StringMap<llvm::StringRef> claimed;
  for (const auto &[path, output] : files) {
    llvm::SmallString<128> absolute(path);
    (void)fs::make_absolute(absolute);
    llvm::sys::path::remove_dots(absolute, /*remove_dot_dot=*/true);
    if (claimed.try_emplace(absolute, output.contents).first->second != output.contents &&
        (!fs::exists(path) || fs::is_regular_file(path)))
      return cannotWrite(path, "two outputs have that name");
    for (const std::string &input : inputs)
      if (fs::equivalent(path, input))
        return cannotWrite(path, "it is an input");
    if (!mayReplace(path, output.contents, output.isOwn))
      return cannotWrite(path, "it is there already, and is not such an output of tritonc; move "
                               "it away, or name another output");
  }
  std::deque<StagedFile> staged;
  for (const auto &[path, output] : files)
    if (llvm::Error error = staged.emplace_back(path, output.contents).write())
      return error;
  // First, while the earlier manifest still vouches for them.
  for (const auto &[path, isOwn] : retired)
    if (!files.contains(path))
      if (std::optional<std::string> contents = readRegularFile(path); contents && isOwn(*contents))
        if (std::error_code error = fs::remove(path))
          return cannotWrite(path, error.message());
  for (StagedFile &file : staged)
    if (llvm::Error error = file.publish())
      return error;
  return llvm::Error::success();
}

} // namespace tritonc
