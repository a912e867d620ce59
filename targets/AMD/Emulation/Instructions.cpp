#include "AMD/Emulation/Instructions.h"
#include "Assembly.h"

#include "llvm/IR/DataLayout.h"
#include "llvm/IR/InlineAsm.h"

using llvm::StringRef;

namespace tritonc::amd {
namespace emulation {

unsigned Intrinsic::bytesOf(std::optional<unsigned> index) const {
  return call.getDataLayout().getTypeStoreSize(index ? call.getArgOperand(*index)->getType()
                                                     : call.getType());
}

namespace {

class GcnInstructions : public emulator::InstructionSet {
public:
  explicit GcnInstructions(Architecture architecture) : architecture(architecture) {}

  unsigned warpSize() const override { return waveSizeOf(architecture); }

  llvm::Expected<emulator::Semantics> decode(const llvm::CallInst &call) const override {
    StringRef name = call.getCalledOperand()->getName();
    Intrinsic intrinsic{name, call, emulator::SlotMap(call), architecture};
    if (const auto *assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand()))
      return decodeAssembly(assembly->getAsmString(), intrinsic);
    intrinsic.name.consume_front("llvm.amdgcn.");
    for (auto *decode : {decodeAccess, decodeArithmetic, decodeDirectLoad, decodeLaneExchange,
                         decodeMatrix, decodeMbarrier, decodeRuntime, decodeTdm})
      if (Handler handler = decode(intrinsic))
        return emulator::Semantics{intrinsic.name.str(), std::move(handler)};
    return llvm::createStringError("the emulator does not know '" + name + "' on this chip");
  }

private:
  Architecture architecture;
};

} // namespace
} // namespace emulation

const emulator::InstructionSet *emulatedInstructions(StringRef chip) {
  using enum emulation::Architecture;
  using emulation::GcnInstructions;
  static const std::pair<StringRef, GcnInstructions> chips[] = {
      {"gfx90a", GcnInstructions(Cdna2)},  {"gfx942", GcnInstructions(Cdna3)},
      {"gfx950", GcnInstructions(Cdna4)},  {"gfx1100", GcnInstructions(Rdna3)},
      {"gfx1101", GcnInstructions(Rdna3)}, {"gfx1151", GcnInstructions(Rdna3)},
      {"gfx1200", GcnInstructions(Rdna4)}, {"gfx1201", GcnInstructions(Rdna4)},
      {"gfx1250", GcnInstructions(Cdna5)}};
  for (const auto &[name, instructions] : chips)
    if (name == chip)
      return &instructions;
  return nullptr;
}

} // namespace tritonc::amd
