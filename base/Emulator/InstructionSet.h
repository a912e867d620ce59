#ifndef TRITONC_EMULATOR_INSTRUCTIONSET_H
#define TRITONC_EMULATOR_INSTRUCTIONSET_H

#include "Emulator/BoundTensorMap.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <string>
#include <vector>

namespace llvm {
class CallInst;
} // namespace llvm

namespace tritonc::emulator {

class Thread;

/// Executes one instruction for `Thread::current()`, on operands in 64-bit slots.
using Handler = std::function<void(uint64_t *slots)>;

/// Where a call's values lie: its results, then its arguments. Each starts a new slot and fills as
/// many as its bytes need. The rest of a slot is arbitrary, but an integer fills at least 32 bits.
struct SlotMap {
  explicit SlotMap(const llvm::CallInst &call);

  llvm::SmallVector<unsigned> results;
  llvm::SmallVector<unsigned> arguments;
  unsigned count = 0;
};

/// An instruction that finishes late gives placeholders, which a later one swaps for the values.
enum class Placeholders : uint8_t { Rejects, Makes, Passes, Resolves };

/// How to execute a call that only a GPU can.
struct Semantics {
  /// What reports call the instruction.
  std::string name;
  Handler handler;
  /// How many slots the handler uses, if more than the call's own.
  unsigned slots = 0;
  Placeholders placeholders = Placeholders::Rejects;
  /// It gives the value of a volatile or atomic access to global memory.
  bool readsFlag = false;
};

/// What a vendor supplies to the emulator.
class InstructionSet {
public:
  virtual ~InstructionSet() = default;

  virtual unsigned warpSize() const = 0;
  virtual bool isShared(unsigned addressSpace) const { return addressSpace == 3; }
  /// Decodes inline assembly, a target intrinsic or a call to an external function. The answer
  /// is reused for every call of the same callee that has the constant 0 in the same places.
  virtual llvm::Expected<Semantics> decode(const llvm::CallInst &call) const = 0;
  /// Fails the thread if `word`, which it is about to compute with, is a placeholder.
  virtual void rejectPlaceholder(Thread &thread, uint32_t word) const {}
  /// Fails where the vendor's driver would.
  virtual llvm::Error verify(const BoundTensorMap &map) const {
    return llvm::createStringError("this chip has no tensor maps");
  }
};

} // namespace tritonc::emulator

#endif
