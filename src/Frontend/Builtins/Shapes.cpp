// The grid, new tiles, and rearrangements.

#include "Builtin.h"

namespace tritonc::frontend {

template <typename Op>
static Value queryGrid(Call &call) {
  int64_t axis = call.integer("axis");
  if (axis < 0 || axis > 2)
    call.reject("axis", "0, 1 or 2");
  TileBuilder &builder = call.builder();
  return makeTensor({builder.create<Op>(builder.lower(DType::Int32), axis), DType::Int32});
}

static Value arange(Call &call) {
  int64_t start = call.integer("start");
  int64_t end = call.integer("end");
  if (!llvm::isInt<32>(start) || !llvm::isInt<32>(end))
    fail("the bounds of `tl.arange` must fit in 32 bits, but they are {} and {}", start, end);
  if (end <= start || !llvm::isPowerOf2_64(end - start))
    fail("the length of `tl.arange` must be a power of two, but it is {}", end - start);
  TileBuilder &builder = call.builder();
  mlir::Type type = builder.lower(DType::Int32, end - start);
  return makeTensor({builder.create<tile::RangeOp>(type, start), DType::Int32});
}

static Value fill(Call &call, const Value &value) {
  TileBuilder &builder = call.builder();
  Shape shape = call.integers("shape");
  DType dtype = call.dtype("dtype");
  if (isNumber(value))
    return makeTensor(builder.constant(value, dtype, shape));
  Tensor scalar = call.tensor("value");
  if (scalar.getElementCount() != 1)
    call.reject("value", "a scalar");
  return makeTensor(builder.broadcastTo(builder.cast(builder.reshape(scalar, {}), dtype), shape));
}

static Value broadcast(Call &call) {
  Tensor both[] = {call.tensor("input"), call.tensor("other")};
  call.builder().broadcast(both);
  return makeTuple({makeTensor(both[0]), makeTensor(both[1])});
}

static Value broadcastTo(Call &call) {
  return makeTensor(call.builder().broadcastTo(call.tensor("input"), call.integers("shape")));
}

static Value reshape(Call &call) {
  return makeTensor(call.builder().reshape(call.tensor("input"), call.integers("shape")));
}

static Value expandDims(Call &call) {
  Tensor input = call.tensor("input");
  Shape axes = call.integers("axis");
  auto rank = static_cast<int64_t>(input.getRank() + axes.size());
  for (int64_t &axis : axes) {
    if (axis < -rank || axis >= rank)
      call.reject("axis", "an axis of the result, whose rank is " + llvm::Twine(rank));
    axis += axis < 0 ? rank : 0;
  }
  llvm::sort(axes);
  if (llvm::adjacent_find(axes) != axes.end())
    call.reject("axis", "free of repeats");
  Shape shape(input.getShape());
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return makeTensor(call.builder().reshape(input, shape));
}

static Value permute(Call &call) {
  Tensor input = call.tile("input");
  Shape order = call.integers("dims");
  auto rank = static_cast<int64_t>(input.getRank());
  Shape axes = llvm::to_vector<4>(llvm::seq<int64_t>(rank));
  if (order.empty() && call.name == "trans") {
    if (rank < 2)
      call.reject("input", "a tile of two or more axes");
    order = axes;
    std::swap(order[rank - 2], order[rank - 1]);
  }
  for (int64_t &axis : order)
    axis += axis < 0 ? rank : 0;
  if (!std::ranges::is_permutation(order, axes))
    fail("`{}` needs each axis of {} once, but got {}", call.getTitle(), input.getTypeName(),
         describe(order));
  SmallVector<int32_t> narrow(order.begin(), order.end());
  return makeTensor({call.builder().create<tile::TransposeOp>(input.handle, narrow), input.dtype});
}

static Value join(Call &call) {
  TileBuilder &builder = call.builder();
  Tensor halves[] = {call.tensor("a"), call.tensor("b")};
  // Triton's IR has no signs, so the first operand's counts.
  if (builder.lower(halves[0].dtype) != builder.lower(halves[1].dtype) ||
      halves[0].dtype.isFloat() != halves[1].dtype.isFloat())
    fail("cannot join tensors of different types: {} and {}", halves[0].dtype.str(),
         halves[1].dtype.str());
  builder.broadcast(halves);
  bool areScalars = halves[0].isScalar();
  if (areScalars)
    for (Tensor &half : halves)
      half = builder.reshape(half, 1);
  Shape shape(halves[0].getShape());
  shape.push_back(2);
  DType dtype = halves[0].dtype;
  Tensor whole{
      builder.create<tile::JoinOp>(builder.lower(dtype, shape), halves[0].handle, halves[1].handle),
      dtype};
  return makeTensor(areScalars ? builder.reshape(whole, 2) : whole);
}

static Value split(Call &call) {
  TileBuilder &builder = call.builder();
  Tensor whole = call.tile("a");
  if (whole.getShape().back() != 2)
    call.reject("a", "a tile whose last axis has the size 2");
  Shape shape(whole.getShape().drop_back());
  if (shape.empty())
    whole = builder.reshape(whole, {1, 2});
  mlir::Type type = builder.lower(whole.dtype, whole.getShape().drop_back());
  Values halves;
  for (mlir::Value half : builder.create<tile::SplitOp>(type, type, whole.handle)->getResults())
    halves.push_back(makeTensor(builder.reshape({half, whole.dtype}, shape)));
  return makeTuple(std::move(halves));
}

static Value gather(Call &call) {
  TileBuilder &builder = call.builder();
  Tensor source = call.tile("src");
  Tensor index = call.tile("index");
  unsigned axis = call.axis("axis", source.getRank());
  if (!index.dtype.isInteger() || index.getRank() != source.getRank())
    call.reject("index", "a tile of integers with as many axes as `src`");
  Shape expected(source.getShape());
  expected[axis] = index.getShape()[axis];
  if (index.getShape() != ArrayRef(expected))
    call.reject("index", "of the shape " + describe(expected));
  return makeTensor(
      {builder.create<tile::GatherOp>(builder.lower(source.dtype, expected), source.handle,
                                      builder.cast(index, DType::Int32).handle, axis),
       source.dtype});
}

static Value range(Call &call) {
  Range range = makeRange(call);
  if (call.has("num_stages"))
    range.numStages = std::clamp<int64_t>(call.integer("num_stages"), 0, INT32_MAX);
  if (call.has("loop_unroll_factor"))
    range.unrollFactor = std::clamp<int64_t>(call.integer("loop_unroll_factor"), 1, INT32_MAX);
  return Value::of(std::move(range));
}

static Value staticRange(Call &call) {
  for (StringRef bound : {"arg1", "arg2", "step"})
    if (call.has(bound))
      call.integer(bound);
  Range range = makeRange(call);
  range.isStatic = true;
  return Value::of(std::move(range));
}

ArrayRef<Builtin> getShapeBuiltins() {
  static constexpr Builtin table[] = {
      {"program_id", "axis", queryGrid<tile::ProgramIdOp>},
      {"num_programs", "axis", queryGrid<tile::NumProgramsOp>},
      {"arange", "start, end", arange},
      {"full", "shape, value, dtype", [](Call &call) { return fill(call, call["value"]); }},
      {"zeros", "shape, dtype", [](Call &call) { return fill(call, makeInteger(0)); }},
      {"broadcast", "input, other", broadcast},
      {"_broadcast_to", "input, shape", broadcastTo},
      {"_reshape", "input, shape", reshape},
      {"expand_dims", "input, axis", expandDims},
      {"_permute", "input, dims", permute},
      {"_trans", "input, dims", permute},
      {"join", "a, b", join},
      {"split", "a", split},
      {"gather", "src, index, axis", gather},
      {"range",
       "arg1, arg2=None, step=None, num_stages=None, loop_unroll_factor=None, "
       "disallow_acc_multi_buffer=False, flatten=False, warp_specialize=False, disable_licm=False",
       range},
      {"static_range", "arg1, arg2=None, step=None", staticRange},
  };
  return table;
}

} // namespace tritonc::frontend
