// The host encodes every tensor map at the launch, whether the descriptor was an argument or the
// kernel made it from its arguments.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Tma.h"
#include "TileGPU/Transforms/Explicit/RequiredPass.h"

#include "mlir/IR/Matchers.h"

#include <map>

using namespace mlir;

namespace tritonc::tilegpu {

static unsigned pointeeBytesOf(Value pointer) {
  return tile::elementBits(cast<tile::PointerType>(pointer.getType()).getPointee()) / 8;
}

static std::optional<HostExpr> onHost(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (!isa<func::FuncOp>(argument.getOwner()->getParentOp()))
      return std::nullopt;
    return HostExpr::argument(argument.getArgNumber());
  }
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return HostExpr(number.getSExtValue());
  Operation *op = value.getDefiningOp();
  if (auto size = dyn_cast<tile::NumProgramsOp>(op))
    return HostExpr::gridSize(size.getAxis());
  if (isa<arith::ExtSIOp, tile::HintOp, tile::PtrCastOp>(op))
    return onHost(op->getOperand(0));
  if (!isa<tile::AddPtrOp, arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp>(op))
    return std::nullopt;
  std::optional<HostExpr> a = onHost(op->getOperand(0)), b = onHost(op->getOperand(1));
  if (!a || !b)
    return std::nullopt;
  if (isa<tile::AddPtrOp>(op))
    return *a + *b * pointeeBytesOf(value);
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return isa<arith::AddIOp>(op) ? *a + *b : *a - *b;
  return isa<arith::MulIOp>(op) ? *a * *b : *a / *b;
}

static std::optional<TensorMap> tensorMapOf(DescribeOp op) {
  SmallVector<HostExpr> values;
  for (Value operand : op->getOperands()) {
    std::optional<HostExpr> value = onHost(operand);
    if (!value)
      return std::nullopt;
    values.push_back(*value);
  }
  TensorMap map;
  map.elementBytes = pointeeBytesOf(op.getBase());
  map.base = values.front();
  size_t rank = op.getExtents().size();
  llvm::append_range(map.extents, ArrayRef(values).slice(1, rank));
  for (const HostExpr &stride : ArrayRef(values).slice(rank + 2, rank - 1))
    map.strideBytes.push_back(stride * map.elementBytes);
  if (ArrayRef<HostExpr> window = ArrayRef(values).drop_front(2 * rank + 1); !window.empty()) {
    map.lowerCorner = window.take_front(rank - 2);
    map.upperCorner = window.slice(rank - 2, rank - 2);
    map.elementStrides = window.take_back(rank);
  }
  map.format = static_cast<TensorMap::Format>(op.getFormat());
  map.padsWithNaN = op.getPadsWithNaN();
  return map;
}

static LogicalResult bindTensorMaps(Kernel &kernel) {
  // A map also holds the box and the swizzle, which follow from the shared memory.
  std::map<std::vector<const void *>, Value> parameters;
  for (DescribeOp op : collect<DescribeOp>(kernel.function)) {
    std::optional<TensorMap> map = tensorMapOf(op);
    if (!map)
      return emitError(op.getLoc(), "the host encodes each TMA descriptor, so its base, shape and "
                                    "strides may depend only on the kernel's arguments");
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
      std::vector<const void *> key = {
          use.getOwner()->getOperand(0).getType().getAsOpaquePointer(),
          DenseI64ArrayAttr::get(op.getContext(), mapBoxOf(use.getOwner())).getAsOpaquePointer(),
          op->getAttrDictionary().getAsOpaquePointer()};
      for (Value operand : op->getOperands())
        key.push_back(operand.getAsOpaquePointer());
      Value &parameter = parameters[key];
      parameter = parameter ? parameter : kernel.addParameter(*map);
      use.set(parameter);
    }
    op.erase();
  }
  return success();
}

#define GEN_PASS_DEF_BINDTENSORMAPS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct BindTensorMaps : RequiredPass<impl::BindTensorMapsBase<BindTensorMaps>, bindTensorMaps> {};
} // namespace

} // namespace tritonc::tilegpu
