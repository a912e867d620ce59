#include "Support/Workspace.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace tritonc {

Expected<Workspace> Workspace::create() {
  Workspace workspace;
  if (std::error_code error = sys::fs::createUniqueDirectory("tritonc", workspace.folder)) {
    workspace.folder.clear();
    return createStringError("cannot make a temporary folder: " + error.message());
  }
  return workspace;
}

Workspace::~Workspace() {
  if (!folder.empty())
    sys::fs::remove_directories(folder);
}

std::string Workspace::pathOf(StringRef name) const { return (folder + "/" + name).str(); }

Error Workspace::write(StringRef name, StringRef contents) const {
  return writeToOutput(pathOf(name), [&](raw_ostream &file) {
    file << contents;
    return Error::success();
  });
}

Expected<std::string> Workspace::read(StringRef name) const {
  auto buffer = MemoryBuffer::getFile(pathOf(name));
  if (!buffer)
    return createFileError(pathOf(name), buffer.getError());
  return (*buffer)->getBuffer().str();
}

Expected<std::string> Workspace::run(StringRef tool, ArrayRef<std::string> arguments) const {
  SmallVector<StringRef> command = {tool};
  append_range(command, arguments);
  std::string log = pathOf("log");
  std::string reason;
  int status = sys::ExecuteAndWait(tool, command, std::nullopt, {StringRef(), log, log},
                                   /*SecondsToWait=*/0, /*MemoryLimit=*/0, &reason);
  if (status < 0)
    return createStringError("cannot run '" + tool + "': " + reason);
  Expected<std::string> output = read("log");
  if (!output || status == 0)
    return output;
  return createStringError(sys::path::filename(tool) + " failed:\n" + StringRef(*output).rtrim());
}

} // namespace tritonc
