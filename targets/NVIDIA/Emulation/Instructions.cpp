#include "NVIDIA/Emulation/Instructions.h"
#include "Decoders.h"

#include "Emulator/Print.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Regex.h"

#include <fmt/format.h>

#include <cstring>

using llvm::StringRef;
using tritonc::emulator::Placeholders;
using tritonc::emulator::Semantics;

namespace tritonc::nvidia {
namespace emulation {

static Action decodeDeviceInstruction(Statement &statement, unsigned outputs) {
  if (statement.opcode == "wgmma")
    return decodeWgmma(statement, outputs);
  for (auto *decode :
       {decodeAccess, decodeBarrier, decodeCopy, decodeLaunchControl, decodeMbarrier, decodeMma,
        decodeSpecial, decodeTcgen05, decodeTensorCopy, decodeWarpExchange})
    if (Action action = statement.attempt(decode))
      return action;
  return {};
}

static Placeholders placeholderRole(StringRef text) {
  if (text.contains("wgmma.mma_async"))
    return Placeholders::Makes;
  if (llvm::Regex("wgmma.wait_group.sync.aligned[[:space:]]+0;").match(text))
    return Placeholders::Resolves;
  return text.contains("wgmma.") ? Placeholders::Passes : Placeholders::Rejects;
}

/// Reports name a piece of PTX after its last instruction that is not arithmetic.
static llvm::Expected<Semantics> decodePtx(StringRef text, const emulator::SlotMap &slots) {
  Semantics semantics{.name = "inline PTX"};
  llvm::Expected<ptx::Program> program =
      ptx::Program::compile(text, slots.count, [&](Statement &statement) {
        std::string mnemonic = statement.opcode;
        for (StringRef modifier : llvm::ArrayRef(statement.modifiers).take_front(3))
          mnemonic += "." + modifier.str();
        if (Action action = ptx::decodeScalar(statement))
          return action;
        semantics.name = mnemonic;
        semantics.readsFlag |= readsFlag(statement);
        return decodeDeviceInstruction(statement, slots.results.size());
      });
  if (!program)
    return program.takeError();
  semantics.placeholders = program->empty() ? Placeholders::Passes : placeholderRole(text);
  semantics.slots = program->slotCount();
  semantics.handler = [program = std::move(*program)](uint64_t *values) { program.run(values); };
  return semantics;
}

/// `int vprintf(const char *format, void *arguments)`. Each argument is aligned to its size.
static void printFromBuffer(uint64_t *slots) {
  uint64_t next = slots[2];
  std::string text = emulator::formatPrint(
      Thread::current(), reinterpret_cast<const char *>(slots[1]), [&](unsigned bytes) {
        uint64_t value = 0;
        next = llvm::alignTo(next, bytes) + bytes;
        std::memcpy(&value, reinterpret_cast<const char *>(next - bytes), bytes);
        return value;
      });
  emulator::print(Thread::current(), text);
  slots[0] = 0;
}

/// `void __assertfail(const char *message, const char *file, int line, ...)`.
static void failAssertion(uint64_t *slots) {
  Thread::current().fail(
      fmt::format("device assertion failed: {}", reinterpret_cast<const char *>(slots[0])));
}

namespace {

class PtxInstructions : public emulator::InstructionSet {
public:
  unsigned warpSize() const override { return emulation::warpSize; }
  bool isShared(unsigned addressSpace) const override {
    constexpr unsigned ofBlock = 3, ofCluster = 7;
    return addressSpace == ofBlock || addressSpace == ofCluster;
  }

  llvm::Expected<Semantics> decode(const llvm::CallInst &call) const override {
    emulator::SlotMap slots(call);
    if (const auto *assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand()))
      return decodePtx(assembly->getAsmString(), slots);
    StringRef name = call.getCalledOperand()->getName();
    if (name == "vprintf")
      return Semantics{.name = "print", .handler = printFromBuffer};
    if (name == "__assertfail")
      return Semantics{.name = "assertion", .handler = failAssertion};
    if (std::optional<std::string> text = intrinsicAsPtx(name, slots.count))
      return decodePtx(*text, slots);
    return llvm::createStringError("the emulator does not know '" + name + "'");
  }

  void rejectPlaceholder(Thread &thread, uint32_t word) const override {
    rejectWgmmaPlaceholder(thread, word);
  }
  llvm::Error verify(const emulator::BoundTensorMap &map) const override {
    return verifyTensorMap(map);
  }
};

} // namespace
} // namespace emulation

const emulator::InstructionSet &emulatedInstructions() {
  static const emulation::PtxInstructions instructions;
  return instructions;
}

} // namespace tritonc::nvidia
