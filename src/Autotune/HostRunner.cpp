#include "Autotune/HostRunner.h"

#include "Build/Parallel.h"
#include "Runtime/Arguments.h"

#include <fmt/format.h>

#include <bit>

namespace tritonc::autotune {
namespace {

using Arguments = std::map<std::string, HostArgument>;

/// Does what PREFIX_bind does in a header.
class Binder {
public:
  Binder(const HostSignature &signature, const Arguments &arguments)
      : signature(signature), arguments(arguments), isBound(signature.slots.size()) {
    for (const HostSlot &slot : signature.slots)
      values.arguments.push_back(slot.kind == HostSlot::Kind::Size ? slot.getLeast() : 0);
  }

  llvm::Expected<HostValues> run() {
    for (const HostParameter &parameter : signature.parameters)
      if (parameter.kind != HostParameter::Kind::Tensor)
        if (llvm::Error error = bindScalar(parameter))
          return error;
    for (auto step : {&Binder::bindTensor, &Binder::checkSizes})
      for (const HostParameter &parameter : signature.parameters)
        if (auto given = arguments.find(parameter.name);
            given != arguments.end() && parameter.kind == HostParameter::Kind::Tensor)
          if (llvm::Error error = (this->*step)(parameter, given->second))
            return error;
    for (auto [number, slot] : llvm::enumerate(signature.slots))
      if (number != multiprocessorsSlot && !slot.allows(values.arguments[number]))
        return llvm::createStringError(
            fmt::format("{} is {}, but must be {}", signature.describeSlot(number),
                        values.arguments[number], slot.describeLimits()));
    return values;
  }

private:
  /// Whether the slot has that value now. The first value that it gets stays.
  bool bind(unsigned slot, int64_t value) {
    if (!isBound[slot])
      values.arguments[slot] = value;
    isBound[slot] = true;
    return values.arguments[slot] == value;
  }

  llvm::Error bindScalar(const HostParameter &parameter) {
    if (!arguments.contains(parameter.name))
      return llvm::Error::success();
    llvm::Expected<int64_t> value =
        encodeArgument(asStubParameter(parameter), arguments.at(parameter.name).value);
    if (value)
      bind(parameter.slot, *value);
    return value.takeError();
  }

  llvm::Error bindTensor(const HostParameter &tensor, const HostArgument &given) {
    if (given.shape.size() != tensor.shape.size())
      return llvm::createStringError(fmt::format("`{}` has {} dimensions, but must be {}",
                                                 tensor.name, given.shape.size(), tensor.text));
    if (tensor.typeSlot && !bind(*tensor.typeSlot, static_cast<int64_t>(given.type)))
      return llvm::createStringError(
          fmt::format("`{}` holds {}, but `{}` is already {}", tensor.name,
                      tensor.types[given.type].str(), signature.slots[*tensor.typeSlot].name,
                      tensor.types[values.arguments[*tensor.typeSlot]].str()));
    if (tensor.givenSlot)
      bind(*tensor.givenSlot, 1);
    int64_t stride = 1;
    for (size_t axis = given.shape.size(); axis-- > 0; stride *= given.shape[axis]) {
      if (tensor.shape[axis].kind() == HostExpr::Kind::Argument)
        bind(tensor.shape[axis].value(), given.shape[axis]);
      if (tensor.strideSlot)
        bind(*tensor.strideSlot + axis, stride);
    }
    return llvm::Error::success();
  }

  llvm::Error checkSizes(const HostParameter &tensor, const HostArgument &given) {
    for (auto [axis, size, wanted] : llvm::enumerate(given.shape, tensor.shape))
      if (size != wanted.evaluate(values))
        return llvm::createStringError(fmt::format("dimension {} of `{}` is {}, but must be {}: {}",
                                                   axis, tensor.name, size, wanted.evaluate(values),
                                                   tensor.text));
    return llvm::Error::success();
  }

  const HostSignature &signature;
  const Arguments &arguments;
  HostValues values;
  std::vector<bool> isBound;
};

/// What a step passes to its kernel. Its floats become constants, in their parameters' formats.
llvm::Expected<HostValues> evaluateStep(HostStep &step, const LaunchedKernel &kernel,
                                        const HostValues &slots) {
  HostValues values{.multiprocessors = slots.multiprocessors};
  for (auto [side, expr] : llvm::zip(values.grid, step.grid))
    side = expr.evaluate(slots);
  for (const auto &[name, type] : kernel.listParameters()) {
    StubParameter parameter{.name = name, .type = type};
    HostExpr &argument = step.arguments[values.arguments.size()];
    int64_t value = argument.evaluate(slots);
    if (type.type.isFloat())
      argument = value = llvm::cantFail(encodeArgument(parameter, {std::bit_cast<double>(value)}));
    if (llvm::Error error = checkPromises(parameter, value))
      return error;
    values.arguments.push_back(value);
  }
  return values;
}

} // namespace

llvm::Expected<HostValues> bindArguments(const HostSignature &signature,
                                         const Arguments &arguments) {
  return Binder(signature, arguments).run();
}

std::optional<size_t> HostRunner::pickEntry(llvm::ArrayRef<CompiledEntry> entries,
                                            const HostValues &values) const {
  size_t skips = 0;
  bool isLabel = !variant.empty() && llvm::StringRef(variant).getAsInteger(10, skips);
  std::optional<size_t> picked;
  for (auto [index, compiled] : llvm::enumerate(entries)) {
    if (!compiled.entry.guard.evaluate(values) || compiled.entry.sharedBytes > info.sharedBytes)
      continue;
    picked = index;
    if (isLabel ? compiled.entry.label == variant : skips-- == 0)
      break;
  }
  return picked;
}

HostRunner::Loaded &HostRunner::find(const LaunchedKernel &launched, const HostValues &values) {
  for (Loaded &known : kernels)
    if (known.kernel.launched.isSame(launched) &&
        (!known.compiled || pickEntry(known.compiled->entries, values) == known.picked))
      return known;
  Loaded &added = kernels.emplace_back(HostKernel(session, entry, launched, /*number=*/0));
  added.values = values;
  return added;
}

void HostRunner::compilePending() {
  parallelFor(kernels.size() - compiledCount, [&](size_t index) {
    Loaded &loaded = kernels[compiledCount + index];
    KernelJob job = loaded.kernel.makeJob(generator);
    job.pick = [&](llvm::ArrayRef<CompiledEntry> entries) {
      return pickEntry(entries, loaded.values);
    };
    loaded.compiled = session.compile(job, loaded.diagnostics);
    loaded.picked = loaded.compiled ? job.pick(loaded.compiled->entries) : std::nullopt;
    if (loaded.compiled && !loaded.picked)
      loaded.diagnostics.error(loaded.kernel.launched.range,
                               "the device has too little shared memory for this launch");
    if (loaded.picked)
      if (llvm::Error error = session.link(generator, loaded.compiled->entries[*loaded.picked].code)
                                  .moveInto(loaded.image))
        loaded.diagnostics.error(llvm::toString(std::move(error)));
  });
  compiledCount = kernels.size();
}

std::optional<PreparedCall> HostRunner::trace(const HostValues &arguments,
                                              const HostTraceOptions &given,
                                              std::vector<Loaded *> &needed,
                                              DiagnosticEngine &diagnostics) {
  PreparedCall call{.values = arguments};
  call.values.arguments[multiprocessorsSlot] = call.values.multiprocessors = info.multiprocessors;
  HostTraceOptions options = given;
  options.call = &call.values;
  auto traced = HostTracer(*session.program).trace(entry.function, signature, options, diagnostics);
  if (!traced)
    return std::nullopt;
  traced->program.callLibrary(call.values);
  const HostCase &taken = traced->program.cases.front();
  if (taken.refusal) {
    diagnostics.error(taken.refusal->range, taken.refusal->message);
    return std::nullopt;
  }
  auto fail = [&](llvm::Error error) {
    diagnostics.error(entry.range, llvm::toString(std::move(error)));
    release(call);
    return std::nullopt;
  };
  std::vector<WorkspaceRegion> memory = taken.regions;
  for (const HostResult &result : taken.results)
    if (result.kind == HostResult::Kind::Tensor && (device || !result.viewOf))
      memory.push_back({result.slot, result.getBytes()});
  for (const auto &[slot, bytes] : memory) {
    size_t size = bytes.evaluate(call.values);
    llvm::Expected<uint64_t> address =
        device ? device->allocate(traced->program.slots[slot].name, size)
               : llvm::Expected<uint64_t>(getStandInAddress(slot));
    if (!address)
      return fail(address.takeError());
    call.values.arguments[slot] = static_cast<int64_t>(*address);
    call.memory[slot] = size;
  }
  for (HostStep step : taken.steps) {
    const LaunchedKernel &launched = traced->kernels[step.kernel];
    llvm::Expected<HostValues> values = evaluateStep(step, launched, call.values);
    if (!values)
      return fail(values.takeError());
    if (!step.condition.evaluate(call.values) || llvm::is_contained(values->grid, 0))
      continue;
    needed.push_back(&find(launched, *values));
    call.launches.push_back({&needed.back()->kernel, launched.site, launched.config, *values,
                             std::move(step.arguments), step.range});
  }
  call.results = taken.results;
  call.sites = std::move(traced->sites);
  return call;
}

std::optional<PreparedCall> HostRunner::prepare(const HostValues &arguments,
                                                std::vector<TunedCall> tuned,
                                                DiagnosticEngine &diagnostics) {
  HostTraceOptions options = getTraceOptions(generator);
  options.tuned = std::move(tuned);
  failures.clear();
  std::vector<Loaded *> needed;
  std::optional<PreparedCall> call;
  for (bool isStale = true; std::exchange(isStale, false);) {
    if (call)
      release(*call);
    needed.clear();
    call = trace(arguments, options, needed, diagnostics);
    if (!call)
      return std::nullopt;
    // Two launches of a kernel may turn out to take different entry points.
    do {
      compilePending();
      for (auto [loaded, launch] : llvm::zip(needed, call->launches))
        loaded = &find(loaded->kernel.launched, launch.values);
    } while (compiledCount != kernels.size());
    for (auto [loaded, launch] : llvm::zip(needed, call->launches)) {
      bool hasFailed = !loaded->image && !launch.site.empty();
      isStale |= loaded->kernel.teach(options, hasFailed);
      if (hasFailed)
        failures.try_emplace(launch.site, &loaded->diagnostics);
    }
  }
  for (auto [loaded, launch] : llvm::zip(needed, call->launches)) {
    diagnostics.append(loaded->diagnostics);
    if (loaded->image) {
      launch.entry = &loaded->compiled->entries[*loaded->picked];
      launch.image = loaded->image->binary;
      launch.written = loaded->compiled->writtenArguments;
      launch.skipped =
          listSkipped(llvm::ArrayRef(loaded->compiled->entries).take_front(*loaded->picked),
                      launch.values, getSlotNames(loaded->kernel.function.stub), info.sharedBytes);
    }
    if (device && loaded->image && !loaded->handle)
      if (llvm::Error error =
              device
                  ->load(loaded->image->binary, launch.entry->entry, loaded->kernel.launched.flags)
                  .moveInto(loaded->handle))
        diagnostics.error(loaded->kernel.launched.range, llvm::toString(std::move(error)));
    launch.loaded = loaded->handle.get();
    if (device ? !launch.loaded : !loaded->image) {
      release(*call);
      return std::nullopt;
    }
  }
  return call;
}

void HostRunner::release(PreparedCall &call) {
  for (const auto &[slot, size] : std::exchange(call.memory, {}))
    if (device)
      device->release(call.values.arguments[slot]);
}

} // namespace tritonc::autotune
