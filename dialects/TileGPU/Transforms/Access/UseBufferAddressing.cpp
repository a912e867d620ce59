// Some chips address memory fastest as one base for the whole warp plus a 32-bit offset for each
// lane. A tile of evenly spaced pointers can be put in that form, with its first element as the
// base:
//
//   p + (128 * m + i) * s + 64 * k + j      ->      splat(p + 128 * m * s + 64 * k) + (i * s + j)
//
// The offsets no longer depend on the loop. The guard says that they fit 31 bits, so it limits the
// strides and not the size of the array, and that no index of the source overflows or wraps.
//
// The author of a Gluon buffer access has given that form, and vouches for the offsets.

#include "Tile/Analysis/SymbolicValues.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Leaves room for the widest access.
constexpr int64_t kFarthestByte = (int64_t{1} << 31) - 64;

using ScalarBuilder = std::function<Value(OpBuilder &, Location)>;

namespace {

/// Computes the first element of tiles as a scalar.
class FirstElements {
public:
  explicit FirstElements(OpBuilder &builder) : builder(builder) {}

  /// Null unless the tile is a pointwise function of scalars, constants and ranges.
  Value of(Value tile) {
    if (!isa<RankedTensorType>(tile.getType()))
      return tile;
    if (!known.contains(tile)) {
      Value first = tile.getDefiningOp() ? compute(tile.getDefiningOp()) : Value();
      known[tile] = first;
    }
    return known[tile];
  }

private:
  Value compute(Operation *op) {
    if (auto range = dyn_cast<tile::RangeOp>(op))
      return arith::ConstantIntOp::create(builder, op->getLoc(), range.getStart(), 32);
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      return arith::ConstantOp::create(
          builder, op->getLoc(),
          *cast<DenseElementsAttr>(constant.getValue()).value_begin<TypedAttr>());
    if (isa<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp, tile::HintOp>(op))
      return of(op->getOperand(0));
    if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1 || op->getNumRegions())
      return {};
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value tile) { return of(tile); });
    if (llvm::is_contained(operands, Value()))
      return {};
    Operation *scalar = builder.clone(*op);
    scalar->setOperands(operands);
    scalar->getResult(0).setType(getElementTypeOrSelf(op->getResult(0)));
    return scalar->getResult(0);
  }

  OpBuilder &builder;
  DenseMap<Value, Value> known;
};

struct BufferForm {
  /// In elements, for each axis; empty for one of size 1.
  SmallVector<ScalarBuilder> strides;
  HostExpr guard;
};

} // namespace

static std::optional<BufferForm> findBufferForm(Value pointer, const tile::IndexAnalysis &indices) {
  tile::SymbolicValues values(indices);
  tile::LaunchBounds &bounds = values.bounds();
  tile::Lanes lanes = values.lanesOf(pointer.getType());
  std::optional<tile::Formula> address = values.formulaOf(pointer, lanes);
  auto neverWraps = [&](const tile::Polynomial &proviso) {
    return bounds.requireNonNegative(proviso);
  };
  if (!address || !llvm::all_of(address->provisos, neverWraps))
    return std::nullopt;
  BufferForm form;
  for (std::optional<tile::SymbolId> lane : lanes) {
    form.strides.emplace_back();
    if (!lane)
      continue;
    tile::Polynomial bytes = address->value.factorOf(*lane);
    std::optional<tile::Polynomial> stride = bytes.dividedBy(tile::pointeeBytes(pointer.getType()));
    if (!stride || !bounds.isHost(bytes) || !(form.strides.back() = values.builderOf(*stride, 32)))
      return std::nullopt;
  }
  if (!bounds.requireWithin(bounds.part(address->value, tile::Symbol::Kind::Lane), 0,
                            kFarthestByte) ||
      !llvm::all_of(address->fits, [&](const tile::Fit &fit) { return values.require(fit); }))
    return std::nullopt;
  form.guard = bounds.guard();
  return form.guard.asConstant() == 0 ? std::nullopt : std::optional(std::move(form));
}

static Value buildOffsets(OpBuilder &builder, Location location, Shape shape,
                          const BufferForm &form) {
  auto typeOf = [&](Shape sides) { return RankedTensorType::get(sides, builder.getI32Type()); };
  Value sum = arith::ConstantOp::create(builder, location, builder.getZeroAttr(typeOf(shape)));
  for (auto [axis, stride] : llvm::enumerate(form.strides)) {
    if (!stride)
      continue;
    RankedTensorType line = typeOf(shape[axis]);
    Value steps = builder.createOrFold<arith::MulIOp>(
        location, tile::RangeOp::create(builder, location, line, 0),
        builder.createOrFold<tile::SplatOp>(location, line, stride(builder, location)));
    SmallVector<int64_t> sides(shape.size(), 1);
    sides[axis] = shape[axis];
    steps = builder.createOrFold<tile::ReshapeOp>(location, typeOf(sides), steps);
    sum = builder.createOrFold<arith::AddIOp>(
        location, builder.createOrFold<tile::BroadcastOp>(location, typeOf(shape), steps), sum);
  }
  return sum;
}

static void useBufferAddressing(Kernel &kernel) {
  if (!kernel.choices.bufferAddressing)
    return;
  tile::IndexAnalysis indices(kernel.function);
  SmallVector<std::pair<Operation *, BufferForm>> accesses;
  kernel.function.walk([&](Operation *op) {
    if (!isa<tile::LoadOp, tile::StoreOp, FetchOp>(op) ||
        tile::elementCount(op->getOperand(0).getType()) == 1)
      return;
    if (auto sum = op->getOperand(0).getDefiningOp<tile::AddPtrOp>();
        sum && sum->hasAttr(kBufferAddressingAttr))
      op->setAttr(kBufferAddressingAttr, sum->getAttr(kBufferAddressingAttr));
    else if (std::optional<BufferForm> form = findBufferForm(op->getOperand(0), indices))
      accesses.emplace_back(op, std::move(*form));
    else
      kernel.remark(op,
                    "this access uses 64-bit addresses: they are not known to be evenly spaced");
  });
  for (auto &[op, form] : accesses) {
    OpBuilder builder(op);
    Type type = op->getOperand(0).getType();
    Value base = FirstElements(builder).of(op->getOperand(0));
    if (!base)
      continue;
    Value bases = tile::SplatOp::create(builder, op->getLoc(), type, base);
    Value offsets = buildOffsets(builder, op->getLoc(), tile::shapeOf(type), form);
    op->setOperand(0, tile::AddPtrOp::create(builder, op->getLoc(), type, bases, offsets));
    op->setAttr(kBufferAddressingAttr, builder.getUnitAttr());
    if (form.guard != 1)
      kernel.require("buffers", form.guard);
  }
  eraseDeadCode(kernel.function);
}

#define GEN_PASS_DEF_USEBUFFERADDRESSING
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct UseBufferAddressing
    : KernelPass<impl::UseBufferAddressingBase<UseBufferAddressing>, useBufferAddressing> {};
} // namespace

} // namespace tritonc::tilegpu
