#ifndef TRITONC_BUILD_CODEGENERATOR_H
#define TRITONC_BUILD_CODEGENERATOR_H

// The part of compilation that depends on where a kernel will run. Everything that it returns is
// plain data, so results can be cached and sent between processes.

#include "Config/FunctionSpec.h"
#include "Target.h"

namespace tritonc {

class TimeReport;

struct CompiledEntry {
  EntryPoint entry;
  /// For `--report`: each fast path taken, and the reason for each one not taken.
  std::vector<std::string> notes = {};
  /// What `CodeGenerator::link` takes. Empty if the request did not want this entry point.
  std::string code = {};
};

struct CompiledKernel {
  /// Best first. The last one's guard is always true.
  std::vector<CompiledEntry> entries;
  /// The text of each stage that the request asked for, under `SYMBOL.STAGE`.
  std::map<std::string, std::string> stages = {};
  /// The run-time parameters that the kernel may write through. `Session::compile` sets it.
  std::vector<unsigned> writtenArguments = {};
};

/// What a `Device` loads.
struct Image {
  std::string binary;
  std::vector<ResourceUse> resources = {};
  /// The text that was assembled, if any.
  std::string assembly = {};
};

struct GenerationRequest {
  /// What the symbols of the entry points start with.
  std::string symbol;
  TuningConfig config;
  LaunchFlags launch;
  CodegenOptions options;
  /// Names from `--emit`.
  std::vector<std::string> stages;
  /// If set, only the entry point at the index that this returns gets code, or none.
  std::function<std::optional<size_t>(llvm::ArrayRef<CompiledEntry>)> pick;
  TimeReport *times = nullptr;

  /// Adds the module's text to `kernel.stages`, if that stage is wanted.
  template <typename Module>
  void keepStage(CompiledKernel &kernel, const std::string &entrySymbol, const char *stage,
                 Module &&module) const {
    if (llvm::is_contained(stages, stage))
      llvm::raw_string_ostream(kernel.stages[entrySymbol + "." + stage]) << module << "\n";
  }
};

/// Its methods may be called from several threads at once.
class CodeGenerator {
public:
  virtual ~CodeGenerator() = default;

  /// As `--target` or `--device` spells it: "sm_90", "emulate:sm_90", "interpreter".
  std::string name;
  Backend backend = Backend::Cpu;
  /// What `tl.target_info` answers: "90", "gfx942", or nothing.
  std::string arch;
  unsigned warpSize = 32;
  /// Null unless it is for a GPU.
  const Chip *chip = nullptr;
  /// The code is for one `--device`, such as the interpreter, and no header can hold it.
  bool isSimulated = false;

  /// The files outside tritonc that results depend on. An error says which one is missing.
  virtual llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &options) const {
    return std::vector<std::string>();
  }
  /// Compiles a module in the tile dialect. An error that has a place in the source goes to the
  /// context's diagnostic handler instead, and then the returned error's text is not shown.
  virtual llvm::Expected<CompiledKernel> generate(mlir::ModuleOp kernel,
                                                  const GenerationRequest &request) const = 0;
  /// Joins the code of entry points. A simulated device takes one at a time.
  virtual llvm::Expected<Image> link(llvm::ArrayRef<std::string> code,
                                     const CodegenOptions &options) const {
    return Image{code.front()};
  }
};

/// An entry point with no guard, which takes the kernel's arguments as they are.
CompiledEntry describeGeneralEntry(mlir::ModuleOp kernel, llvm::StringRef symbol);

/// Passes the front end's output on as it is, in MLIR's bytecode.
std::unique_ptr<CodeGenerator> createTileGenerator();
/// The target "cpu", and one for each instruction set alone, which only `--device` can name.
std::vector<std::unique_ptr<CodeGenerator>> createCpuGenerators();

enum class GpuImage : uint8_t {
  MachineCode, ///< For the target "sm_80".
  Bitcode,     ///< For the device "emulate:sm_80".
  Fatbin,      ///< For the device "cuda:sm_80", which may be a later chip that compiles the PTX.
};
std::unique_ptr<CodeGenerator> createGpuGenerator(const Target &target, Backend backend,
                                                  GpuImage kind);

} // namespace tritonc

#endif
