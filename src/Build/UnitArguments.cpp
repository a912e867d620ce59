// Triton's JIT makes a constant of an integer argument that is 1. Nearly always that changes only
// the speed, and one kernel serves every value. It changes the result in two ways:
//
//   uint8_tile + n      A constant adopts the tile's type, so the sum wraps. An i32 widens the
//   tile. (n - 2) // 2        Constants round down, as in Python. An i32 rounds towards zero.

#include "UnitArguments.h"

#include "Tile/IR/TileDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tritonc {
namespace {

/// A value that would be a constant if these arguments were 1.
struct Folded {
  llvm::APInt value;
  std::set<unsigned> arguments = {};
};

bool onlySpreads(Operation *op) {
  return isa<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp>(op);
}

/// Whether a value has been converted from a type that an i32 widens, but a constant does not.
bool isWidened(Value value) {
  Operation *op = value.getDefiningOp();
  while (op && onlySpreads(op))
    op = op->getOperand(0).getDefiningOp();
  if (!op || !isa<arith::ExtSIOp, arith::ExtUIOp, arith::ExtFOp, tile::FloatCastOp>(op))
    return false;
  Type narrow = getElementTypeOrSelf(op->getOperand(0));
  return !narrow.isF16() && llvm::is_contained({8U, 16U}, narrow.getIntOrFloatBitWidth());
}

std::optional<llvm::APInt> fold(Operation *op, const llvm::APInt &a, const llvm::APInt &b) {
  if (isa<arith::DivSIOp, arith::RemSIOp>(op))
    return b.isZero() ? a : isa<arith::DivSIOp>(op) ? a.sdiv(b) : a.srem(b);
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    return a.slt(b) == isa<arith::MinSIOp>(op) ? a : b;
  return isa<arith::AddIOp>(op)    ? a + b
         : isa<arith::SubIOp>(op)  ? a - b
         : isa<arith::MulIOp>(op)  ? a * b
         : isa<arith::AndIOp>(op)  ? a & b
         : isa<arith::OrIOp>(op)   ? a | b
         : isa<arith::XOrIOp>(op)  ? a ^ b
         : isa<arith::ShLIOp>(op)  ? a.shl(b)
         : isa<arith::ShRSIOp>(op) ? a.ashr(b)
                                   : std::optional<llvm::APInt>();
}

} // namespace

std::set<unsigned> findArgumentsWhereOneMatters(ModuleOp module) {
  func::FuncOp kernel = tile::kernelOf(module);
  DenseMap<Value, Folded> folded;
  for (BlockArgument argument : kernel.getArguments())
    if (argument.getType().isInteger(32))
      folded[argument] = {llvm::APInt(64, 1), {argument.getArgNumber()}};
  std::set<unsigned> found;
  kernel.walk([&](Operation *op) {
    if (llvm::APInt value; op->getNumResults() == 1 && op->getResult(0).getType().isInteger() &&
                           matchPattern(op, m_ConstantInt(&value)))
      folded[op->getResult(0)] = {value.sextOrTrunc(64)};
    SmallVector<Folded, 2> operands;
    std::set<unsigned> arguments;
    for (Value operand : op->getOperands())
      if (auto known = folded.find(operand); known != folded.end())
        arguments.merge(std::set(operands.emplace_back(known->second).arguments));
    if (operands.empty() || op->getNumResults() != 1)
      return;
    if (onlySpreads(op) || isa<arith::SIToFPOp>(op)) {
      folded[op->getResult(0)] = operands[0];
    } else if (operands.size() == 2 && op->getNumOperands() == 2) {
      const llvm::APInt &a = operands[0].value, &b = operands[1].value;
      if (isa<arith::DivSIOp, arith::RemSIOp>(op) && a.isNegative() != b.isNegative())
        found.insert(arguments.begin(), arguments.end());
      if (std::optional<llvm::APInt> value = fold(op, a, b))
        folded[op->getResult(0)] = {*value, arguments};
    } else if (!isa<arith::CmpIOp, arith::DivFOp, tile::AddPtrOp>(op) &&
               llvm::any_of(op->getOperands(), isWidened)) {
      found.insert(arguments.begin(), arguments.end());
    }
  });
  return found;
}

} // namespace tritonc
