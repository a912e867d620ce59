// Plain LLVM instructions whose x86 code would trap, or round otherwise than a GPU's does.

#include "HostKernel.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using llvm::Value;

namespace tritonc::emulator {

/// On a GPU, a division by zero or one that overflows gives some value.
static void guardDivision(llvm::IRBuilder<> &builder, llvm::Instruction &division) {
  Value *divisor = division.getOperand(1);
  llvm::Type *type = divisor->getType();
  Value *traps = builder.CreateIsNull(divisor);
  if (division.getOpcode() == llvm::Instruction::SDiv ||
      division.getOpcode() == llvm::Instruction::SRem) {
    auto *least =
        llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps,
        builder.CreateAnd(builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type)),
                          builder.CreateICmpEQ(division.getOperand(0), least)));
  }
  division.setOperand(1, builder.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor));
}

static Value *adaptIntrinsic(llvm::IRBuilder<> &builder, llvm::IntrinsicInst &call) {
  llvm::Type *type = call.getType();
  llvm::SmallVector<Value *> arguments(call.args());
  switch (call.getIntrinsicID()) {
  case llvm::Intrinsic::minnum: // A GPU orders the two zeros.
    return builder.CreateIntrinsic(llvm::Intrinsic::minimumnum, type, arguments);
  case llvm::Intrinsic::maxnum:
    return builder.CreateIntrinsic(llvm::Intrinsic::maximumnum, type, arguments);
  case llvm::Intrinsic::fma:
  case llvm::Intrinsic::fmuladd: {
    // Going through `float` would round a 16-bit result twice.
    llvm::Type *wide =
        type->getScalarSizeInBits() == 16 ? type->getWithNewType(builder.getDoubleTy()) : type;
    for (Value *&argument : arguments)
      argument = builder.CreateFPExt(argument, wide);
    return builder.CreateFPTrunc(builder.CreateIntrinsic(llvm::Intrinsic::fma, wide, arguments),
                                 type);
  }
  default:
    return nullptr;
  }
}

/// Instruction selection takes more than linear time in the length of a block.
static void splitLongBlocks(llvm::Function &function) {
  constexpr unsigned longest = 200;
  for (llvm::BasicBlock *block : llvm::to_vector(llvm::make_pointer_range(function))) {
    llvm::SmallVector<llvm::Instruction *> cuts;
    unsigned length = 0;
    for (llvm::Instruction &instruction : *block)
      if (!llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) && ++length % longest == 0)
        cuts.push_back(&instruction);
    for (llvm::Instruction *cut : llvm::reverse(cuts))
      block->splitBasicBlock(cut);
  }
}

void adaptToHost(llvm::Function &function) {
  function.setAttributes({});
  function.addFnAttr(llvm::Attribute::NoUnwind);
  function.setCallingConv(llvm::CallingConv::C);
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::IRBuilder<> builder(&instruction);
    if (llvm::isa<llvm::FPMathOperator>(instruction))
      instruction.copyFastMathFlags(llvm::FastMathFlags());
    if (instruction.isIntDivRem()) {
      guardDivision(builder, instruction);

    } else if (auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      if (Value *replacement = adaptIntrinsic(builder, *intrinsic)) {
        intrinsic->replaceAllUsesWith(replacement);
        intrinsic->eraseFromParent();
      }
    } else if (auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      call->setAttributes({});
      call->setCallingConv(llvm::CallingConv::C);
    }
  }
  splitLongBlocks(function);
}

} // namespace tritonc::emulator
