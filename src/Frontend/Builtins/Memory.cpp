// Loads, stores and atomics. Block pointers and descriptors are in Prelude/blocks.tri.

#include "Builtin.h"
#include "Tile/IR/Atomics.h"

namespace tritonc::frontend {

using ast::Operator;
using tile::AtomicKind;
using tile::Ordering;

namespace {
/// The operands of a memory op, in one shape and in the types that memory holds.
struct Access {
  Tensor pointer;
  /// What the kernel sees; memory holds a bool as a byte.
  DType element;
  DType stored;
  SmallVector<mlir::Value> values = {};
  mlir::Value mask = {};

  mlir::Type getType(TileBuilder &builder) const {
    return builder.lower(stored, pointer.getShape());
  }
  Value wrap(TileBuilder &builder, mlir::Value result) const {
    return makeTensor(builder.cast({result, stored}, element));
  }
};
} // namespace

/// A write may not have more elements than its pointer, or they would race.
static Access prepareAccess(Call &call, ArrayRef<StringRef> values, bool hasMask, bool writes) {
  TileBuilder &builder = call.builder();
  Tensor pointer = call.pointer("pointer");
  if (writes && pointer.dtype.isConst)
    fail("`{}` cannot write through a constant pointer", call.getTitle());
  DType element = pointer.dtype.getPointee();
  DType stored = element.isBool() ? DType::Int8 : element;

  SmallVector<Tensor> operands = {pointer};
  for (StringRef value : values)
    operands.push_back(builder.cast(builder.cast(call.tensor(value), element), stored));
  if (hasMask) {
    operands.push_back(call.tensor("mask"));
    if (!operands.back().dtype.isBool())
      call.reject("mask", "boolean");
  }
  builder.broadcast(operands);
  bool widens = operands[0].getElementCount() != pointer.getElementCount();
  if (widens && (writes || pointer.isScalar()))
    fail("`{}` has {} for its pointer, but its other operands have the shape {}", call.getTitle(),
         describe(makeTensor(pointer)), describe(operands[0].getShape()));

  Access access{operands[0], element, stored};
  if (hasMask)
    access.mask = operands.pop_back_val().handle;
  for (const Tensor &value : llvm::drop_begin(operands))
    access.values.push_back(value.handle);
  return access;
}

/// Before block pointers, `cache_modifier` had the position that `boundary_check` took.
static tile::Cache getCache(Call &call, ArrayRef<StringRef> choices) {
  StringRef parameter =
      call["boundary_check"].is<std::string>() ? "boundary_check" : "cache_modifier";
  // The dot may be left out.
  if (auto *text = call[parameter].as<std::string>()) {
    const StringRef *dotted = llvm::find(choices, "." + *text);
    if (dotted != choices.end())
      return static_cast<tile::Cache>(dotted - choices.begin());
    if (*text == "none")
      return {};
  }
  return static_cast<tile::Cache>(call.choice(parameter, choices));
}

static tile::Eviction getEviction(Call &call) {
  return static_cast<tile::Eviction>(
      call.choice("eviction_policy", {"evict_normal", "evict_first", "evict_last"}));
}

/// Hands an access through a block pointer to the prelude.
static Value forwardToBlock(Call &call, ArrayRef<StringRef> parameters) {
  if (call.has("mask"))
    call.reject("mask", "left out for a block pointer, which takes `boundary_check`");
  Values arguments;
  for (StringRef parameter : parameters)
    arguments.push_back(call[parameter]);
  Value method = call.evaluator.getAttribute(call["pointer"], ("_" + call.name).str());
  return call.evaluator.callWith(method, arguments);
}

static bool isBlockPointer(Call &call) {
  auto *record = call["pointer"].as<Record>();
  if (record && record->type.as<Class>()->name == "block_pointer")
    return true;
  if (call.flag("boundary_check") && !call["boundary_check"].is<std::string>())
    call.reject("boundary_check", "left out unless `pointer` is a block pointer; use `mask`");
  return false;
}

static Value load(Call &call) {
  if (isBlockPointer(call))
    return forwardToBlock(call, {"boundary_check", "padding_option", "cache_modifier",
                                 "eviction_policy", "volatile"});
  bool hasMask = call.has("mask");
  if (call.has("other") && !hasMask)
    fail("`other` of `tl.load` has no meaning without `mask`");
  // Masked elements read as zero anyway.
  std::optional<double> constant = asDouble(call["other"]);
  bool hasOther = call.has("other") && !(constant == 0.0 && !std::signbit(*constant));
  StringRef other = "other";
  Access access =
      prepareAccess(call, hasOther ? ArrayRef(other) : ArrayRef<StringRef>(), hasMask, false);
  tile::Cache cache = getCache(call, {"", ".ca", ".cg", ".cs", ".cv"});
  TileBuilder &builder = call.builder();
  return access.wrap(builder, builder.create<tile::LoadOp>(
                                  access.getType(builder), access.pointer.handle, access.mask,
                                  hasOther ? access.values[0] : mlir::Value(), cache,
                                  getEviction(call), call.flag("volatile")));
}

static Value store(Call &call) {
  if (isBlockPointer(call))
    return forwardToBlock(call, {"value", "boundary_check", "cache_modifier", "eviction_policy"});
  Access access = prepareAccess(call, {"value"}, call.has("mask"), /*writes=*/true);
  tile::Cache cache = getCache(call, {"", "", ".cg", ".cs", "", ".wb", ".wt"});
  call.builder().create<tile::StoreOp>(access.pointer.handle, access.values[0], access.mask, cache,
                                       getEviction(call));
  return {};
}

static Ordering getOrdering(Call &call, Ordering fallback) {
  bool reads = fallback != Ordering::Release;
  bool writes = fallback != Ordering::Acquire;
  return static_cast<Ordering>(
      call.choice("sem",
                  {"relaxed", reads ? "acquire" : "", writes ? "release" : "",
                   reads && writes ? "acq_rel" : ""},
                  static_cast<unsigned>(fallback)));
}

static tile::Scope getScope(Call &call) {
  return static_cast<tile::Scope>(
      call.choice("scope", {"cta", "gpu", "sys"}, static_cast<unsigned>(tile::Scope::Device)));
}

static mlir::Value emitUpdate(Call &call, const Access &access, AtomicKind kind,
                              Ordering fallback = Ordering::AcqRel) {
  auto update = call.builder().create<tile::AtomicRMWOp>(
      access.getType(call.builder()), access.pointer.handle, access.values[0], access.mask, kind,
      getOrdering(call, fallback), getScope(call));
  if (!call.has("sem"))
    update->setAttr(tile::kImpliedOrderingAttr, mlir::UnitAttr::get(update.getContext()));
  return update;
}

/// Floats without a sign order like signed integers, and those with one in the reverse order of
/// unsigned integers. So each element takes one of two integer updates.
static Value emitFloatExtremum(Call &call, const Access &access, bool isMaximum) {
  TileBuilder &builder = call.builder();
  DType integer = DType::getInteger(access.stored.getBitWidth(), /*isSigned=*/true);
  Tensor bits = builder.bitcast({access.values[0], access.stored}, integer);
  Tensor isNegative = builder.compare(Operator::Lt, makeTensor(bits), makeInteger(0));
  auto update = [&](Tensor mask, AtomicKind kind) {
    if (access.mask)
      mask = builder.binary(Operator::BitAnd, makeTensor(mask),
                            makeTensor({access.mask, DType::Int1}));
    Access part{builder.cast(access.pointer, integer.getPointer()),
                integer,
                integer,
                {bits.handle},
                mask.handle};
    return makeTensor({emitUpdate(call, part, kind), integer});
  };
  Value ofPositive = update(builder.unary(Operator::Not, isNegative),
                            isMaximum ? AtomicKind::Max : AtomicKind::Min);
  Value ofNegative = update(isNegative, isMaximum ? AtomicKind::UMin : AtomicKind::UMax);
  return makeTensor(
      builder.bitcast(builder.select(isNegative, ofNegative, ofPositive), access.stored));
}

template <AtomicKind Kind>
static Value update(Call &call) {
  Access access = prepareAccess(call, {"val"}, call.has("mask"), /*writes=*/true);
  DType dtype = access.element;
  bool isExtremum = Kind == AtomicKind::Max || Kind == AtomicKind::Min;
  bool isBitwise = !isExtremum && Kind != AtomicKind::Add && Kind != AtomicKind::Exchange;
  bool addsHalves = Kind == AtomicKind::Add && dtype.isFloat() && dtype.getBitWidth() == 16;
  if (dtype.isPointer() || (dtype.getBitWidth() < 32 && !addsHalves) ||
      (isBitwise && dtype.isFloat()))
    fail("`{}` does not support {}", call.getTitle(), dtype.str());
  // Under `--sanitize=fp`, floats do not order as their bits do, and the sanitizer takes the op.
  if (isExtremum && dtype.isFloat() &&
      toString(call.evaluator.findDefine("__sanitize__").value_or(Value())) != "fp")
    return emitFloatExtremum(call, access, Kind == AtomicKind::Max);
  AtomicKind kind = Kind;
  if (Kind == AtomicKind::Add && dtype.isFloat())
    kind = AtomicKind::FAdd;
  else if (isExtremum && dtype.isUnsigned())
    kind = Kind == AtomicKind::Max ? AtomicKind::UMax : AtomicKind::UMin;
  return access.wrap(call.builder(), emitUpdate(call, access, kind));
}

static Value compareAndSwap(Call &call) {
  Access access = prepareAccess(call, {"cmp", "val"}, /*hasMask=*/false, /*writes=*/true);
  if (access.element.getBitWidth() < 16 || access.element.isPointer())
    fail("`tl.atomic_cas` does not support {}", access.element.str());
  TileBuilder &builder = call.builder();
  return access.wrap(builder,
                     builder.create<tile::AtomicCASOp>(
                         access.getType(builder), access.pointer.handle, access.values[0],
                         access.values[1], getOrdering(call, Ordering::AcqRel), getScope(call)));
}

static Value atomicLoad(Call &call) {
  Access access = prepareAccess(call, {}, call.has("mask"), /*writes=*/false);
  TileBuilder &builder = call.builder();
  return access.wrap(builder, builder.create<tile::AtomicLoadOp>(
                                  access.getType(builder), access.pointer.handle, access.mask,
                                  getOrdering(call, Ordering::Acquire), getScope(call)));
}

static Value atomicStore(Call &call) {
  Access access = prepareAccess(call, {"val"}, call.has("mask"), /*writes=*/true);
  emitUpdate(call, access, AtomicKind::Exchange, Ordering::Release);
  return {};
}

static Value barrier(Call &call) {
  call.builder().create<tile::BarrierOp>();
  return {};
}

ArrayRef<Builtin> getMemoryBuiltins() {
  static constexpr StringRef ofUpdate = "pointer, val, mask=None, sem=None, scope=None";
  static constexpr Builtin table[] = {
      {"load",
       "pointer, mask=None, other=None, boundary_check=(), padding_option='', cache_modifier='', "
       "eviction_policy='', volatile=False",
       load},
      {"store",
       "pointer, value, mask=None, boundary_check=(), cache_modifier='', eviction_policy=''",
       store},
      {"atomic_add", ofUpdate, update<AtomicKind::Add>},
      {"atomic_and", ofUpdate, update<AtomicKind::And>},
      {"atomic_max", ofUpdate, update<AtomicKind::Max>},
      {"atomic_min", ofUpdate, update<AtomicKind::Min>},
      {"atomic_or", ofUpdate, update<AtomicKind::Or>},
      {"atomic_xchg", ofUpdate, update<AtomicKind::Exchange>},
      {"atomic_xor", ofUpdate, update<AtomicKind::Xor>},
      {"atomic_store", ofUpdate, atomicStore},
      {"atomic_cas", "pointer, cmp, val, sem=None, scope=None", compareAndSwap},
      {"atomic_load", "pointer, mask=None, sem=None, scope=None", atomicLoad},
      {"debug_barrier", "", barrier},
  };
  return table;
}

} // namespace tritonc::frontend
