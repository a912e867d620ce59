// Triton makes a constant of an integer argument that is 1. Nearly always that changes only the
// speed, and one kernel serves every value. But a constant has rules of its own:
//
//   uint8_tile + n      It adopts the tile's type, so the sum wraps. An i32 widens the tile.
//   (n - 2) // 2        It computes as in Python. An i32 rounds towards zero.
//   range(9, 0, -n)     Only a constant step counts down.
//
// No list of such rules is kept here. The kernel is built both ways and folded, and the 1 matters
// unless the two are the same code.

#include "UnitArguments.h"

#include "SameCode.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tritonc {
namespace {

/// Numbers of the kernel function's arguments.
using Group = std::set<unsigned>;

/// Visits each number and pointer of a binding, which `visit` may replace.
void forEachScalar(Binding &binding, unsigned &number,
                   llvm::function_ref<void(Binding &, unsigned)> visit) {
  auto *type = std::get_if<ArgumentType>(&binding);
  if (!type)
    return;
  if (type->isScalar())
    return visit(binding, number++);
  if (type->items.empty())
    number += expandParameter({"", *type}).size();
  for (Binding &item : type->items)
    forEachScalar(item, number, visit);
}

class Instances {
public:
  Instances(const Session &session, const KernelJob &job, MLIRContext &context)
      : bindings(job.specialization.bindings), session(session), job(job), context(context) {}

  /// Builds the kernel with some of its arguments as a constant.
  std::optional<Instance> build(const Group &ones, DiagnosticEngine &diagnostics,
                                int64_t value = 1) const {
    InstanceOptions options{.symbol = job.symbol,
                            .backend = getName(job.generator.backend),
                            .arch = job.generator.arch,
                            .numWarps = job.specialization.config.numWarps,
                            .programBlocks = job.specialization.config.programBlocks(),
                            .warpSize = job.generator.warpSize,
                            .debug = session.options.debug};
    std::vector<Binding> fixed = bindings;
    unsigned count = 0;
    for (Binding &binding : fixed)
      forEachScalar(binding, count, [&](Binding &scalar, unsigned number) {
        if (ones.contains(number))
          scalar = Constant{value};
      });
    std::optional<Instance> instance =
        session.program->instantiate(*job.function.kernel, fixed, options, context, diagnostics);
    if (instance && !ones.empty())
      restoreArguments(*instance, ones);
    return instance;
  }

  /// Whether constants change nothing in `general`, which is folded and has them as arguments.
  bool areHarmless(const Group &ones, ModuleOp general, int64_t value = 1) const {
    DiagnosticEngine ignored;
    std::optional<Instance> constant = build(ones, ignored, value);
    if (!constant)
      return false;
    OwningOpRef<ModuleOp> typed = general.clone();
    func::FuncOp kernel = tile::kernelOf(*typed);
    auto builder = OpBuilder::atBlockBegin(&kernel.front());
    for (unsigned number : ones) {
      Value argument = kernel.getArgument(number);
      argument.replaceAllUsesWith(arith::ConstantOp::create(
          builder, kernel.getLoc(), builder.getIntegerAttr(argument.getType(), value)));
    }
    foldConstants(*typed);
    foldConstants(*constant->module);
    return isSameCode(*typed, *constant->module);
  }

  std::vector<Binding> bindings;

private:
  void restoreArguments(Instance &instance, const Group &ones) const {
    instance.parameters.clear();
    for (auto [parameter, binding] : llvm::zip(job.function.kernel->parameters, bindings))
      if (const auto *type = std::get_if<ArgumentType>(&binding))
        llvm::append_range(instance.parameters, expandParameter({parameter.name, *type}));
    func::FuncOp kernel = tile::kernelOf(*instance.module);
    Builder builder(&context);
    for (unsigned number : ones) {
      const auto &[name, type] = instance.parameters[number];
      (void)kernel.insertArgument(number, builder.getIntegerType(type.type.getBitWidth()), {},
                                  kernel.getLoc());
      kernel.setArgAttr(number, tile::kNameAttr, builder.getStringAttr(name));
      if (type.type.isUnsigned())
        kernel.setArgAttr(number, tile::kUnsignedAttr, builder.getUnitAttr());
    }
  }

  const Session &session;
  const KernelJob &job;
  MLIRContext &context;
};

/// The arguments that make a constant of some value if they are all 1, as `m` and `n` do of
/// `m - n`. Each such group is tried alone: a further 1 might fold the difference away.
std::set<Group> findGroups(func::FuncOp kernel, const Group &candidates) {
  DenseMap<Value, Group> sources;
  for (unsigned number : candidates)
    sources[kernel.getArgument(number)] = {number};
  std::set<Group> groups;
  kernel.walk([&](Operation *op) {
    Group group;
    bool isConstant = isa<arith::ArithDialect>(op->getDialect()) || isa<scf::IfOp>(op) ||
                      isa<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp>(op);
    for (Value operand : op->getOperands()) {
      isConstant &= sources.contains(operand);
      group.merge(sources.lookup(operand));
    }
    // `x % n` is a constant whatever `x` is.
    if (!isConstant && !(isa<arith::RemSIOp, arith::RemUIOp>(op) && !group.empty()))
      return;
    if (isa<scf::IfOp>(op))
      op->walk([&](Operation *inner) {
        for (Value operand : inner->getOperands())
          if (llvm::is_contained(op->getResultTypes(), operand.getType()) &&
              isa<scf::YieldOp>(inner))
            group.merge(sources.lookup(operand));
      });
    for (Value result : op->getResults())
      sources[result] = group;
    if (!group.empty() && (op->getNumOperands() > 1 || isa<scf::IfOp>(op)))
      groups.insert(group);
  });
  return groups;
}

} // namespace

std::optional<Instance> instantiateWithOnes(const Session &session, const KernelJob &job,
                                            MLIRContext &context, DiagnosticEngine &diagnostics) {
  Instances instances(session, job, context);
  Group ones;
  unsigned count = 0;
  for (auto pair : llvm::zip(job.function.parameters, instances.bindings))
    forEachScalar(std::get<1>(pair), count, [&](Binding &scalar, unsigned number) {
      // A version for a tuned problem may also know that an argument is 1, which keeps its type.
      const ArgumentType &promised = std::get<0>(pair).type;
      if (std::get<ArgumentType>(scalar).equalsOne && (promised.equalsOne || !promised.isScalar()))
        ones.insert(number);
    });
  return instances.build(ones, diagnostics);
}

std::set<unsigned> findArgumentsWhereOneMatters(const Session &session, const KernelJob &job,
                                                MLIRContext &context) {
  Instances instances(session, job, context);
  Group candidates, constexprs;
  unsigned count = 0;
  for (auto pair : llvm::zip(job.function.kernel->parameters, instances.bindings))
    forEachScalar(std::get<1>(pair), count, [&](Binding &scalar, unsigned number) {
      const KernelParameter &parameter = std::get<0>(pair);
      auto &type = std::get<ArgumentType>(scalar);
      bool mayBeOne = !parameter.doNotSpecialize && !parameter.annotatedType && !type.isSettled &&
                      type.divisibility == 1;
      if (type.type.isPointer() || !type.type.isSigned() || !(mayBeOne || parameter.isConstexpr))
        return;
      candidates.insert(number);
      if (parameter.isConstexpr)
        constexprs.insert(number);
      // One that is passed in 64 bits has them only for the sake of its large values.
      type = {DType::Int32};
    });
  DiagnosticEngine ignored;
  std::optional<Instance> general =
      candidates.empty() ? std::nullopt : instances.build({}, ignored);
  if (!general)
    return candidates;
  ModuleOp module = *general->module;
  foldConstants(module);
  std::set<Group> found = findGroups(tile::kernelOf(module), candidates);

  // Most arguments only ever meet run-time values. They can hide nothing, so one try serves all.
  Group plain = candidates;
  for (const Group &group : found)
    for (unsigned number : group)
      plain.erase(number);
  bool arePlainHarmless = plain.empty() || instances.areHarmless(plain, module);
  for (unsigned number : candidates)
    if (!plain.contains(number) || !arePlainHarmless)
      found.insert({number});

  std::vector<Group> groups(found.begin(), found.end());
  llvm::stable_sort(groups, [](const Group &a, const Group &b) { return a.size() < b.size(); });
  Group matter;
  // A `tl.constexpr` is a constant whatever its value, and 1 hides the type of `int8_tile % N`.
  constexpr int64_t other = 7;
  if (!constexprs.empty() && !instances.areHarmless(constexprs, module, other))
    for (unsigned number : constexprs)
      if (!instances.areHarmless({number}, module, other))
        matter.insert(number);
  for (const Group &group : groups)
    if (llvm::none_of(group, [&](unsigned number) { return matter.contains(number); }) &&
        !instances.areHarmless(group, module))
      matter.insert(group.begin(), group.end());
  return arePlainHarmless || !matter.empty() ? matter : plain;
}

} // namespace tritonc
