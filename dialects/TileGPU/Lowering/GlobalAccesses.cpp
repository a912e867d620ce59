// Loads and stores of global memory.

#include "TileGPU/Lowering/GlobalAccesses.h"

#include "Tile/IR/Atomics.h"
#include "TileGPU/Analysis/VectorWidth.h"
#include "TileGPU/Lowering/Lowerings.h"

#include <map>

using namespace mlir;

namespace tritonc::tilegpu {

llvm::Value *conjoin(llvm::IRBuilderBase &builder, llvm::Value *a, llvm::Value *b) {
  if (a == builder.getTrue())
    return b;
  return b == builder.getTrue() ? a : builder.CreateAnd(a, b);
}

static AccessAttr accessOrScalar(Operation *op) {
  AccessAttr access = accessOf(op);
  return access ? access : AccessAttr::get(op->getContext(), 0, 1, 1, 1, false, 0);
}

static AxisBits axisOf(Value pointer, AccessAttr access) {
  Shape shape = tile::shapeOf(pointer.getType());
  return shape.empty() ? AxisBits({1}, 0) : AxisBits(shape, access.getAxis());
}

GlobalVectors::GlobalVectors(ThreadEmitter &emitter, Operation *op, Value pointer, Value mask,
                             unsigned maxWidth)
    : emitter(emitter), layout(emitter.layoutOf(pointer)), access(accessOrScalar(op)),
      axis(axisOf(pointer, access)), registerOrder(layout, bitsOf(axis.mask())),
      pointers(emitter.get(pointer)), masks(mask ? emitter.get(mask) : Registers()) {
  Type pointee = cast<tile::PointerType>(getElementTypeOrSelf(pointer)).getPointee();
  bytesEach = storageBytes(emitter.registerType(pointee));
  vectorWidth = std::min(maxWidth, vectorWidthOf(op, pointer, mask));
  auto sum = pointer.getDefiningOp<tile::AddPtrOp>();
  if (auto bases = sum && op->hasAttr(kBufferAddressingAttr)
                       ? sum.getPointer().getDefiningOp<tile::SplatOp>()
                       : nullptr) {
    bufferBase = emitter.getScalar(bases.getSource());
    bufferOffsets = emitter.get(sum.getOffset());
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

std::optional<BufferAddress> GlobalVectors::bufferAddressAt(unsigned position) const {
  if (!bufferBase)
    return std::nullopt;
  auto [start, bytes] = runAt(position);
  llvm::IRBuilder<> &builder = emitter.builder;
  return BufferAddress{bufferBase,
                       builder.CreateMul(bufferOffsets[start], builder.getInt32(bytesEach)), bytes};
}

llvm::Value *GlobalVectors::maskAt(unsigned position) const {
  if (masks.empty())
    return emitter.builder.getTrue();
  uint32_t index = registerOrder.indexAt(position) & ~axis.index(access.getMaskRun() - 1);
  return masks[layout.registerOf(index)];
}

namespace {

/// The vectors of a ragged access. Each is whole, empty, or cut: then a branch
/// moves it one element at a time.
class RaggedVectors {
public:
  RaggedVectors(ThreadEmitter &emitter, Operation *op, Value pointer, Value mask,
                const GlobalVectors &vectors)
      : emitter(emitter), vectors(vectors), axis(axisOf(pointer, accessOrScalar(op))),
        rotated(accessOf(op).getRotated()),
        isAligned(op->getAttrOfType<AccessAttr>(kAccessAttr).getAligned() >= vectors.width()),
        pointers(vectors.order().arrange(emitter.get(pointer))),
        masks(mask ? vectors.order().arrange(emitter.get(mask))
                   : Registers(pointers.size(), emitter.builder.getTrue())) {}

  /// Whether the vector at `first` is whole, and whether it is cut.
  std::pair<llvm::Value *, llvm::Value *> classify(unsigned first) const {
    llvm::IRBuilder<> &builder = emitter.builder;
    unsigned last = first + vectors.width() - 1;
    llvm::Value *isWhole = masks[last], *hasAny = masks[first];
    if (mayWrap(first)) {
      llvm::Value *wraps = builder.CreateICmpNE(
          pointers[last],
          emitter.offsetBy(pointers[first], (last - first) * vectors.elementBytes()));
      isWhole = conjoin(builder, isWhole, builder.CreateNot(wraps));
      hasAny = builder.CreateOr(hasAny, wraps);
    }
    if (!isAligned) {
      llvm::Value *address = builder.CreatePtrToInt(pointerAt(first), builder.getInt32Ty());
      llvm::Value *excess =
          builder.CreateAnd(address, vectors.width() * vectors.elementBytes() - 1);
      isWhole = conjoin(builder, isWhole, builder.CreateIsNull(excess));
    }
    return {isWhole, conjoin(builder, hasAny, builder.CreateNot(isWhole))};
  }

  /// The same kind of access as `like`, to one element.
  GlobalAccess elementAt(unsigned position, GlobalAccess like) const {
    like.pointer = mayWrap(position) ? pointers[position] : vectors.pointerAt(position);
    like.predicate = masks[position];
    return like;
  }

  /// The address of a vector, if it is whole.
  llvm::Value *pointerAt(unsigned first) const { return elementAt(first, {}).pointer; }

private:
  bool mayWrap(unsigned position) const {
    return axis.coordinate(vectors.order().indexAt(position)) < rotated;
  }

  ThreadEmitter &emitter;
  const GlobalVectors &vectors;
  AxisBits axis;
  unsigned rotated;
  bool isAligned;
  Registers pointers, masks;
};

} // namespace

/// All whole vectors are asked for before the first branch.
static Registers loadRagged(ThreadEmitter &emitter, tile::LoadOp op, const GlobalVectors &vectors,
                            GlobalAccess access, ArrayRef<llvm::Value *> others) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Type *element = others.front()->getType();
  RaggedVectors ragged(emitter, op, op.getPointer(), op.getMask(), vectors);
  unsigned width = vectors.width();
  SmallVector<std::pair<Registers, llvm::Value *>> wholes;
  for (unsigned first = 0; first < others.size(); first += width) {
    llvm::Value *isCut = nullptr;
    access.pointer = ragged.pointerAt(first);
    std::tie(access.predicate, isCut) = ragged.classify(first);
    wholes.emplace_back(
        emitter.primitives.loadGlobal(access, packWords(builder, others.slice(first, width))),
        isCut);
  }
  Registers loaded;
  for (auto &[words, isCut] : wholes) {
    auto oneByOne = [&] {
      Registers elements;
      for (unsigned position : llvm::seq<unsigned>(loaded.size(), loaded.size() + width)) {
        Registers word = emitter.primitives.loadGlobal(ragged.elementAt(position, access),
                                                       packWords(builder, others[position]));
        elements.append(unpackWords(builder, word, element));
      }
      return packWords(builder, elements);
    };
    if (isCut != builder.getFalse())
      words = emitter.ifThenElse(isCut, oneByOne, [&] { return words; });
    loaded.append(unpackWords(builder, words, element));
  }
  return loaded;
}

bool isInCombiner(Operation *op) {
  Operation *parent = op->getParentOp();
  while (isa<scf::SCFDialect>(parent->getDialect()))
    parent = parent->getParentOp();
  return isa<tile::ReduceOp, tile::ScanOp, tile::MapOp>(parent);
}

bool isPolling(tile::LoadOp load) { return tile::isFreshLoad(load) && !isInCombiner(load); }

static void lowerLoad(ThreadEmitter &emitter, tile::LoadOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Type *element = emitter.registerType(op.getType());
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  const RegisterOrder &order = vectors.order();
  Registers others = op.getOther() ? order.arrange(emitter.get(op.getOther()))
                                   : Registers(order.size(), llvm::Constant::getNullValue(element));
  GlobalAccess access{
      .cache = op.getCache(), .eviction = op.getEviction(), .isVolatile = op.getIsVolatile()};
  if (accessOrScalar(op).getRagged())
    return emitter.set(op, order.restore(loadRagged(emitter, op, vectors, access, others)));

  // Warps that saw different values would take different branches, and miss each other's barriers.
  bool polls = isPolling(op);
  llvm::Value *reads = polls ? emitter.isFirstReplica(emitter.layoutOf(op)) : builder.getTrue();
  // A broadcast pointer is read once.
  std::map<Registers, Registers> emitted;
  Registers loaded;
  for (unsigned first = 0; first < order.size(); first += vectors.width()) {
    access.pointer = vectors.pointerAt(first);
    access.predicate = conjoin(builder, reads, vectors.maskAt(first));
    access.buffer = vectors.bufferAddressAt(first);
    Registers otherwise = packWords(builder, ArrayRef(others).slice(first, vectors.width()));
    Registers key = otherwise;
    key.append({access.pointer, access.predicate});
    Registers &elements = emitted[key];
    if (elements.empty() || access.isVolatile)
      elements = unpackWords(builder, emitter.primitives.loadGlobal(access, otherwise), element);
    loaded.append(elements);
  }
  loaded = order.restore(loaded);
  emitter.set(op, polls ? passOn(emitter, op, loaded) : loaded);
}

static void storeRagged(ThreadEmitter &emitter, tile::StoreOp op, const GlobalVectors &vectors,
                        GlobalAccess access, ArrayRef<llvm::Value *> elements) {
  llvm::IRBuilder<> &builder = emitter.builder;
  RaggedVectors ragged(emitter, op, op.getPointer(), op.getMask(), vectors);
  llvm::Value *isWriter = access.predicate;
  for (unsigned first = 0; first < elements.size(); first += vectors.width()) {
    auto [isWhole, isCut] = ragged.classify(first);
    access.pointer = ragged.pointerAt(first);
    access.predicate = conjoin(builder, isWriter, isWhole);
    emitter.primitives.storeGlobal(access,
                                   packWords(builder, elements.slice(first, vectors.width())));
    emitter.ifThen(conjoin(builder, isWriter, isCut), [&] {
      for (unsigned position : llvm::seq(first, first + vectors.width()))
        emitter.primitives.storeGlobal(ragged.elementAt(position, access),
                                       packWords(builder, elements[position]));
    });
  }
}

static void lowerStore(ThreadEmitter &emitter, tile::StoreOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  Registers elements = vectors.order().arrange(emitter.get(op.getValue()));
  llvm::Value *isWriter = emitter.isFirstReplica(emitter.layoutOf(op.getValue()));
  GlobalAccess access{.predicate = isWriter, .cache = op.getCache(), .eviction = op.getEviction()};
  if (accessOrScalar(op).getRagged())
    return storeRagged(emitter, op, vectors, access, elements);
  for (unsigned first = 0; first < elements.size(); first += vectors.width()) {
    access.pointer = vectors.pointerAt(first);
    access.predicate = conjoin(builder, isWriter, vectors.maskAt(first));
    access.buffer = vectors.bufferAddressAt(first);
    emitter.primitives.storeGlobal(
        access, packWords(builder, ArrayRef(elements).slice(first, vectors.width())));
  }
}

static void lowerPrefetch(ThreadEmitter &emitter, PrefetchOp op) {
  GlobalVectors vectors(emitter, op, op.getPointer(), op.getMask());
  Layout layout = emitter.layoutOf(op.getPointer());
  llvm::Value *asks = emitter.isFirstReplica(layout);
  unsigned run = std::min(layout.runLength(axisOf(op.getPointer(), accessOrScalar(op))),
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
