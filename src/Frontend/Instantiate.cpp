// From a kernel and its signature to a function of the tile dialect.

#include "Gluon/GluonKernel.h"
#include "ProgramState.h"

#include "Tile/IR/Labels.h"

#include "mlir/IR/Verifier.h"

namespace tritonc {

using namespace frontend;

/// Adds a function with an empty body, and gives the value of each run-time parameter.
static Values createFunction(TileBuilder &builder, Instance &instance, StringRef symbol) {
  mlir::OpBuilder &ops = builder.ops;
  auto types = llvm::map_to_vector(instance.parameters, [&](const RuntimeParameter &parameter) {
    return builder.lower(parameter.type.type);
  });
  instance.module = mlir::ModuleOp::create(builder.getLocation());
  ops.setInsertionPointToEnd(instance.module->getBody());
  auto function = builder.create<mlir::func::FuncOp>(symbol, ops.getFunctionType(types, {}));
  ops.setInsertionPointToEnd(function.addEntryBlock());

  Values values;
  for (auto [index, parameter] : llvm::enumerate(instance.parameters)) {
    const ArgumentType &type = parameter.type;
    function.setArgAttr(index, tile::kNameAttr, ops.getStringAttr(parameter.name));
    if (type.divisibility > 1)
      function.setArgAttr(index, tile::kDivisibilityAttr, ops.getI64IntegerAttr(type.divisibility));
    if (type.isSettled)
      function.setArgAttr(index, tile::kSettledAttr, ops.getUnitAttr());
    if (type.type.isUnsigned())
      function.setArgAttr(index, tile::kUnsignedAttr, ops.getUnitAttr());
    values.push_back(makeTensor(type.equalsOne ? builder.constant(makeInteger(1), type.type)
                                               : Tensor{function.getArgument(index), type.type}));
  }
  return values;
}

/// The value of a parameter, or of a part of one. Takes its arguments off the front of `runtime`.
static Value bindValue(Evaluator &evaluator, const Binding &binding, ArrayRef<Value> &runtime) {
  if (const auto *constant = std::get_if<Constant>(&binding))
    return toValue(evaluator, *constant);
  const auto &type = std::get<ArgumentType>(binding);
  if (!type.items.empty())
    return mapItems(type, [&](const Binding &item) { return bindValue(evaluator, item, runtime); });
  Value first = runtime.consume_front();
  if (type.isScalar())
    return type.isNull ? Value() : first;
  size_t rank = type.descriptorRank(), passed = expandParameter({"", type}).size() - 1;
  Value layout;
  if (!type.descriptorLayout.empty())
    layout = toValue(evaluator, {Constant::Expression{type.descriptorLayout}});
  Values fields = {first,
                   makeTuple(runtime.take_front(rank)),
                   makeTuple(runtime.slice(rank, rank)),
                   makeShape(type.descriptorBlock),
                   makeFloat(type.padsWithNaN ? NAN : 0),
                   layout,
                   makeTuple(runtime.take_front(passed).drop_front(2 * rank))};
  runtime = runtime.drop_front(passed);
  return evaluator.callWith(*evaluator.getLibraryModule("_blocks").find("tensor_descriptor"),
                            fields);
}

static Arguments bindArguments(Evaluator &evaluator, const Function &function,
                               ArrayRef<Binding> bindings, ArrayRef<Value> runtime) {
  using Kind = ast::Parameter::Kind;
  Arguments arguments;
  for (auto [parameter, binding] : llvm::zip(function.parameters, bindings)) {
    Value value = evaluator.attempt(function.closure, parameter.range,
                                    [&] { return bindValue(evaluator, binding, runtime); });
    if (auto *error = value.as<Error>())
      throw *error;
    bool isSpread = parameter.kind == Kind::VarArgs && value.is<Sequence>();
    std::string keyword = parameter.kind == Kind::KeywordOnly ? parameter.name.str() : "";
    for (const Value &item : isSpread ? getParts(value) : Values{value})
      arguments.push_back({item, keyword, parameter.range});
  }
  return arguments;
}

static void checkBindings(const Kernel &kernel, const Function &function,
                          ArrayRef<Binding> bindings) {
  if (bindings.size() != function.parameters.size())
    fail("`{}` has {} parameters, but its signature has {} entries", kernel.name,
         function.parameters.size(), bindings.size());
  for (auto [parameter, binding] : llvm::zip(kernel.parameters, bindings))
    if (const auto *type = std::get_if<ArgumentType>(&binding);
        type && parameter.isConstexpr && type->needsArgument())
      failAt(parameter.range, "`{}` is a `tl.constexpr`, so it needs a value, not a type",
             parameter.name);
}

/// The evaluator's checks leave nothing for the verifier, unless a tensor leaves a branch through
/// the back door: in a closure, say.
static void verify(mlir::ModuleOp module) {
  mlir::ScopedDiagnosticHandler silence(module.getContext(), [](mlir::Diagnostic &) {});
  bool escapes = false;
  module.walk([&](mlir::Operation *op) {
    for (mlir::Value operand : op->getOperands())
      escapes |= !operand.getParentRegion()->isAncestor(op->getParentRegion());
  });
  if (escapes || failed(mlir::verify(module)))
    fail("this kernel uses a run-time value outside the branch or loop that computes it");
}

std::optional<Instance> Program::instantiate(const Kernel &kernel, llvm::ArrayRef<Binding> bindings,
                                             const InstanceOptions &requested,
                                             mlir::MLIRContext &context,
                                             DiagnosticEngine &diagnostics) {
  context.loadDialect<tile::TileDialect>();
  std::optional<DiagnosticEngine> own(std::in_place);
  Instance instance;
  const Impl::Launched *launched = impl->findLaunched(kernel);
  auto task = [&](Evaluator &evaluator) {
    Value callee = launched ? launched->function : impl->getFunction(evaluator, kernel);
    const Function &function = *callee.as<Function>();
    // A host function passes a constant at run time where the kernel only computes with it.
    if (!launched)
      checkBindings(kernel, function, bindings);
    for (auto [parameter, binding] : llvm::zip(kernel.parameters, bindings))
      if (const auto *type = std::get_if<ArgumentType>(&binding))
        llvm::append_range(instance.parameters, expandParameter({parameter.name, *type}));

    InstanceOptions options = requested;
    options.debug |=
        isTrue(getJitOption(evaluator, function, "debug")) || (launched && launched->debug);
    TileBuilder builder(context, [&] { return evaluator.getLocation(context); });
    GluonKernel gluon(evaluator, builder);
    evaluator.begin(*own, &options, &builder);
    Values runtime =
        createFunction(builder, instance, options.symbol.empty() ? kernel.name : options.symbol);
    evaluator.emitKernel(callee, bindArguments(evaluator, function, bindings, runtime));
    builder.create<mlir::func::ReturnOp>();
    tile::moveMarkersToLabels(*instance.module);
    if (!own->hasErrors()) {
      verify(*instance.module);
      Value outcome = evaluator.attempt(function.closure, kernel.range, [&] {
        return gluon.finish(tile::kernelOf(*instance.module)), Value();
      });
      rejectUnknown(outcome);
    }
    impl->hasCompiled |= !own->hasErrors();
  };
  // The modules have run once with no target. They run again for this one only if they asked for
  // it.
  auto isTargetNeeded = [&] {
    bool wasAsked = true;
    impl->run(nullptr, *own, kernel.range, [&](Evaluator &evaluator) {
      Value questions = *evaluator.getLibraryModule("_host").find("_questions");
      wasAsked = (*questions.as<Namespace *>())->find("target").has_value();
    });
    return wasAsked;
  };
  bool isDone = false;
  if (!launched && !isTargetNeeded()) {
    impl->run(nullptr, *own, kernel.range, task);
    isDone = !isTargetNeeded();
  }
  if (!isDone) {
    own.emplace();
    instance = {};
    impl->run(&requested, *own, kernel.range, task, /*isForHost=*/launched != nullptr);
  }
  diagnostics.append(*own);
  return own->hasErrors() ? std::nullopt : std::optional(std::move(instance));
}

} // namespace tritonc
