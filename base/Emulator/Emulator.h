#ifndef TRITONC_EMULATOR_EMULATOR_H
#define TRITONC_EMULATOR_EMULATOR_H

#include "Emulator/BoundTensorMap.h"
#include "Plan/EntryPoint.h"

#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace tritonc::emulator {

class InstructionSet;

/// Few, so that a persistent kernel goes round its loop even on a small problem.
constexpr int64_t multiprocessors = 4;

/// Host memory that the kernel may use as global memory.
struct GlobalBuffer {
  std::string name;
  void *data = nullptr;
  size_t bytes = 0;
};

struct Launch {
  /// A float argument is the bit pattern of the device parameter's type, in the low bits.
  HostValues values;
  /// Any other global address is out of bounds.
  std::vector<GlobalBuffer> buffers;
  /// Maps that the caller has bound itself, and whose addresses may be among the arguments.
  std::vector<BoundTensorMap> tensorMaps;
  /// Picks the order in which warps run, and which requests to cancel a launch succeed.
  uint64_t seed = 0;
  /// Whether a read of shared or tensor memory that nothing wrote is only a warning.
  bool allowsUnwritten = false;
  /// Receives what the kernel prints, and warnings; if null, standard output and standard error do.
  llvm::raw_ostream *output = nullptr;
};

/// Runs the kernel `entry.symbol` of `module` on this machine, with every check on. The module is
/// per-thread code as it would go to instruction selection, and is left unchanged. Each vendor
/// supplies `instructions`, as in "NVIDIA/Emulation/Instructions.h".
///
/// The first fault ends the run. Its message is complete: lines of `file:line:column: error: ...`
/// and `note: ...`, with positions from the module's debug locations.
llvm::Error run(const llvm::Module &module, const EntryPoint &entry, const Launch &launch,
                const InstructionSet &instructions);

} // namespace tritonc::emulator

#endif
