#include "TileGPU/IR/TileGPUDialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "TileGPU/IR/TileGPUDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "TileGPU/IR/TileGPUAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "TileGPU/IR/TileGPUTypes.cpp.inc"

#define GET_OP_CLASSES
#include "TileGPU/IR/TileGPUOps.cpp.inc"

namespace tritonc::tilegpu {

namespace {
/// Prints each layout once, at the top of the file.
struct LayoutAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &os) const override {
    if (!isa<LayoutAttr>(attribute))
      return AliasResult::NoAlias;
    os << "layout";
    return AliasResult::FinalAlias;
  }
};
} // namespace

void TileGPUDialect::initialize() {
  addAttributes<LayoutAttr, AccessAttr>();
  addTypes<BufferType, RingType, TensorMapType>();
  addOperations<
#define GET_OP_LIST
#include "TileGPU/IR/TileGPUOps.cpp.inc"
      >();
  addInterfaces<LayoutAliases>();
}

unsigned BufferType::getElementBytes() const {
  return llvm::divideCeil(tile::elementBits(getTile()), 8);
}

unsigned BufferType::getBytes() const { return getTile().getNumElements() * getElementBytes(); }

BitMatrix BufferType::getOffsets() const {
  return getLayout().offsets(getTile().getShape(), getElementBytes());
}

unsigned numberOn(Operation *op, StringRef name, unsigned absent) {
  auto number = op->getAttrOfType<IntegerAttr>(name);
  return number ? number.getInt() : absent;
}

void setNumberOn(Operation *op, StringRef name, unsigned value) {
  op->setAttr(name, Builder(op).getI32IntegerAttr(static_cast<int32_t>(value)));
}

Layout layoutOf(Type type) {
  auto tile = cast<RankedTensorType>(type);
  auto encoding = cast<LayoutAttr>(tile.getEncoding());
  auto matrix = [](ArrayRef<int32_t> columns) {
    return BitMatrix(SmallVector<uint32_t, 8>(columns.begin(), columns.end()));
  };
  return {indexBitsOf(tile.getShape()), matrix(encoding.getLanes()), matrix(encoding.getWarps())};
}

RankedTensorType withLayout(Type type, const Layout &layout) {
  MLIRContext *context = type.getContext();
  auto array = [&](const BitMatrix &matrix) {
    return DenseI32ArrayAttr::get(
        context, SmallVector<int32_t, 8>(matrix.columns().begin(), matrix.columns().end()));
  };
  return cast<RankedTensorType>(type).cloneWithEncoding(
      LayoutAttr::get(context, array(layout.lanes), array(layout.warps)));
}

} // namespace tritonc::tilegpu
