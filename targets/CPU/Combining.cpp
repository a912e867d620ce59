// Reductions, scans and maps. A combiner without branches runs on whole vectors.

#include "CPU/Interior.h"

#include "llvm/Analysis/VectorUtils.h"

using namespace mlir;

namespace tritonc::cpu {
namespace {

/// A vector, or a scalar, for each operand of the op.
using Tuple = SmallVector<llvm::Value *>;
using Variables = SmallVector<llvm::AllocaInst *>;

class Combiner {
public:
  Combiner(ProgramEmitter &emitter, Operation *op)
      : emitter(emitter), builder(emitter.builder), op(op), type(op->getOperand(0).getType()),
        maxLanes(emitter.lanesFor(op->getRegion(0))) {
    for (Value result : op->getResults())
      results.push_back(emitter.define(result));
  }

  void map() {
    emitter.forEach(type, maxLanes, [&](const Position &at) {
      write(at, emitter.call(op->getRegion(0), read(at)));
    });
  }

  void reduce(unsigned axis) {
    forEachStart(axis, [&](const Position &start, unsigned step) {
      Tuple total = accumulate(start, axis, step);
      for (unsigned lanes = step / 2; lanes > 0; lanes /= 2)
        total = combine(slice(total, 0, lanes), slice(total, lanes, lanes));
      Position at = start.withLanes(step == 1 ? start.lanes : 1);
      at.coordinates.erase(at.coordinates.begin() + axis);
      write(at, total);
    });
  }

  void scan(unsigned axis, bool reverse) {
    int64_t side = sideOf(type, axis);
    forEachStart(axis, [&](const Position &start, unsigned step) {
      Variables carry;
      auto advance = [&](llvm::Value *index) {
        Position at = start.movedTo(
            axis, reverse ? builder.CreateSub(builder.getInt64(side - step), index) : index);
        Tuple sums = scanLanes(read(at), step, reverse);
        if (!carry.empty())
          sums = combine(load(carry), sums);
        write(at, sums);
        return step == 1 ? sums : shuffle(sums, SmallVector<int>(step, reverse ? 0 : step - 1));
      };
      carry = declare(advance(builder.getInt64(0)));
      emitter.emitLoop(step, side, step, [&](llvm::Value *index) { store(carry, advance(index)); });
    });
  }

private:
  /// Visits the vectors whose coordinate along `axis` is zero, with the number of elements that one
  /// of them covers along that axis.
  void forEachStart(unsigned axis, llvm::function_ref<void(const Position &, unsigned)> body) {
    if (axis == vectorAxis(type)) {
      unsigned lanes = std::min<int64_t>(sideOf(type, axis), maxLanes);
      emitter.forEachLine(type, axis,
                          [&](const Position &line) { body(line.withLanes(lanes), lanes); });
      return;
    }
    SmallVector<int64_t> shape(tile::shapeOf(type));
    shape[axis] = 1;
    Type starts = cast<RankedTensorType>(type).clone(shape);
    emitter.forEach(starts, maxLanes, [&](const Position &start) { body(start, 1); });
  }

  /// Combines all vectors along the axis.
  Tuple accumulate(const Position &start, unsigned axis, unsigned step) {
    constexpr unsigned cheap = 11;
    int64_t side = sideOf(type, axis);
    Variables sums = declare(read(start));
    llvm::Value *begin = builder.getInt64(step);
    llvm::Value *end = builder.getInt64(side);
    bool isStream =
        maxLanes > 1 && side / step >= 8 && emitter.inputs.plan.costOf(op->getOperand(0)) <= cheap;
    if (isStream) {
      emitter.prefetchForReduction(type, start, 0);
      begin = accumulateInterior(sums, start, axis, step);
      // Side by side, lines may have different paddings.
      if (axis == vectorAxis(type))
        end = accumulatePadding(sums, start, axis, step, begin);
    }
    emitter.emitLoop(begin, end, step, [&](llvm::Value *index) {
      Position at = start.movedTo(axis, index);
      if (isStream)
        emitter.prefetchForReduction(type, at, 0);
      store(sums, combine(load(sums), read(at)));
    });
    return load(sums);
  }

  /// Takes in whole rounds of vectors, of which the first is in `sums` already, and gives where
  /// they end. Each vector of a round has its own chain, so that the latencies overlap.
  llvm::Value *accumulateInterior(const Variables &sums, const Position &start, unsigned axis,
                                  unsigned step) {
    int64_t count = sideOf(type, axis) / step >= 64 && op->getNumOperands() == 1 ? 8 : 4;
    int64_t round = count * step;
    Interior interior(emitter, op->getOperands(), {start.coordinates, axis});
    auto readInside = [&](llvm::Value *index, int64_t chain) {
      Position at = start.movedTo(axis, builder.CreateAdd(index, builder.getInt64(chain * step)));
      emitter.prefetchForReduction(type, at, chain * step);
      return read(at, &interior);
    };
    llvm::Value *edge = builder.CreateAnd(interior.length(), -round);
    emitter.emitIf(builder.CreateIsNotNull(edge), [&] {
      SmallVector<Variables> chains = {sums};
      for (int64_t chain = 1; chain < count; ++chain)
        chains.push_back(declare(readInside(builder.getInt64(0), chain)));
      emitter.emitLoop(builder.getInt64(round), edge, round, [&](llvm::Value *index) {
        for (auto [chain, partial] : llvm::enumerate(chains))
          store(partial, combine(load(partial), readInside(index, chain)));
      });
      for (int64_t half = count / 2; half > 0; half /= 2)
        for (int64_t chain = 0; chain < half; ++chain)
          store(chains[chain], combine(load(chains[chain]), load(chains[chain + half])));
    });
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, edge, builder.getInt64(step));
  }

  /// Takes in the equal vectors at the end of the line, none before `begin`, and gives where they
  /// start. Combining one with itself doubles it, so each bit of their count takes one step.
  llvm::Value *accumulatePadding(const Variables &sums, const Position &start, unsigned axis,
                                 unsigned step, llvm::Value *begin) {
    int64_t side = sideOf(type, axis);
    llvm::Value *end = builder.getInt64(side);
    for (Value input : op->getOperands()) {
      llvm::Value *padding = paddingOf(emitter, input, {start.coordinates, axis});
      if (padding == end)
        return end;
      begin = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, begin, padding);
    }
    llvm::Value *count = builder.CreateUDiv(builder.CreateSub(end, begin), builder.getInt64(step));
    emitter.emitIf(builder.CreateIsNotNull(count), [&] {
      Variables power = declare(read(start.movedTo(axis, builder.getInt64(side - step))));
      llvm::AllocaInst *bits = emitter.variable(count);
      emitter.emitRepeat([&] {
        emitter.emitIf(builder.CreateTrunc(emitter.valueOf(bits), builder.getInt1Ty()),
                       [&] { store(sums, combine(load(sums), load(power))); });
        store(power, combine(load(power), load(power)));
        builder.CreateStore(builder.CreateLShr(emitter.valueOf(bits), 1), bits);
        return builder.CreateIsNotNull(emitter.valueOf(bits));
      });
    });
    return builder.CreateSub(end, builder.CreateMul(count, builder.getInt64(step)));
  }

  /// A prefix combination within a vector: each round takes in a lane twice as far back.
  Tuple scanLanes(Tuple values, int lanes, bool reverse) {
    for (int distance = 1; distance < lanes; distance *= 2) {
      SmallVector<int> earlier;
      SmallVector<int> blend;
      for (int lane = 0; lane < lanes; ++lane) {
        int source = reverse ? lane + distance : lane - distance;
        bool exists = source >= 0 && source < lanes;
        earlier.push_back(exists ? source : lane);
        blend.push_back(exists ? lanes + lane : lane);
      }
      Tuple combined = combine(shuffle(values, earlier), values);
      for (auto [value, update] : llvm::zip_equal(values, combined))
        value = builder.CreateShuffleVector(value, update, blend);
    }
    return values;
  }

  Tuple combine(Tuple first, const Tuple &second) {
    first.append(second);
    return emitter.call(op->getRegion(0), first);
  }

  Tuple shuffle(Tuple values, ArrayRef<int> lanes) {
    for (llvm::Value *&value : values)
      value = lanes.size() == 1 ? builder.CreateExtractElement(value, lanes[0])
                                : builder.CreateShuffleVector(value, lanes);
    return values;
  }

  Tuple slice(const Tuple &values, unsigned first, unsigned count) {
    return shuffle(values, llvm::createSequentialMask(first, count, 0));
  }

  Tuple read(const Position &at, const Interior *interior = nullptr) {
    Tuple values;
    for (Value input : op->getOperands())
      values.push_back(interior ? interior->read(input, at) : emitter.readLanes(input, at));
    return values;
  }

  void write(const Position &at, const Tuple &values) {
    for (auto [result, value] : llvm::zip_equal(results, values))
      emitter.write(result, at, value);
  }

  Variables declare(const Tuple &values) {
    Variables variables;
    for (llvm::Value *value : values)
      variables.push_back(emitter.variable(value));
    return variables;
  }

  Tuple load(const Variables &variables) {
    Tuple values;
    for (llvm::AllocaInst *variable : variables)
      values.push_back(emitter.valueOf(variable));
    return values;
  }

  void store(const Variables &variables, const Tuple &values) {
    for (auto [variable, value] : llvm::zip_equal(variables, values))
      builder.CreateStore(value, variable);
  }

  ProgramEmitter &emitter;
  llvm::IRBuilder<> &builder;
  Operation *op;
  Type type;
  unsigned maxLanes;
  SmallVector<Buffer> results;
};

} // namespace

bool emitCombining(ProgramEmitter &emitter, Operation *op) {
  if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    Combiner(emitter, op).reduce(reduce.getAxis());
  else if (auto scan = dyn_cast<tile::ScanOp>(op))
    Combiner(emitter, op).scan(scan.getAxis(), scan.getReverse());
  else if (isa<tile::MapOp>(op))
    Combiner(emitter, op).map();
  else
    return false;
  return true;
}

} // namespace tritonc::cpu
