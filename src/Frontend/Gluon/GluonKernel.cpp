#include "GluonKernel.h"

#include "TileGPU/IR/Explicit.h"

namespace tritonc::frontend {

namespace scf = mlir::scf;
using mlir::isa;
using TileLayout = GluonKernel::TileLayout;

static bool isTile(mlir::Value value) { return isa<mlir::RankedTensorType>(value.getType()); }

GluonKernel::GluonKernel(Evaluator &evaluator, TileBuilder &builder)
    : evaluator(evaluator), builder(builder) {
  builder.ops.setListener(this);
}

GluonKernel::~GluonKernel() { builder.ops.setListener(nullptr); }

GluonKernel &GluonKernel::enter(Evaluator &evaluator) {
  auto *kernel = static_cast<GluonKernel *>(evaluator.getBuilder().ops.getListener());
  kernel->isEntered = true;
  return *kernel;
}

GluonKernel *GluonKernel::find(TileBuilder &builder) {
  auto *kernel = static_cast<GluonKernel *>(builder.ops.getListener());
  return kernel && kernel->isEntered ? kernel : nullptr;
}

void GluonKernel::notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) {
  if (isEntered && llvm::count_if(op->getOperands(), isTile) > 1)
    positions[op] = evaluator.getPosition();
}

/// False for anything but numbers, and lists and objects of them.
static bool appendKey(const Value &value, llvm::raw_ostream &key, unsigned depth = 0) {
  constexpr unsigned maxDepth = 32;
  if (std::optional<int64_t> number = value.is<Integer>() ? asInt64(value) : std::nullopt)
    return key << *number << ',', true;
  if (value.isNone() || value.is<bool>())
    return key << toRepr(value), true;
  Values parts;
  if (auto *record = value.as<Record>()) {
    key << record->type.as<Class>();
    llvm::append_range(parts, llvm::make_second_range(record->fields));
  } else if (auto *list = value.as<Sequence>()) {
    key << static_cast<int>(list->kind);
    parts = list->items;
  } else {
    return false;
  }
  key << '(';
  bool isPlain =
      depth < maxDepth &&
      llvm::all_of(parts, [&](const Value &part) { return appendKey(part, key, depth + 1); });
  return key << ')', isPlain;
}

Value GluonKernel::callOnce(const Value &function, ArrayRef<Value> arguments) {
  std::string key = function.as<Function>()->name.str();
  llvm::raw_string_ostream stream(key);
  if (!appendKey(makeTuple(Values(arguments.begin(), arguments.end())), stream))
    return evaluator.callWith(function, arguments);
  if (auto known = answers.find(key); known != answers.end())
    return known->second;
  Value answer = evaluator.callWith(function, arguments);
  return answers[key] = answer;
}

TileLayout GluonKernel::read(const Value &described) {
  if (described.isNone())
    return {};
  Values parts = getParts(described);
  SmallVector<int32_t> bits;
  for (const Value &bit : getParts(parts[1]))
    bits.push_back(static_cast<int32_t>(asInt64(bit).value_or(0)));
  return {parts[0], builder.ops.getDenseI32ArrayAttr(bits)};
}

TileLayout GluonKernel::layoutOf(mlir::Value tile) {
  if (!isTile(tile))
    return {};
  if (auto known = layouts.find(tile); known != layouts.end())
    return known->second;
  TileLayout layout = infer(tile);
  return layouts[tile] = layout;
}

/// The layout of an op whose tiles all have the same one.
TileLayout GluonKernel::commonLayout(mlir::Operation *op) {
  TileLayout common;
  for (mlir::Value operand : op->getOperands()) {
    TileLayout layout = layoutOf(operand);
    if (common.bits && layout.bits && common.bits != layout.bits)
      failAt(positions.lookup(op),
             "these tiles of shape {} have different layouts, {} and {}; use `gl.convert_layout`",
             describe(tile::shapeOf(operand.getType())), evaluator.getText(common.object, true),
             evaluator.getText(layout.object, true));
    common = common.bits ? common : layout;
  }
  return common;
}

/// Of the result `number` of a branch or a loop.
TileLayout GluonKernel::inferMerged(mlir::Operation *control, unsigned number) {
  auto yielded = [&](mlir::Region &region) {
    return layoutOf(region.front().getTerminator()->getOperand(number));
  };
  TileLayout first =
      isa<scf::IfOp>(control)
          ? yielded(control->getRegion(0))
          : layoutOf(mlir::cast<mlir::LoopLikeOpInterface>(control).getInits()[number]);
  return first.bits ? first : yielded(control->getRegions().back());
}

/// The prelude has a rule for each op that changes the shape, under the op's name.
TileLayout GluonKernel::inferRearranged(mlir::Operation *op) {
  TileLayout source = commonLayout(op);
  if (!source.bits)
    return {};
  Values arguments = {source.object, makeShape(tile::shapeOf(op->getOperand(0).getType())),
                      makeShape(tile::shapeOf(op->getResult(0).getType()))};
  if (auto transpose = mlir::dyn_cast<tile::TransposeOp>(op))
    arguments.push_back(makeShape(llvm::to_vector_of<int64_t>(transpose.getOrder())));
  if (auto reduce = mlir::dyn_cast<tile::ReduceOp>(op))
    arguments.push_back(makeInteger(reduce.getAxis()));
  Namespace &rules = evaluator.getLibraryModule("_gluon_inference");
  return read(callOnce(*rules.find(op->getName().stripDialect()), arguments));
}

static bool rearranges(mlir::Operation *op) {
  return isa<tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp, tile::JoinOp, tile::SplitOp>(
      op);
}

/// The operand whose layout the result has, for the ops whose other operands may differ.
static mlir::Value modelOf(mlir::Operation *op) {
  if (isa<tile::DotOp, tilegpu::WarpGroupMmaOp>(op))
    return op->getOperand(2);
  return isa<tile::GatherOp>(op) ? op->getOperand(1) : mlir::Value();
}

TileLayout GluonKernel::infer(mlir::Value tile) {
  if (mlir::Value initial = carried.lookup(tile))
    return layoutOf(initial);
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(tile)) {
    mlir::Region *region = argument.getOwner()->getParent();
    auto loop = mlir::dyn_cast_or_null<mlir::LoopLikeOpInterface>(region->getParentOp());
    return loop ? layoutOf(loop.getInits()[argument.getArgNumber() - isa<scf::ForOp>(loop)])
                : TileLayout();
  }
  mlir::Operation *op = tile.getDefiningOp();
  if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
    return inferMerged(op, mlir::cast<mlir::OpResult>(tile).getResultNumber());
  if (rearranges(op) || isa<tile::ReduceOp>(op))
    return inferRearranged(op);
  if (mlir::Value model = modelOf(op))
    return layoutOf(model);
  return isa<tile::HistogramOp, tilegpu::ClusterPartOp, tilegpu::ClusterWholeOp>(op)
             ? TileLayout()
             : commonLayout(op);
}

void GluonKernel::finish(mlir::func::FuncOp function) {
  if (!isEntered)
    return;
  function->setAttr(tilegpu::kExplicitAttr, builder.ops.getUnitAttr());
  SmallVector<mlir::Operation *> ops;
  function.walk([&](mlir::Operation *op) { ops.push_back(op); });
  for (mlir::Operation *op : ops) {
    // In this order, no chain of ops is followed far.
    TileLayout own;
    for (mlir::Value result : op->getResults())
      own = layoutOf(result);
    if (rearranges(op) || isa<scf::SCFDialect>(op->getDialect()) ||
        isa<mlir::arith::ConstantOp, tile::RangeOp, tile::SplatOp, tile::PrintOp>(op))
      continue;
    if (!op->getNumResults() || isa<tile::ReduceOp, tile::HistogramOp>(op))
      own = commonLayout(op);
    if (own.bits)
      op->setAttr(tilegpu::kGivenLayoutAttr, own.bits);
    if (isa<tile::DotOp>(op) && layoutOf(op->getOperand(0)).bits)
      op->setAttr(tilegpu::kGivenLhsAttr, layoutOf(op->getOperand(0)).bits);
  }
}

} // namespace tritonc::frontend
