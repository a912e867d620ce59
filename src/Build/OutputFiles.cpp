#include "tritonc/Build/OutputFiles.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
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

/// One file, written but not yet in place.
class StagedFile {
public:
  StagedFile(llvm::StringRef path, llvm::StringRef contents) : path(path), contents(contents) {}
  StagedFile(const StagedFile &) = delete;
  ~StagedFile() {
    if (temporary)
      llvm::consumeError(temporary->discard());
  }

  llvm::Error write() {
    if (fs::is_directory(path))
      return cannotWrite(path, "it is a directory");
    if (fs::exists(path) && !fs::is_regular_file(path))
      return llvm::Error::success();
    // A rename would replace a symbolic link, not the file that it names.
    if (fs::real_path(path, destination))
      destination = path;
    llvm::SmallString<128> model = llvm::sys::path::parent_path(destination);
    if (std::error_code error = model.empty() ? std::error_code() : fs::create_directories(model))
      return cannotWrite(path, error.message());
    llvm::sys::path::append(model, ".tritonc-%%%%%%%%.tmp");
    llvm::Expected<fs::TempFile> created = fs::TempFile::create(model);
    if (!created)
      return cannotWrite(path, llvm::toString(created.takeError()));
    temporary = std::move(*created);
    llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
    return check(finish(stream, contents));
  }

  llvm::Error publish() {
    if (temporary)
      return check(llvm::errorToErrorCode(std::exchange(temporary, {})->keep(destination)));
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
  std::optional<fs::TempFile> temporary;
};

} // namespace

std::vector<std::string> OutputFiles::getPaths() const {
  auto paths = llvm::make_first_range(files);
  return {paths.begin(), paths.end()};
}

llvm::Error OutputFiles::commit(llvm::ArrayRef<std::string> inputs) const {
  std::deque<StagedFile> staged;
  for (const auto &[path, contents] : files) {
    for (const std::string &input : inputs)
      if (fs::equivalent(path, input))
        return cannotWrite(path, "it is an input");
    if (llvm::Error error = staged.emplace_back(path, contents).write())
      return error;
  }
  for (StagedFile &file : staged)
    if (llvm::Error error = file.publish())
      return error;
  return llvm::Error::success();
}

} // namespace tritonc
