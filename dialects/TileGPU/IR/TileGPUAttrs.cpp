// Verifiers and syntax of the dialect's attributes and types.

#include "Plan/PlanJson.h"
#include "TileGPU/IR/TileGPUDialect.h"

#include "mlir/IR/DialectImplementation.h"

using namespace mlir;

namespace tritonc {

llvm::hash_code hash_value(const HostExpr &expr) { // NOLINT(readability-identifier-naming)
  return llvm::hash_combine(expr.kind(), expr.value(), llvm::hash_combine_range(expr.operands()));
}

} // namespace tritonc

namespace tritonc::tilegpu {

using Kind = HostExpr::Kind;
using Complaint = function_ref<InFlightDiagnostic()>;

LogicalResult LayoutAttr::verify(Complaint complain, DenseI32ArrayAttr lanes,
                                 DenseI32ArrayAttr warps, DenseI32ArrayAttr blocks) {
  uint32_t taken = 0;
  for (uint32_t bit :
       llvm::concat<const int32_t>(lanes.asArrayRef(), warps.asArrayRef(),
                                   blocks ? blocks.asArrayRef() : ArrayRef<int32_t>())) {
    if (std::popcount(bit) > 1 || (taken & bit))
      return complain()
             << "each lane, warp and block bit must set an index bit of its own, or none";
    taken |= bit;
  }
  return success();
}

LogicalResult TensorMapAttr::verify(Complaint complain, unsigned, HostExprAttr,
                                    ArrayRef<HostExprAttr> extents, ArrayRef<HostExprAttr> strides,
                                    ArrayRef<HostExprAttr> window, unsigned, bool) {
  constexpr size_t kMostDimensions = 5;
  if (extents.size() > kMostDimensions || strides.size() + 1 != extents.size())
    return complain() << "a tensor map has 1 to 5 extents, and a stride for all but the first";
  if (!window.empty() && window.size() + 4 != 3 * extents.size())
    return complain() << "a window has two corners and the element strides";
  return success();
}

static void printHostExpr(raw_ostream &os, const HostExpr &expr) {
  if (expr.kind() == Kind::Constant) {
    os << expr.value();
  } else if (expr.kind() == Kind::Multiprocessors) {
    os << "multiprocessors";
  } else if (expr.operands().empty()) {
    os << (expr.kind() == Kind::Argument ? "arg(" : "grid(") << expr.value() << ')';
  } else {
    os << nameOfOperator(expr.kind()) << '(';
    llvm::interleaveComma(expr.operands(), os,
                          [&](const HostExpr &operand) { printHostExpr(os, operand); });
    os << ')';
  }
}

static size_t operandCountOf(Kind kind) {
  bool isUnary = llvm::is_contained({Kind::BitLength, Kind::Not, Kind::SquareRoot,
                                     Kind::FloatOfInteger, Kind::FloatOfFp32, Kind::FloatFloor},
                                    kind);
  return isUnary ? 1 : kind == Kind::Select ? 3 : 2;
}

static ParseResult parseHostExpr(AsmParser &parser, HostExpr &expr) {
  int64_t number = 0;
  if (OptionalParseResult parsed = parser.parseOptionalInteger(number); parsed.has_value()) {
    expr = number;
    return *parsed;
  }
  SMLoc location = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  expr = HostExpr::multiprocessors();
  if (name == "multiprocessors")
    return success();
  std::vector<HostExpr> operands;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        return parseHostExpr(parser, operands.emplace_back());
      }))
    return failure();
  number = operands.size() == 1 ? operands[0].asConstant().value_or(-1) : -1;
  std::optional<Kind> kind = findOperator(name);
  if (name == "arg" && number >= 0)
    expr = HostExpr::argument(number);
  else if (name == "grid" && number >= 0 && number < 3)
    expr = HostExpr::gridSize(number);
  else if (kind && operands.size() == operandCountOf(*kind))
    expr = HostExpr::make(*kind, std::move(operands));
  else
    return parser.emitError(location, "no host operator `") << name << "` takes these operands";
  return success();
}

void HostExprAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printHostExpr(printer.getStream(), getValue());
  printer << '>';
}

Attribute HostExprAttr::parse(AsmParser &parser, Type) {
  HostExpr expr;
  if (parser.parseLess() || parseHostExpr(parser, expr) || parser.parseGreater())
    return {};
  return get(parser.getContext(), expr);
}

LogicalResult MemDescType::verify(Complaint complain, RankedTensorType tile, unsigned innerAxis,
                                  unsigned panelBytes, unsigned, PlacementAttr placement) {
  if (tile.getEncoding() || innerAxis >= tile.getRank())
    return complain() << "shared memory needs a tile with no layout, and one of its axes";
  if (placement && (placement.getOffsets().size() != indexBitsOf(tile.getShape()) ||
                    (placement.getPadding() && placement.getPadding().size() % 2)))
    return complain() << "a placement needs an offset for each index bit, and pairs of padding";
  if (!placement && panelBytes &&
      (!llvm::isPowerOf2_32(panelBytes) ||
       panelBytes > tile.getDimSize(innerAxis) * llvm::divideCeil(tile::elementBits(tile), 8)))
    return complain() << "a panel's width must be a power of two, and at most that of a line";
  return success();
}

MemDescType MemDescType::getPlain(MLIRContext *context, unsigned bits, int64_t count,
                                  unsigned slots) {
  return get(context, RankedTensorType::get(count, IntegerType::get(context, bits)), 0, 0, slots);
}

MemDescType MemDescType::withSlots(unsigned slots) const {
  return get(getContext(), getTile(), getInnerAxis(), getPanelBytes(), slots, getPlacement());
}

unsigned MemDescType::getElementBytes() const {
  return llvm::divideCeil(tile::elementBits(getTile()), 8);
}

unsigned MemDescType::getBytes() const { return getTile().getNumElements() * getElementBytes(); }

BitMatrix MemDescType::getOffsets() const {
  if (PlacementAttr placement = getPlacement())
    return BitMatrix(llvm::to_vector_of<uint32_t>(placement.getOffsets().asArrayRef()));
  return getLayout().offsets(getTile().getShape(), getElementBytes());
}

unsigned MemDescType::getSwizzleBytes() const {
  if (PlacementAttr placement = getPlacement())
    return placement.getSwizzleBytes();
  return getLayout().isSwizzled() ? getPanelBytes() : 0;
}

/// The swizzle undoes itself.
static uint32_t unswizzle(MemDescType type, uint32_t offset) {
  unsigned chunks = std::max(type.getSwizzleBytes() / 16, 1U);
  uint32_t bytes = offset * type.getElementBytes();
  return (bytes ^ (bytes / 128 % chunks * 16)) / type.getElementBytes();
}

BitMatrix MemDescType::getPlainOffsets() const {
  BitMatrix swizzled = getOffsets(), plain;
  for (uint32_t offset : swizzled.columns())
    plain.append(unswizzle(*this, offset));
  return plain;
}

uint32_t MemDescType::getPlainOrigin() const {
  return getPlacement() ? unswizzle(*this, getPlacement().getOrigin()) : 0;
}

} // namespace tritonc::tilegpu
