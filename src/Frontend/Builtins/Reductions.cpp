// The ops that combine elements. Prelude/reductions.tri and dot.tri build the rest on them.

#include "Builtin.h"

namespace tritonc::frontend {

namespace {
/// The scalar region of a reduction, a scan or a map.
struct Combiner {
  mlir::Block *draft;
  SmallVector<DType> results = {};
  bool returnsTuple = false;

  template <typename Op>
  void moveInto(Op op) {
    mlir::Block &body = op.getCombiner().emplaceBlock();
    for (mlir::BlockArgument argument : draft->getArguments())
      argument.replaceAllUsesWith(body.addArgument(argument.getType(), argument.getLoc()));
    body.getOperations().splice(body.end(), draft->getOperations());
  }

  SmallVector<mlir::Type> getTypes(TileBuilder &builder, ArrayRef<int64_t> shape) const {
    return llvm::map_to_vector(results, [&](DType dtype) { return builder.lower(dtype, shape); });
  }
};
} // namespace

static SmallVector<mlir::Value> getHandles(ArrayRef<Tensor> tensors) {
  return llvm::map_to_vector(tensors, [](Tensor tensor) { return tensor.handle; });
}

/// Calls `function` on one scalar for each of `parameters`.
static Combiner traceCombiner(Call &call, const Value &function, ArrayRef<DType> parameters) {
  TileBuilder &builder = call.builder();
  Combiner combiner{builder.createDraft()};
  mlir::OpBuilder::InsertionGuard guard(builder.ops);
  builder.ops.setInsertionPointToEnd(combiner.draft);
  Values arguments;
  for (DType dtype : parameters)
    arguments.push_back(makeTensor(
        {combiner.draft->addArgument(builder.lower(dtype), builder.getLocation()), dtype}));
  Value returned = call.evaluator.callWith(function, arguments);
  combiner.returnsTuple = returned.is<Sequence>();

  SmallVector<Tensor> results;
  for (const Value &result : combiner.returnsTuple ? getParts(returned) : Values{returned}) {
    if (result.is<Tensor>() ? !result.as<Tensor>()->isScalar() : !isNumber(result))
      fail("`{}` must return scalars, but it returns {}", toRepr(function), describe(result));
    results.push_back(builder.toTensor(result));
    combiner.results.push_back(results.back().dtype);
  }
  builder.create<tile::YieldOp>(getHandles(results));
  return combiner;
}

static SmallVector<Tensor> getInputs(Call &call) {
  if (!call["input"].is<Sequence>())
    return {call.tensor("input")};
  SmallVector<Tensor> inputs;
  for (const Value &item : call.items("input")) {
    inputs.push_back(call.builder().toTensor(item));
    if (inputs.back().getShape() != inputs[0].getShape())
      fail("the inputs of `{}` must have one shape, but they are {} and {}", call.getTitle(),
           describe(inputs[0].getShape()), describe(inputs.back().getShape()));
  }
  if (inputs.empty())
    call.reject("input", "a tensor or a tuple of tensors");
  return inputs;
}

static Combiner traceBinaryCombiner(Call &call, ArrayRef<Tensor> inputs) {
  auto dtypes = llvm::map_to_vector(inputs, [](Tensor input) { return input.dtype; });
  auto bothSides = llvm::to_vector(llvm::concat<DType>(dtypes, dtypes));
  Combiner combiner = traceCombiner(call, call["combine_fn"], bothSides);
  auto list = [](ArrayRef<DType> types) {
    return llvm::join(llvm::map_range(types, [](DType dtype) { return dtype.str(); }), ", ");
  };
  if (combiner.results != dtypes)
    fail("`{}` must return the types that it combines, ({}), but it returns ({})",
         toRepr(call["combine_fn"]), list(dtypes), list(combiner.results));
  return combiner;
}

static Value reduce(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> inputs = getInputs(call);
  Shape kept(inputs[0].getShape());
  unsigned axis = 0;
  if (call.has("axis")) {
    axis = call.axis("axis", kept.size());
    kept[axis] = 1;
  } else {
    kept.assign(kept.size(), 1);
    for (Tensor &input : inputs)
      input = builder.reshape(input, input.getElementCount());
  }
  Shape shape(inputs[0].getShape());
  shape.erase(shape.begin() + axis);

  Combiner combiner = traceBinaryCombiner(call, inputs);
  auto op =
      builder.create<tile::ReduceOp>(combiner.getTypes(builder, shape), getHandles(inputs), axis);
  combiner.moveInto(op);
  SmallVector<mlir::Value> results = op.getOutputs();
  if (call.flag("keep_dims"))
    for (auto [result, dtype] : llvm::zip(results, combiner.results))
      result = builder.reshape({result, dtype}, kept).handle;
  return wrapResults(results, combiner.results, call["input"].is<Sequence>());
}

static Value scan(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> inputs = getInputs(call);
  unsigned axis = call.axis("axis", inputs[0].getRank());
  Combiner combiner = traceBinaryCombiner(call, inputs);
  auto op = builder.create<tile::ScanOp>(combiner.getTypes(builder, inputs[0].getShape()),
                                         getHandles(inputs), axis, call.flag("reverse"));
  combiner.moveInto(op);
  return wrapResults(op.getOutputs(), combiner.results, call["input"].is<Sequence>());
}

static Value map(Call &call) {
  TileBuilder &builder = call.builder();
  SmallVector<Tensor> inputs;
  for (const Value &item : call.items("args"))
    inputs.push_back(builder.toTensor(item));
  builder.broadcast(inputs);
  if (inputs.empty() || inputs[0].isScalar())
    return call.evaluator.callWith(call["scalar_fn"], call.items("args"));
  auto dtypes = llvm::map_to_vector(inputs, [](Tensor input) { return input.dtype; });
  Combiner combiner = traceCombiner(call, call["scalar_fn"], dtypes);
  auto op = builder.create<tile::MapOp>(combiner.getTypes(builder, inputs[0].getShape()),
                                        getHandles(inputs));
  combiner.moveInto(op);
  return wrapResults(op.getOutputs(), combiner.results, combiner.returnsTuple);
}

static Value histogram(Call &call) {
  TileBuilder &builder = call.builder();
  Tensor input = call.tile("input");
  if (input.getRank() != 1 || !input.dtype.isInteger())
    call.reject("input", "a tile of one axis, of integers");
  // What falls into no bin must not be cut down to something that does.
  if (input.dtype.getBitWidth() > 32)
    input = builder.extremum(/*isMaximum=*/false, makeTensor(builder.bitcast(input, DType::UInt64)),
                             makeInteger(call.integer("num_bins")), /*propagatesNaN=*/false);
  mlir::Value mask;
  if (call.has("mask"))
    mask = builder.broadcastTo(builder.cast(call.tensor("mask"), DType::Int1), input.getShape())
               .handle;
  mlir::Type type = builder.lower(DType::Int32, call.integer("num_bins"));
  return makeTensor(
      {builder.create<tile::HistogramOp>(type, builder.cast(input, DType::Int32).handle, mask),
       DType::Int32});
}

/// `tl.dot` has checked the operands.
static Value multiplyAdd(Call &call) {
  Tensor accumulator = call.tile("acc");
  auto precision = call.flag("tf32") ? tile::Precision::TF32 : tile::Precision::IEEE;
  SmallVector<mlir::Value> scales;
  if (call.has("a_scale"))
    scales = {call.tile("a_scale").handle, call.tile("b_scale").handle};
  return makeTensor({call.builder().create<tile::DotOp>(
                         accumulator.handle.getType(), call.tile("a").handle, call.tile("b").handle,
                         accumulator.handle, scales, precision),
                     accumulator.dtype});
}

ArrayRef<Builtin> getReductionBuiltins() {
  static constexpr Builtin table[] = {
      {"reduce", "input, axis, combine_fn, keep_dims=False", reduce},
      {"associative_scan", "input, axis, combine_fn, reverse=False", scan},
      {"histogram", "input, num_bins, mask=None", histogram},
      {"_map_elementwise", "scalar_fn, args", map},
      {"_dot", "a, b, acc, tf32=False, a_scale=None, b_scale=None", multiplyAdd},
  };
  return table;
}

} // namespace tritonc::frontend
