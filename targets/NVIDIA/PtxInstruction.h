#ifndef TRITONC_NVIDIA_PTXINSTRUCTION_H
#define TRITONC_NVIDIA_PTXINSTRUCTION_H

#include "NVIDIA/Ptx/InlinePtx.h"

#include <functional>

namespace tritonc::nvidia {

/// One instruction of inline PTX, for what LLVM cannot say: a predicate, or a rare modifier.
/// Operands are added in the order of the text, results first. Several values make a vector.
///
///     PtxInstruction(builder, "ld.global.v2.b32").results({zero, zero}).address(p).emit(mask)
class PtxInstruction {
public:
  using Values = llvm::SmallVector<llvm::Value *>;

  PtxInstruction(llvm::IRBuilderBase &builder, const llvm::Twine &opcode)
      : builder(builder), opcode(opcode.str()) {}

  /// The results have the types of `otherwise`, and its values where the predicate is false.
  PtxInstruction &results(llvm::ArrayRef<llvm::Value *> otherwise);
  PtxInstruction &address(llvm::Value *pointer);
  PtxInstruction &operand(llvm::ArrayRef<llvm::Value *> values);
  PtxInstruction &immediate(unsigned value);

  /// For an instruction that touches memory.
  Values emit(llvm::Value *predicate, InlinePtx::Effects effects = InlinePtx::Effects::Access);
  /// For one that only computes, with one result.
  llvm::Value *emitPure();

private:
  llvm::IRBuilderBase &builder;
  std::string opcode;
  Values defaults;
  /// Each adds itself to the call and gives its text. That waits for the predicate, since it
  /// decides how the results are passed, and they are numbered first.
  std::vector<std::function<std::string(InlinePtx &)>> operands;
};

} // namespace tritonc::nvidia

#endif
