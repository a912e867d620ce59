#include "Tile/IR/Labels.h"

#include "Tile/IR/TileDialect.h"

using namespace mlir;

namespace tritonc::tile {

static constexpr llvm::StringLiteral kMarkerAttr = "marker";

static Attribute encode(const Label &label, MLIRContext *context) {
  Builder builder(context);
  auto numbers = builder.getDenseI64ArrayAttr(
      {llvm::to_underlying(label.kind), label.number, label.isAfter, label.line});
  return builder.getArrayAttr(
      {numbers, builder.getStringAttr(label.name), builder.getStringAttr(label.file)});
}

static Label decode(Attribute attribute) {
  auto parts = cast<ArrayAttr>(attribute);
  auto numbers = cast<DenseI64ArrayAttr>(parts[0]);
  return {.kind = static_cast<Label::Kind>(numbers[0]),
          .name = cast<StringAttr>(parts[1]),
          .number = static_cast<unsigned>(numbers[1]),
          .isAfter = numbers[2] != 0,
          .file = cast<StringAttr>(parts[2]),
          .line = static_cast<unsigned>(numbers[3])};
}

void createMarker(OpBuilder &builder, Location location, Label::Kind kind, StringRef name) {
  Label label{kind, name};
  if (auto place = location->findInstanceOf<FileLineColRange>()) {
    label.file = place.getFilename();
    label.line = place.getStartLine();
  }
  arith::ConstantIntOp::create(builder, location, 0, 1)
      ->setAttr(kMarkerAttr, encode(label, builder.getContext()));
}

bool takesTime(Operation *op) {
  if (op->hasTrait<OpTrait::IsTerminator>() ||
      isa<arith::ConstantOp, SplatOp, BroadcastOp, ReshapeOp, TransposeOp, HintOp>(op))
    return false;
  if (op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return true;
  return llvm::any_of(op->getResultTypes(), [&](Type type) {
    return isa<RankedTensorType>(type) &&
           (isa<FloatType>(getElementTypeOrSelf(type)) || !op->hasTrait<OpTrait::Elementwise>()) &&
           !isa<RangeOp, AddPtrOp>(op);
  });
}

static Operation *findAnchor(Operation *marker, bool looksBack) {
  Operation *op = marker;
  do
    op = looksBack ? op->getPrevNode() : op->getNextNode();
  while (op && !takesTime(op));
  return op;
}

void moveMarkersToLabels(ModuleOp module) {
  MLIRContext *context = module.getContext();
  SmallVector<Label> open;
  SmallVector<Operation *> markers;
  llvm::MapVector<Operation *, SmallVector<Attribute>> scopes, events;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<arith::ConstantOp>(op) || !op->hasAttr(kMarkerAttr)) {
      for (const Label &scope : open)
        scopes[op].push_back(encode(scope, context));
      return;
    }
    Label label = decode(op->getAttr(kMarkerAttr));
    label.number = markers.size();
    markers.push_back(op);
    if (label.kind == Label::Kind::EntersScope) {
      open.push_back(label);
    } else if (label.kind == Label::Kind::ExitsScope) {
      auto last = llvm::find_if(llvm::reverse(open), [&](auto &s) { return s.name == label.name; });
      if (last != open.rend())
        open.erase(std::prev(last.base()));
    } else {
      label.isAfter = label.kind == Label::Kind::EndsEvent;
      label.isAfter ^= !findAnchor(op, label.isAfter);
      if (Operation *anchor = findAnchor(op, label.isAfter))
        events[anchor].push_back(encode(label, context));
    }
  });
  for (auto &[op, labels] : events)
    scopes[op].append(labels);
  for (auto &[op, labels] : scopes)
    op->setLoc(FusedLoc::get(context, op->getLoc(), ArrayAttr::get(context, labels)));
  for (Operation *marker : markers)
    marker->erase();
}

SmallVector<Label> labelsOf(Operation *op) {
  auto labelled = op->getLoc()->findInstanceOf<FusedLocWith<ArrayAttr>>();
  return labelled ? llvm::map_to_vector(labelled.getMetadata(), decode) : SmallVector<Label>();
}

} // namespace tritonc::tile
