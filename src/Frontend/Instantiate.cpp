// From a kernel and its signature to a function of the tile dialect.

#include "ProgramState.h"

#include "mlir/IR/Verifier.h"

namespace tritonc {

using namespace frontend;

/// The arguments that one parameter of a kernel becomes.
static void expandParameter(const KernelParameter &parameter, const ArgumentType &type,
                            unsigned index, std::vector<RuntimeParameter> &expanded) {
  size_t rank = type.descriptorBlock.size();
  if (rank == 0)
    return expanded.push_back({parameter.name, type, index});
  // Triton requires a descriptor's rows to be contiguous, and aligned to 16 bytes.
  constexpr unsigned alignment = 16;
  expanded.push_back({parameter.name + "_base", {type.type, alignment}, index});
  for (size_t axis = 0; axis < rank; ++axis)
    expanded.push_back({fmt::format("{}_shape{}", parameter.name, axis), {DType::Int32}, index});
  for (size_t axis = 0; axis < rank; ++axis) {
    bool isLast = axis + 1 == rank;
    unsigned divisibility = isLast ? 1 : alignment / type.type.getPointee().getByteWidth();
    expanded.push_back({fmt::format("{}_stride{}", parameter.name, axis),
                        {DType::Int64, divisibility, isLast},
                        index});
  }
}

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
    if (type.type.isUnsigned())
      function.setArgAttr(index, tile::kUnsignedAttr, ops.getUnitAttr());
    values.push_back(makeTensor(type.equalsOne ? builder.constant(makeInteger(1), type.type)
                                               : Tensor{function.getArgument(index), type.type}));
  }
  return values;
}

static Arguments bindArguments(Evaluator &evaluator, const Function &function,
                               ArrayRef<Binding> bindings, ArrayRef<Value> runtime) {
  Arguments arguments;
  for (auto [parameter, binding] : llvm::zip(function.parameters, bindings)) {
    Value value;
    if (const auto *constant = std::get_if<Constant>(&binding)) {
      value = evaluator.attempt(function.closure, parameter.range,
                                [&] { return toValue(evaluator, *constant); });
      if (auto *error = value.as<Error>())
        throw *error;
    } else if (ArrayRef<int64_t> block = std::get<ArgumentType>(binding).descriptorBlock;
               block.empty()) {
      value = runtime.consume_front();
    } else {
      size_t rank = block.size();
      value = evaluator.callWith(*evaluator.getLibraryModule("_blocks").find("tensor_descriptor"),
                                 {runtime[0], makeTuple(runtime.slice(1, rank)),
                                  makeTuple(runtime.slice(1 + rank, rank)), makeShape(block)});
      runtime = runtime.drop_front(1 + (2 * rank));
    }
    bool byKeyword = parameter.kind == ast::Parameter::Kind::KeywordOnly;
    arguments.push_back({value, byKeyword ? parameter.name.str() : "", parameter.range});
  }
  return arguments;
}

static void checkBindings(const Kernel &kernel, const Function &function,
                          ArrayRef<Binding> bindings) {
  if (bindings.size() != function.parameters.size())
    fail("`{}` has {} parameters, but its signature has {} entries", kernel.name,
         function.parameters.size(), bindings.size());
  for (auto [parameter, binding] : llvm::zip(kernel.parameters, bindings))
    if (parameter.isConstexpr && !std::holds_alternative<Constant>(binding))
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
  DiagnosticEngine own;
  Instance instance;
  impl->run(&requested, own, kernel.range, [&](Evaluator &evaluator) {
    Value callee = impl->getFunction(evaluator, kernel);
    const Function &function = *callee.as<Function>();
    checkBindings(kernel, function, bindings);
    for (auto [index, binding] : llvm::enumerate(bindings))
      if (const auto *type = std::get_if<ArgumentType>(&binding))
        expandParameter(kernel.parameters[index], *type, index, instance.parameters);

    InstanceOptions options = requested;
    options.debug |= isTrue(getJitOption(evaluator, function, "debug"));
    TileBuilder builder(context, [&] { return evaluator.getLocation(context); });
    evaluator.begin(own, &options, &builder);
    Values runtime =
        createFunction(builder, instance, options.symbol.empty() ? kernel.name : options.symbol);
    evaluator.emitKernel(callee, bindArguments(evaluator, function, bindings, runtime));
    builder.create<mlir::func::ReturnOp>();
    if (!own.hasErrors())
      verify(*instance.module);
  });
  diagnostics.append(own);
  return own.hasErrors() ? std::nullopt : std::optional(std::move(instance));
}

} // namespace tritonc
