// Loads and stores of global memory.

#include "TileGPU/Lowering/GlobalAccesses.h"

#include "TileGPU/Lowering/Lowerings.h"

#include <map>

using namespace mlir;

namespace tritonc::tilegpu {

llvm::Value *conjoin(llvm::IRBuilderBase &builder, llvm::Value *a, llvm::Value *b) {
  if (a == builder.getTrue())
    return b;
  return b == builder.getTrue() ? a : builder.CreateAnd(a, b);
}

static AccessAttr accessOf(Operation *op) {
  auto access = op->getAttrOfType<AccessAttr>(kAccessAttr);
  return access ? access : AccessAttr::get(op->getContext(), 0, 1, 1, 1);
}

static AxisBits axisOf(Value pointer, AccessAttr access) {
  Shape shape = tile::shapeOf(pointer.getType());
  return shape.empty() ? AxisBits({1}, 0) : AxisBits(shape, access.getAxis());
}

GlobalVectors::GlobalVectors(ThreadEmitter &emitter, Operation *op, Value pointer, Value mask,
                             unsigned maxWidth)
    : emitter(emitter), layout(emitter.layoutOf(pointer)), access(accessOf(op)),
      axis(axisOf(pointer, access)), registerOrder(layout, bitsOf(axis.mask())),
      pointers(emitter.get(pointer)), masks(mask ? emitter.get(mask) : Registers()) {
  Type pointee = cast<tile::PointerType>(getElementTypeOrSelf(pointer)).getPointee();
  bytesEach = storageBytes(emitter.registerType(pointee));
  vectorWidth = std::min({maxWidth, 16 / bytesEach, layout.runLength(axis), access.getAligned(),
                          mask ? access.getMaskRun() : maxWidth});
  auto sum = pointer.getDefiningOp<tile::AddPtrOp>();
  if (auto bases = sum && op->hasAttr(kNearAttr) ? sum.getPointer().getDefiningOp<tile::SplatOp>()
                                                 : nullptr) {
    nearBase = emitter.getScalar(bases.getSource());
    nearOffsets = emitter.get(sum.getOffset());
  }
}

/// A run needs one address, with the distances along it as constants in the instructions.
std::pair<unsigned, unsigned> GlobalVectors::runAt(unsigned position) const {
  uint32_t index = registerOrder.indexAt(position);
  uint32_t alongRun = index & axis.index(access.getAligned() - 1);
  return {layout.registerOf(index ^ alongRun), axis.coordinate(alongRun) * bytesEach};
}

llvm::Value *GlobalVectors::pointerAt(unsigned position) const {
  auto [start, bytes] = runAt(position);
  return emitter.offsetBy(pointers[start], bytes);
}

std::optional<NearAddress> GlobalVectors::nearAddressAt(unsigned position) const {
  if (!nearBase)
    return std::nullopt;
  auto [start, bytes] = runAt(position);
  llvm::IRBuilder<> &builder = emitter.builder;
  return NearAddress{nearBase, builder.CreateMul(nearOffsets[start], builder.getInt32(bytesEach)),
                     bytes};
}

llvm::Value *GlobalVectors::maskAt(unsigned position) const {
  if (masks.empty())
    return emitter.builder.getTrue();
  uint32_t index = registerOrder.indexAt(position) & ~axis.index(access.getMaskRun() - 1);
  return masks[layout.registerOf(index)];
}

static void lowerLoad(ThreadEmitter &emitter, tile::LoadOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Type *element = emitter.registerType(op.getType());
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  const RegisterOrder &order = vectors.order();
  Registers others = op.getOther() ? order.arrange(emitter.get(op.getOther()))
                                   : Registers(order.size(), llvm::Constant::getNullValue(element));
  // A broadcast pointer is read once.
  std::map<Registers, Registers> emitted;
  Registers loaded;
  for (unsigned first = 0; first < order.size(); first += vectors.width()) {
    GlobalAccess access{.pointer = vectors.pointerAt(first),
                        .predicate = vectors.maskAt(first),
                        .near = vectors.nearAddressAt(first),
                        .cache = op.getCache(),
                        .eviction = op.getEviction(),
                        .isVolatile = op.getIsVolatile()};
    Registers otherwise = packWords(builder, ArrayRef(others).slice(first, vectors.width()));
    Registers key = otherwise;
    key.append({access.pointer, access.predicate});
    Registers &elements = emitted[key];
    if (elements.empty() || access.isVolatile)
      elements = unpackWords(builder, emitter.primitives.loadGlobal(access, otherwise), element);
    loaded.append(elements);
  }
  emitter.set(op, order.restore(loaded));
}

static void lowerStore(ThreadEmitter &emitter, tile::StoreOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  Registers elements = vectors.order().arrange(emitter.get(op.getValue()));
  llvm::Value *isWriter = emitter.isFirstReplica(emitter.layoutOf(op.getValue()));
  for (unsigned first = 0; first < elements.size(); first += vectors.width()) {
    GlobalAccess access{.pointer = vectors.pointerAt(first),
                        .predicate = conjoin(builder, isWriter, vectors.maskAt(first)),
                        .near = vectors.nearAddressAt(first),
                        .cache = op.getCache(),
                        .eviction = op.getEviction()};
    emitter.primitives.storeGlobal(
        access, packWords(builder, ArrayRef(elements).slice(first, vectors.width())));
  }
}

static void lowerPrefetch(ThreadEmitter &emitter, PrefetchOp op) {
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  Layout layout = emitter.layoutOf(op.getPointer());
  llvm::Value *asks = emitter.isFirstReplica(layout);
  unsigned run = std::min(layout.runLength(axisOf(op.getPointer(), accessOf(op))),
                          emitter.chip.prefetchBytes / vectors.elementBytes());
  for (unsigned first = 0; first < vectors.order().size(); first += run)
    emitter.primitives.prefetchGlobal(
        {vectors.pointerAt(first), conjoin(emitter.builder, asks, vectors.maskAt(first))});
}

void addGlobalAccessLowerings(ThreadEmitter &emitter) {
  emitter.on<PrefetchOp>(lowerPrefetch);
  emitter.on<tile::LoadOp>(lowerLoad);
  emitter.on<tile::StoreOp>(lowerStore);
}

} // namespace tritonc::tilegpu
