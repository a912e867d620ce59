// Runs a kernel from a file of LLVM IR in the emulator: another compiler's, or an edited stage.

#include "AMD/Emulation/Instructions.h"
#include "InlineAsm/Statement.h"
#include "NVIDIA/Emulation/Instructions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>

using namespace tritonc;
namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

namespace {

/// The launch's buffers, which are files that the kernel reads and writes itself.
class Files {
public:
  explicit Files(emulator::Launch &launch) : launch(launch) {}

  llvm::Expected<uint64_t> addressOf(llvm::StringRef path) {
    for (const emulator::GlobalBuffer &buffer : launch.buffers)
      if (buffer.name == path)
        return reinterpret_cast<uint64_t>(buffer.data);
    uint64_t bytes = 0;
    if (std::error_code error = fs::file_size(path, bytes))
      return llvm::createFileError(path, error);
    auto file = fs::openNativeFileForReadWrite(path, fs::CD_OpenExisting, fs::OF_None);
    if (!file)
      return llvm::createFileError(path, file.takeError());
    std::error_code error;
    auto &region = regions.emplace_back(*file, fs::mapped_file_region::readwrite, bytes, 0, error);
    fs::closeFile(*file);
    if (error)
      return llvm::createFileError(path, error);
    launch.buffers.push_back({path.str(), region.data(), region.size()});
    return reinterpret_cast<uint64_t>(region.data());
  }

private:
  emulator::Launch &launch;
  std::deque<fs::mapped_file_region> regions;
};

} // namespace

/// Appends the integers of a text such as `64x8`.
template <typename Integer>
static bool parseSides(llvm::StringRef text, std::vector<Integer> &sides) {
  return llvm::all_of(llvm::split(text, 'x'), [&](llvm::StringRef side) {
    return !side.getAsInteger(10, sides.emplace_back());
  });
}

static bool parseMapField(llvm::StringRef key, llvm::StringRef value,
                          emulator::BoundTensorMap &map) {
  if (key == "type") {
    std::optional<ptx::Type> type = ptx::Type::parse(value);
    map.elementType = value;
    map.strideBytes[0] = map.elementBytes = type ? llvm::divideCeil(type->bits, 8) : 0;
    return type.has_value();
  }
  if (key == "window") {
    std::vector<int> numbers;
    if (!parseSides(value, numbers) || numbers.size() != 3)
      return false;
    map.traversals.push_back({numbers[0], numbers[1], static_cast<unsigned>(numbers[2])});
    return true;
  }
  if (key == "fill")
    return (map.fillsWithNan = value == "nan") || value == "zero";
  return (key == "extents" && parseSides(value, map.extents)) ||
         (key == "strides" && parseSides(value, map.strideBytes)) ||
         (key == "box" && parseSides(value, map.box)) ||
         (key == "swizzle" && !value.getAsInteger(10, map.swizzleBytes));
}

static llvm::Expected<emulator::BoundTensorMap> parseMap(llvm::StringRef text, Files &files) {
  auto [path, fields] = text.split(';');
  emulator::BoundTensorMap map{.strideBytes = {0}};
  for (llvm::StringRef field : llvm::split(fields, ';'))
    if (!parseMapField(field.split('=').first, field.split('=').second, map))
      return llvm::createStringError("error: '" + field + "' is not a field of a tensor map");
  if (llvm::Error error = files.addressOf(path).moveInto(map.base))
    return error;
  return map;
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
      cl::desc(
          "Integers, float bit patterns, @FILE for raw bytes to update in place, and tensor\n"
          "maps of such files, with the innermost dimension first:\n"
          "  map@FILE;type=f16;extents=64x100;strides=BYTES;box=64x8[;swizzle=128][;fill=nan]\n"
          "For im2col, add ;window=LOWERxUPPERxSTEP for each dimension of an image"),
      own);
  cl::opt<uint64_t> seed("seed", cl::desc("Picks the order in which warps run"), own);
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
  launch.seed = seed;
  // The arguments hold the maps' addresses.
  launch.tensorMaps.reserve(arguments.size());
  Files files(launch);
  for (llvm::StringRef argument : arguments) {
    entry.parameters.emplace_back(
        ForwardedArgument{static_cast<unsigned>(entry.parameters.size())});
    int64_t &value = launch.values.arguments.emplace_back();
    if (argument.consume_front("@")) {
      value = static_cast<int64_t>(check(files.addressOf(argument)));
    } else if (argument.consume_front("map@")) {
      value = reinterpret_cast<int64_t>(
          &launch.tensorMaps.emplace_back(check(parseMap(argument, files))));
    } else if (argument.getAsInteger(0, value)) {
      check(llvm::createStringError("error: '" + argument + "' is not an integer or an @FILE"));
    }
  }
  check(emulator::run(*module, entry, launch, *instructions));
}
