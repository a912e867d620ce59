// Runs a kernel from a file of LLVM IR in the emulator: another compiler's, or an edited stage.

#include "AMD/Emulation/Instructions.h"
#include "NVIDIA/Emulation/Instructions.h"

#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>

using namespace tritonc;
namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

/// The kernel reads and writes the file itself.
static llvm::Expected<fs::mapped_file_region> mapFile(llvm::StringRef path) {
  uint64_t bytes = 0;
  if (std::error_code error = fs::file_size(path, bytes))
    return llvm::createFileError(path, error);
  auto file = fs::openNativeFileForReadWrite(path, fs::CD_OpenExisting, fs::OF_None);
  if (!file)
    return llvm::createFileError(path, file.takeError());
  std::error_code error;
  fs::mapped_file_region region(*file, fs::mapped_file_region::readwrite, bytes, 0, error);
  fs::closeFile(*file);
  if (error)
    return llvm::createFileError(path, error);
  return region;
}

int main(int argc, char **argv) {
  cl::OptionCategory options("Options");
  cl::cat own(options);
  cl::opt<std::string> input(cl::Positional, cl::Required, cl::desc("<LLVM IR>"), own);
  cl::opt<std::string> chip("chip", cl::Required, cl::desc("Such as sm_90 or gfx942"), own);
  cl::opt<std::string> kernel("kernel", cl::Required, cl::desc("The function to launch"), own);
  cl::opt<unsigned> threads("threads", cl::Required, cl::desc("Threads in a block"), own);
  cl::opt<unsigned> shared("shared", cl::desc("Bytes of dynamic shared memory"), own);
  cl::opt<unsigned> cluster("cluster", cl::init(1), cl::desc("Blocks in a cluster"), own);
  cl::list<int> grid("grid", cl::CommaSeparated, cl::desc("Blocks along x, y and z"), own);
  cl::list<std::string> arguments(
      "arguments", cl::CommaSeparated,
      cl::desc("Integers, float bit patterns, and @FILE for raw bytes to update in place"), own);
  cl::HideUnrelatedOptions(options);
  cl::ParseCommandLineOptions(argc, argv);
  llvm::ExitOnError check;

  const emulator::InstructionSet *instructions = llvm::StringRef(chip).starts_with("sm_")
                                                     ? &nvidia::emulatedInstructions()
                                                     : amd::emulatedInstructions(chip);
  if (!instructions)
    check(llvm::createStringError("error: unknown chip '" + chip + "'"));
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseIRFile(input, problem, context);
  if (!module) {
    problem.print(nullptr, llvm::errs());
    return 1;
  }

  EntryPoint entry{
      .symbol = kernel, .blockThreads = threads, .clusterBlocks = cluster, .sharedBytes = shared};
  emulator::Launch launch;
  for (auto [side, blocks] : llvm::zip(launch.values.grid, grid))
    side = blocks;
  std::deque<fs::mapped_file_region> files;
  for (llvm::StringRef argument : arguments) {
    entry.parameters.emplace_back(
        ForwardedArgument{static_cast<unsigned>(entry.parameters.size())});
    int64_t &value = launch.values.arguments.emplace_back();
    if (argument.consume_front("@")) {
      fs::mapped_file_region &file = files.emplace_back(check(mapFile(argument)));
      launch.buffers.push_back({argument.str(), file.data(), file.size()});
      value = reinterpret_cast<int64_t>(file.data());
    } else if (argument.getAsInteger(0, value)) {
      check(llvm::createStringError("error: '" + argument + "' is not an integer or an @FILE"));
    }
  }
  check(emulator::run(*module, entry, launch, *instructions));
}
