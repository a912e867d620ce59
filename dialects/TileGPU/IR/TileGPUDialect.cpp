#include "TileGPU/IR/TileGPUDialect.h"

#include "TileGPU/IR/Choices.h"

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
  addAttributes<AccessAttr, HostExprAttr, LaunchAttr, LayoutAttr, OccupancyAttr, PlacementAttr,
                TensorMapAttr>();
  addTypes<MemDescType, RingType, TensorMapType, TmemType>();
  addOperations<
#define GET_OP_LIST
#include "TileGPU/IR/TileGPUOps.cpp.inc"
      >();
  addInterfaces<LayoutAliases>();
}

LogicalResult TileGPUDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (attribute.getName() == kChipAttr) {
    auto name = dyn_cast<StringAttr>(attribute.getValue());
    if (!name || !findChip(name))
      return op->emitOpError("names the unknown chip ") << attribute.getValue();
  } else if (attribute.getName() == kChoicesAttr) {
    auto given = dyn_cast<DictionaryAttr>(attribute.getValue());
    if (!given || !llvm::all_of(given, [](NamedAttribute entry) {
          return findChoice(entry.getName()) && isa<IntegerAttr>(entry.getValue());
        }))
      return op->emitOpError("needs a number for each choice, by its name in the table");
  } else if (attribute.getName() == kLaunchAttr && !isa<LaunchAttr>(attribute.getValue())) {
    return op->emitOpError("needs a #tilegpu.launch for its launch");
  }
  return success();
}

unsigned numberOn(Operation *op, StringRef name, unsigned absent) {
  auto number = op->getAttrOfType<IntegerAttr>(name);
  return number ? number.getInt() : absent;
}

void setNumberOn(Operation *op, StringRef name, unsigned value) {
  op->setAttr(name, Builder(op).getI32IntegerAttr(static_cast<int32_t>(value)));
}

/// A copy with no aligned runs of 4 bytes moves its contiguous ones, and tests their addresses.
static AccessAttr asCopied(AccessAttr access, Value pointer) {
  Type element = cast<tile::PointerType>(getElementTypeOrSelf(pointer)).getPointee();
  unsigned bytes = llvm::divideCeil(tile::elementBits(element), 8);
  if (access.getAligned() * bytes >= 4)
    return access;
  return AccessAttr::get(access.getContext(), access.getAxis(), access.getContiguous(),
                         std::min(access.getContiguous(), 16 / bytes), access.getMaskRun(),
                         access.getRagged(), access.getRotated());
}

/// A ragged store moves whole runs of its mask, and tests those that may not be aligned.
static AccessAttr asStored(AccessAttr access) {
  if (!access || !access.getRagged())
    return access;
  return AccessAttr::get(access.getContext(), access.getAxis(), access.getContiguous(),
                         access.getMaskRun(), access.getMaskRun(), /*ragged=*/true,
                         access.getRotated());
}

AccessAttr accessOf(Operation *op) {
  return TypeSwitch<Operation *, AccessAttr>(op)
      .Case<FetchOp, PutOp, AsyncCopyOp>(
          [](auto copy) { return asCopied(copy.getAccess(), copy.getPointer()); })
      .Case([](tile::StoreOp store) {
        return asStored(store->getAttrOfType<AccessAttr>(kAccessAttr));
      })
      .Default([](Operation *other) { return other->getAttrOfType<AccessAttr>(kAccessAttr); });
}

template <typename Attr>
static Attr kernelAttribute(Operation *op, StringRef name) {
  Operation *kernel = isa<func::FuncOp>(op) ? op : op->getParentOfType<func::FuncOp>();
  return kernel ? kernel->getAttrOfType<Attr>(name) : nullptr;
}

LaunchShape launchOf(Operation *op) {
  auto launch = kernelAttribute<LaunchAttr>(op, kLaunchAttr);
  if (!launch)
    return {};
  return {launch.getWarps(),         launch.getClusterBlocks(), launch.getRegisters(),
          launch.getResidentWarps(), launch.getSharedBytes(),   launch.getBlocks()};
}

unsigned registersAtLaunch(Operation *op) {
  LaunchShape launch = launchOf(op);
  const Chip &chip = *chipOf(op);
  return launch.registers ? launch.registers
                          : chip.registersPerMultiprocessor / (launch.warps * chip.warpSize);
}

void updateLaunch(func::FuncOp kernel, function_ref<void(LaunchShape &)> update) {
  LaunchShape launch = launchOf(kernel);
  update(launch);
  kernel->setAttr(kLaunchAttr,
                  LaunchAttr::get(kernel.getContext(), launch.warps, launch.clusterBlocks,
                                  launch.registers, launch.residentWarps, launch.sharedBytes,
                                  launch.blocks));
}

const Chip *chipOf(Operation *op) {
  auto name = kernelAttribute<StringAttr>(op, kChipAttr);
  return name ? op->getContext()->getLoadedDialect<TileGPUDialect>()->findChip(name) : nullptr;
}

unsigned warpsOf(Operation *op) {
  for (Region *region = op->getParentRegion(); region; region = region->getParentRegion()) {
    if (auto split = dyn_cast_or_null<WarpSpecializeOp>(region->getParentOp()))
      return split.getWarps()[region->getRegionNumber()];
    if (auto start = dyn_cast_or_null<StartWorkersOp>(region->getParentOp()))
      return start.getWarps()[region->getRegionNumber()];
  }
  return launchOf(op).warps;
}

std::optional<unsigned> scratchOffsetOf(Operation *op) {
  for (Operation *user : op->getUsers())
    if (auto scratch = dyn_cast<ScratchOp>(user))
      return scratch.getOffset();
  return std::nullopt;
}

void placeScratch(Operation *op, unsigned offset) {
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  ScratchOp::create(builder, op->getLoc(), op->getResult(0), offset);
}

bool isDot(Operation *op) { return isa_and_nonnull<tile::DotOp, MmaOp, WarpGroupMmaOp>(op); }

Layout layoutOf(Type type) {
  auto tile = cast<RankedTensorType>(type);
  auto encoding = cast<LayoutAttr>(tile.getEncoding());
  auto matrix = [](ArrayRef<int32_t> columns) {
    return BitMatrix(SmallVector<uint32_t, 8>(columns.begin(), columns.end()));
  };
  return {indexBitsOf(tile.getShape()), matrix(encoding.getLanes()), matrix(encoding.getWarps()),
          encoding.getBlocks() ? matrix(encoding.getBlocks()) : BitMatrix()};
}

RankedTensorType withLayout(Type type, const Layout &layout) {
  MLIRContext *context = type.getContext();
  auto array = [&](const BitMatrix &matrix) {
    return DenseI32ArrayAttr::get(
        context, SmallVector<int32_t, 8>(matrix.columns().begin(), matrix.columns().end()));
  };
  return cast<RankedTensorType>(type).cloneWithEncoding(
      LayoutAttr::get(context, array(layout.lanes), array(layout.warps),
                      layout.blocks.size() ? array(layout.blocks) : nullptr));
}

} // namespace tritonc::tilegpu
