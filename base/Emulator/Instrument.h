#ifndef TRITONC_EMULATOR_INSTRUMENT_H
#define TRITONC_EMULATOR_INSTRUMENT_H

#include "Emulator/Machine.h"

#include <set>

namespace llvm {
class Function;
} // namespace llvm

namespace tritonc::emulator {

/// The name under which instrumented code calls `execute`.
constexpr llvm::StringLiteral executeSymbol = "tritonc.execute";

/// A function that gives the shared address 0 of the thread's own block.
constexpr llvm::StringLiteral ownWindowSymbol = "tritonc.own_window";

/// What instrumented code points to.
struct InstructionTable {
  std::set<Site> sites;
  std::deque<Instruction> instructions;
  /// Whether one gives the value of a volatile or atomic access to global memory.
  bool readsFlags = false;
};

/// Gives each shared variable an address, and makes casts to and from generic addresses explicit.
/// Returns the offset at which dynamic shared memory starts.
size_t placeSharedMemory(llvm::Module &module, const InstructionSet &instructions, bool inCluster);

/// Replaces each access to global or shared memory, and each instruction that only a GPU has, with
/// a call to `execute`.
llvm::Error instrument(llvm::Function &function, const InstructionSet &instructions,
                       InstructionTable &table);

} // namespace tritonc::emulator

#endif
