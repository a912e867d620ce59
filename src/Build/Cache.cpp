#include "Build/Cache.h"

#include "Build/OutputFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <link.h>
#include <utime.h>

namespace tritonc {
namespace {

namespace fs = llvm::sys::fs;

constexpr size_t checksumLength = 32;
constexpr uint64_t shardCount = 16;
/// Trimming deletes only files named so, in case the folder holds something else too.
constexpr llvm::StringLiteral suffix = ".tritonc";

std::string checksum(llvm::StringRef key, llvm::StringRef contents) {
  return ContentHash().add(key).add(contents).str();
}

/// Also sweeps up the temporary files of killed processes, as they grow old.
void trim(llvm::StringRef shard, uint64_t maxBytes) {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> files;
  std::error_code error;
  for (fs::directory_iterator file(shard, error), end; !error && file != end; file.increment(error))
    if (auto status = file->status();
        status && llvm::sys::path::filename(file->path()).contains(suffix))
      files.emplace_back(status->getLastModificationTime(), status->getSize(), file->path());
  llvm::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto &[time, bytes, path] : files)
    if ((total += bytes) > maxBytes)
      fs::remove(path);
}

} // namespace

ContentHash &ContentHash::add(llvm::StringRef bytes) {
  hasher.update(fmt::format("{}:", bytes.size()));
  hasher.update(bytes);
  return *this;
}

ContentHash &ContentHash::addFileStamp(llvm::StringRef path) {
  fs::file_status status;
  if (fs::status(path, status))
    return add("missing");
  return add(fmt::format("{} {} {}", path.str(), status.getSize(),
                         status.getLastModificationTime().time_since_epoch().count()));
}

ContentHash &ContentHash::addCompiler() {
  // The first object is the executable, and its notes hold the linker's hash of it.
  auto addNotes = [](dl_phdr_info *object, size_t, void *self) {
    for (const auto &segment : llvm::ArrayRef(object->dlpi_phdr, object->dlpi_phnum))
      if (segment.p_type == PT_NOTE)
        static_cast<ContentHash *>(self)->add(
            {reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr), segment.p_memsz});
    return 1;
  };
  dl_iterate_phdr(addNotes, this);
  return *this;
}

std::string ContentHash::str() const {
  return llvm::toHex(hasher.final<checksumLength / 2>(), /*LowerCase=*/true);
}

std::string Cache::getDefaultFolder() {
  llvm::SmallString<128> path;
  if (!llvm::sys::path::cache_directory(path) || path.empty())
    return "";
  llvm::sys::path::append(path, "tritonc");
  return path.str().str();
}

std::string Cache::getPath(llvm::StringRef key) const {
  return (folder + "/" + key.take_front() + "/" + key + suffix).str();
}

std::optional<std::string> Cache::load(llvm::StringRef key) const {
  if (!isEnabled())
    return std::nullopt;
  std::string path = getPath(key);
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false,
                                          /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  llvm::StringRef contents = (*file)->getBuffer().substr(checksumLength);
  if ((*file)->getBuffer().take_front(checksumLength) != checksum(key, contents))
    return std::nullopt;
  ::utime(path.c_str(), nullptr);
  return contents.str();
}

void Cache::store(llvm::StringRef key, llvm::StringRef contents) const {
  if (!isEnabled())
    return;
  std::string path = getPath(key);
  OutputFiles files;
  files.add(path, checksum(key, contents) + contents.str(), OutputFiles::anything);
  llvm::consumeError(files.commit());
  trim(llvm::sys::path::parent_path(path), maxBytes / shardCount);
}

} // namespace tritonc
