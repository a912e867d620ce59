#include "Origins.h"

#include "Diagnostics/MLIRDiagnostics.h"

using namespace mlir;

namespace tritonc::sanitize {

// An origin holds the site's number in its high half, and below it the element's index. Both are
// inverted, so the greatest origin is the earliest, and none is zero. The last bits hold a `Made`.
static constexpr uint64_t indexShift = 5;
static constexpr uint64_t indexMask = (1 << 27) - 1;
/// Marks an origin inside a combiner, which gets its index once it leaves.
static constexpr uint64_t lacksIndex = 4;

/// Each word of the record has a program's number in its high half, and 32 bits of data.
enum Word : uint8_t { Claim, ProgramId, AccessSite = ProgramId + 3, Shadow };

uint32_t Origins::add(Site site, Location location) {
  site.place = diagnoseAt(location, Severity::Error, "", sources);
  std::lock_guard lock(mutex);
  sites.push_back(std::move(site));
  return sites.size() - 1;
}

static SmallVector<std::string> formatOperands(const Site &site, ArrayRef<uint32_t> words) {
  SmallVector<std::string> texts;
  for (Site::Operand kind : site.operands) {
    using enum Site::Operand;
    uint32_t narrow = words.consume_front();
    uint64_t wide = narrow;
    if (kind == F64 || kind == I64 || kind == U64)
      wide |= uint64_t(words.consume_front()) << 32;
    texts.push_back(kind == F32   ? fmt::to_string(std::bit_cast<float>(narrow))
                    : kind == F64 ? fmt::to_string(std::bit_cast<double>(wide))
                    : kind == I32 ? fmt::to_string(static_cast<int32_t>(narrow))
                    : kind == I64 ? fmt::to_string(static_cast<int64_t>(wide))
                                  : fmt::to_string(wide));
  }
  return texts;
}

static std::string describeEvent(const Site &site, Made made, ArrayRef<uint32_t> words) {
  SmallVector<std::string> operands = formatOperands(site, words);
  if (site.kind == Site::Kind::Wrap)
    return fmt::format("this offset wraps: {} {} {} does not fit in 32 bits", operands[0],
                       site.name, operands[1]);
  std::string event = fmt::format("{} makes {} from ", site.name,
                                  std::array{"NaN", "inf", "-inf"}[llvm::to_underlying(made)]);
  if (site.kind == Site::Kind::Dot)
    return event + fmt::format("factors as large as {} and {}", operands[0], operands[1]) +
           (operands.size() > 2 ? ", added to " + operands[2] : "");
  std::string last = operands.pop_back_val();
  return event + llvm::join(operands, ", ") + (operands.empty() ? "" : " and ") + last;
}

std::optional<Diagnostic> Origins::describe(const Record &record) const {
  // A fault may have stopped the kernel between two words.
  if (llvm::any_of(ArrayRef(record).take_front(Shadow + 4), [&](uint64_t word) {
        return word == UINT64_MAX || (word ^ record[Claim]) >> 32;
      }))
    return std::nullopt;
  SmallVector<uint32_t> words(record.begin(), record.end());
  const Site &site = sites[~words[Shadow + 1]];
  Diagnostic error = site.place;
  error.message = fmt::format("{}, in program ({})",
                              describeEvent(site, static_cast<Made>(words[Shadow] & 3),
                                            ArrayRef(words).drop_front(Shadow + 2)),
                              fmt::join(ArrayRef(words).slice(ProgramId, 3), ", "));
  SmallVector<int64_t> index = site.shape;
  uint64_t rest = ~words[Shadow] >> indexShift;
  for (int64_t &side : llvm::reverse(index))
    rest /= std::exchange(side, rest % side);
  if (!index.empty())
    error.message += fmt::format(" at index [{}]", fmt::join(index, ", "));
  error.addNote(sites[words[AccessSite]].place.range,
                site.kind == Site::Kind::Wrap
                    ? "it is used here; convert an operand with `.to(tl.int64)` before it wraps"
                    : "it affects this access");
  return error;
}

Bits OriginShadows::indicesOf(Type type) {
  if (!isa<ShapedType>(type))
    return fill(builder, type, 64, 0);
  Type element = builder.getI32Type();
  Value flat =
      tile::RangeOp::create(builder, RankedTensorType::get(tile::elementCount(type), element), 0);
  Value shaped = builder.createOrFold<tile::ReshapeOp>(tile::withElementType(type, element), flat);
  return Bits(builder, shaped).zeroExtend(64);
}

Bits OriginShadows::makeOrigin(Operation *op, Site site, Bits made) {
  Operation *combiner = op->getParentOp();
  while (combiner && !isa<tile::ReduceOp, tile::ScanOp, tile::MapOp>(combiner))
    combiner = combiner->getParentOp();
  site.shape.assign(tile::shapeOf((combiner ? combiner : op)->getResult(0).getType()));
  uint64_t number = origins.add(std::move(site), op->getLoc());
  uint64_t fixed = ~number << 32 | indexMask << indexShift | (combiner ? lacksIndex : 0);
  return ((indicesOf(made.getType()) << indexShift) ^ fixed) | made;
}

void OriginShadows::leaveCombiner(Values &shadow) {
  Bits origin(builder, shadow[0]);
  Bits placed = origin ^ ((indicesOf(origin.getType()) << indexShift) | lacksIndex);
  shadow[0] = (origin & lacksIndex).isNonZero().select(placed, origin);
}

Values OriginShadows::earliest(ValueRange a, ValueRange b) {
  return select(Bits(builder, a[0]).compare(arith::CmpIPredicate::uge, Bits(builder, b[0])), a, b);
}

Values OriginShadows::inherit(ValueRange values, Type model) {
  Values shadow;
  for (Value value : values)
    if (hasShadow(value))
      shadow = shadow.empty() ? getShadow(value) : earliest(shadow, getShadow(value));
  return shadow.empty() ? emptyShadow(model) : shadow;
}

/// Without an origin, the other parts mean nothing.
Values OriginShadows::keepIf(Bits condition, ValueRange shadow) {
  Values kept(shadow);
  kept[0] = condition.select({builder, shadow[0]}, 0U);
  return kept;
}

bool OriginShadows::isAccess(Operation *op) { return isa<tile::AtomicCASOp>(op) || findMask(op); }

std::optional<MutableOperandRange> OriginShadows::findMask(Operation *access) {
  return TypeSwitch<Operation *, std::optional<MutableOperandRange>>(access)
      .Case<tile::LoadOp, tile::StoreOp, tile::AtomicLoadOp, tile::AtomicRMWOp>(
          [](auto op) { return op.getMaskMutable(); })
      .Default([](Operation *) { return std::nullopt; });
}

Bits OriginShadows::getMask(Operation *access) {
  if (std::optional<MutableOperandRange> mask = findMask(access); mask && !mask->empty())
    return {builder, (*mask)[0].get()};
  return fill(builder, access->getOperand(0).getType(), 1, 1);
}

static void emitIf(Bits condition, function_ref<void()> emitBody) {
  Builder &builder = condition.getBuilder();
  auto branch = scf::IfOp::create(builder, Value(condition), /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  emitBody();
}

void OriginShadows::report(Operation *access, ValueRange shadow) {
  uint32_t site = origins.add({}, access->getLoc());
  emitIf(isAnySet({builder, shadow[0]}), [&] {
    writeRecord(site, reduceAll(builder, shadow,
                                [&](ValueRange a, ValueRange b) { return earliest(a, b); }));
  });
}

// Every word is updated by an atomic minimum, so the program of the lowest number wins them all,
// with no lock and in whatever order programs run. It writes only the first time that it claims.
void OriginShadows::writeRecord(uint32_t access, ValueRange shadow) {
  Type i64 = builder.getI64Type();
  auto wide = [&](Value value) { return Bits(builder, value).zeroExtend(64); };
  SmallVector<Bits> data;
  for (uint32_t axis = 0; axis < 3; ++axis)
    data.push_back(wide(tile::ProgramIdOp::create(builder, builder.getI32Type(), axis)));
  Bits program = data[2];
  for (uint32_t axis : {1, 0})
    program = program * wide(tile::NumProgramsOp::create(builder, builder.getI32Type(), axis)) +
              data[axis];
  Bits rank = program << 32U;
  data.push_back(rank.like(access));
  for (Value part : shadow)
    data.append({wide(part) & UINT32_MAX, wide(part) >> 32U});

  auto lower = [&](size_t word, Bits value) -> Value {
    Value address = rank.like(origins.recordAddress + word * sizeof(uint64_t));
    Value pointer = tile::PtrCastOp::create(builder, tile::PointerType::get(i64), address);
    return tile::AtomicRMWOp::create(builder, i64, pointer, Value(value), Value(),
                                     tile::AtomicKind::UMin, tile::Ordering::Relaxed,
                                     tile::Scope::Device);
  };
  emitIf(rank.compare(arith::CmpIPredicate::ult, wide(lower(Claim, rank))), [&] {
    for (auto [number, word] : llvm::enumerate(data))
      lower(ProgramId + number, rank | word);
  });
}

} // namespace tritonc::sanitize
