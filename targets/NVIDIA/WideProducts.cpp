// Philox is made of 32 x 32 -> 64-bit products by constants, and the integer multiplier takes twice
// as long over those as over a low half alone. Meanwhile the f64 unit is idle, and it can give the
// high half exactly. In each round one product's high half feeds the next one's factor, so the
// products form chains. These are dealt out to the two units in turn.

#include "NVIDIA/WideProducts.h"

#include "NVIDIA/PtxInstruction.h"
#include "TileGPU/IR/TileGPUDialect.h"

#include "mlir/IR/Matchers.h"

#include <fmt/format.h>

using namespace mlir;

namespace tritonc::nvidia {

/// Fewer do not keep the multiplier busy.
constexpr size_t kLeastProducts = 4;
/// Marks the assembly of a product on the f64 unit.
constexpr llvm::StringLiteral kOnDoubles = "on-doubles";

/// The high product that `value` is made from by exclusive ors.
static Operation *chainBefore(Value value, unsigned depth = 3) {
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<tile::MulHiOp>(op))
    return op;
  if (depth > 0 && isa_and_nonnull<arith::XOrIOp>(op))
    for (Value operand : op->getOperands())
      if (Operation *product = chainBefore(operand, depth - 1))
        return product;
  return nullptr;
}

void WideProducts::dealOutChains(func::FuncOp kernel) {
  // Beside a dot there are no registers to spare for the pairs that f64 takes.
  bool hasDot = false;
  SmallVector<tile::MulHiOp> products;
  kernel.walk([&](Operation *op) {
    hasDot |= tilegpu::isDot(op);
    auto product = dyn_cast<tile::MulHiOp>(op);
    if (product && isa<RankedTensorType>(product.getType()) &&
        tile::elementBits(product.getType()) == 32 && matchPattern(product.getRhs(), m_Constant()))
      products.push_back(product);
  });
  if (products.size() < kLeastProducts || hasDot)
    return;
  unsigned chains = 0;
  for (tile::MulHiOp product : products) {
    Operation *previous = chainBefore(product.getLhs());
    if (previous ? onDoubles.contains(previous) : chains++ % 2 == 0)
      onDoubles.insert(product);
  }
}

/// Whether the multiplier computes the other half of `op`'s product too.
bool WideProducts::hasOtherHalf(Operation *op) const {
  Value factor = op->getOperand(matchPattern(op->getOperand(0), m_Constant()));
  return llvm::any_of(factor.getUsers(), [&](Operation *user) {
    return isa<arith::MulIOp, tile::MulHiOp>(user) && user->getName() != op->getName() &&
           llvm::equal(user->getOperands(), op->getOperands()) && !onDoubles.contains(user);
  });
}

/// Both halves emit the same instruction, and the optimizer keeps one. It is assembly because LLVM
/// would split a wide product again.
static llvm::Value *halfOfProduct(llvm::IRBuilderBase &builder, ArrayRef<llvm::Value *> factors,
                                  bool isHigh) {
  llvm::Value *product = PtxInstruction(builder, "mul.wide.u32")
                             .results(builder.getInt64(0))
                             .operand(factors[0])
                             .operand(factors[1])
                             .emitPure();
  auto *halves = llvm::FixedVectorType::get(builder.getInt32Ty(), 2);
  return builder.CreateExtractElement(builder.CreateBitCast(product, halves), isHigh);
}

/// The upper word of the f64 product that `word` comes from by exclusive ors, if there is one.
static llvm::Value *zeroBeside(llvm::IRBuilderBase &builder, llvm::Value *word,
                               unsigned depth = 3) {
  if (auto *half = dyn_cast<llvm::ExtractValueInst>(word)) {
    auto *call = dyn_cast<llvm::CallInst>(half->getAggregateOperand());
    bool isProduct = call && call->hasFnAttr(kOnDoubles);
    return isProduct ? builder.CreateExtractValue(call, 1) : nullptr;
  }
  auto *mix = dyn_cast<llvm::BinaryOperator>(word);
  if (depth > 0 && mix && mix->getOpcode() == llvm::Instruction::Xor)
    for (llvm::Value *operand : mix->operands())
      if (llvm::Value *zero = zeroBeside(builder, operand, depth - 1))
        return zero;
  return nullptr;
}

/// Below a word of zeros, an integer `a` is the subnormal f64 `a * 2^-1074`. Its product with
/// `m * 2^-32`, rounded toward zero, has `a * m >> 32` in the same place. The zeros come from the
/// product before, if any, which lets ptxas use one pair of registers with no move.
static llvm::Value *highProductOnDoubles(llvm::IRBuilderBase &builder, llvm::Value *word,
                                         uint64_t factor) {
  llvm::Value *zero = zeroBeside(builder, word);
  InlinePtx ptx(builder);
  std::string result = ptx.outputs(builder.getInt32Ty(), 2);
  std::string operand = ptx.inputs({word, zero ? zero : builder.getInt32(0)});
  llvm::Value *high =
      ptx.emit(fmt::format("{{ .reg .b64 t; mov.b64 t, {}; mul.rz.f64 t, t, 0d{:016X}; "
                           "mov.b64 {}, t; }}",
                           operand, std::bit_cast<uint64_t>(static_cast<double>(factor) * 0x1p-32),
                           result),
               InlinePtx::Effects::None)
          .front();
  cast<llvm::CallInst>(cast<llvm::ExtractValueInst>(high)->getAggregateOperand())
      ->addFnAttr(llvm::Attribute::get(builder.getContext(), kOnDoubles));
  return high;
}

llvm::Value *WideProducts::emit(Operation *op, ArrayRef<llvm::Value *> factors) {
  if (!factors[0]->getType()->isIntegerTy(32) ||
      llvm::all_of(factors, llvm::IsaPred<llvm::Constant>))
    return nullptr;
  if (std::exchange(mayUseDoubles, false))
    dealOutChains(op->getParentOfType<func::FuncOp>());
  if (auto *factor = dyn_cast<llvm::ConstantInt>(factors[1]); factor && onDoubles.contains(op))
    return highProductOnDoubles(builder, factors[0], factor->getZExtValue());
  return hasOtherHalf(op) ? halfOfProduct(builder, factors, isa<tile::MulHiOp>(op)) : nullptr;
}

} // namespace tritonc::nvidia
