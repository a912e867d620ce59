// `tritonc run` for a host function. The arrays give whatever types and sizes the config does not.

#include "RunArguments.h"

#include "Autotune/HostRunner.h"
#include "Build/OutputFiles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace tritonc::driver {
namespace {

using autotune::HostArgument;
using autotune::PreparedCall;

/// NumPy's code without the byte order. The types that it lacks are bit patterns in integers.
std::string getNumpyCode(DType type) {
  bool isNative = type == DType::Fp16 || type == DType::Fp32 || type == DType::Fp64;
  return fmt::format("{}{}",
                     type.isBool()     ? 'b'
                     : isNative        ? 'f'
                     : type.isSigned() ? 'i'
                                       : 'u',
                     type.getByteWidth());
}

std::optional<DType> findType(const NpyArray &array) {
  for (llvm::StringRef name : llvm::split("i1 i8 i16 i32 i64 u8 u16 u32 u64 fp16 fp32 fp64", ' '))
    if (getNumpyCode(*DType::parse(name)) == array.type.substr(1))
      return DType::parse(name);
  return std::nullopt;
}

class HostLauncher {
public:
  HostLauncher(Invocation &invocation, Session &session, Device &device,
               const CodeGenerator &generator)
      : invocation(invocation), options(invocation.options), session(session),
        entry(session.hostEntries.front()), device(device), generator(generator) {}

  bool run() {
    FallbackTypes fallbacks;
    for (const auto &[name, text] : options.run.arguments)
      if (!invocation.succeeded(read(name, text, fallbacks)))
        return false;
    signature = readSignature(entry, invocation.diagnostics, fallbacks);
    HostValues values;
    if (!signature || !invocation.succeeded(bind().moveInto(values)) ||
        !invocation.succeeded(upload(values)))
      return false;
    auto tuning =
        autotune::readHostTuning(session, entry, *signature, generator, autotune::TuneMode::Never,
                                 options.tune, invocation.diagnostics);
    if (!tuning)
      return false;
    autotune::HostRunner runner(session, entry, *signature, generator, device.info, &device);
    runner.variant = options.run.variant;
    std::optional<PreparedCall> call =
        runner.prepare(values, tuning->calls, invocation.diagnostics);
    return call && invocation.succeeded(checkSaves(*call)) && invocation.succeeded(launch(*call)) &&
           invocation.succeeded(save(*call));
  }

private:
  struct Array {
    NpyArray contents;
    uint64_t address = 0;
  };

  llvm::Error read(const std::string &name, llvm::StringRef text, FallbackTypes &fallbacks) {
    if (fallbacks.contains(name))
      return llvm::createStringError("`" + name + "` is given twice");
    if (auto earlier = arrays.find(text.str()); earlier != arrays.end()) {
      arrays[name] = earlier->second;
      fallbacks[name] = fallbacks[earlier->first];
      return llvm::Error::success();
    }
    if (!text.consume_front("@")) {
      fallbacks[name] = scalars[name] = parseValue(text);
      return llvm::Error::success();
    }
    NpyArray &array = (arrays[name] = std::make_shared<Array>())->contents;
    if (llvm::Error error = NpyArray::read(text).moveInto(array))
      return error;
    std::optional<DType> type = findType(array);
    fallbacks[name] = wholeFile(
        *invocation.sources.add("<the type of " + text.str() + ">",
                                fmt::format("tensor<{}[{}]>", type ? type->str() : array.type,
                                            fmt::join(array.shape, ", "))));
    return llvm::Error::success();
  }

  llvm::Expected<HostArgument> describe(const HostParameter &tensor, const NpyArray &array) const {
    auto type = llvm::find(tensor.types, findType(array));
    if (type == tensor.types.end())
      type = llvm::find_if(tensor.types,
                           [&](DType t) { return !llvm::errorToBool(array.checkHolds(t)); });
    if (type == tensor.types.end())
      return llvm::createStringError(
          fmt::format("the array does not suit `{}`: {}", tensor.name,
                      llvm::toString(array.checkHolds(tensor.types[0]))));
    return HostArgument{static_cast<size_t>(type - tensor.types.begin()),
                        {array.shape.begin(), array.shape.end()}};
  }

  /// Whether an array gives an integer's value.
  bool isSize(const HostParameter &integer) const {
    return llvm::any_of(signature->parameters, [&](const HostParameter &tensor) {
      return arrays.contains(tensor.name) &&
             llvm::is_contained(tensor.shape, HostExpr::argument(integer.slot));
    });
  }

  llvm::Expected<HostValues> bind() {
    std::map<std::string, HostArgument> arguments;
    std::vector<llvm::StringRef> names;
    std::vector<std::string> missing;
    for (const HostParameter &parameter : signature->parameters) {
      const std::string &name = parameter.name;
      names.emplace_back(name);
      bool isTensor = parameter.kind == HostParameter::Kind::Tensor;
      bool isNone = !scalars.contains(name) || scalars[name] == Constant{};
      if (isTensor && arrays.contains(name)) {
        if (llvm::Error error =
                describe(parameter, arrays[name]->contents).moveInto(arguments[name]))
          return error;
      } else if (!isTensor && scalars.contains(name)) {
        arguments[name].value = scalars[name];
      } else if ((!parameter.givenSlot || !isNone) && !isSize(parameter)) {
        missing.push_back(fmt::format("--arg {}={}", name, isTensor ? "@FILE.npy" : "VALUE"));
      }
    }
    for (const auto &[name, text] : options.run.arguments) {
      auto fixed = signature->constants.find(name);
      bool agrees = fixed != signature->constants.end() && scalars.contains(name) &&
                    scalars[name] == fixed->second;
      if (!agrees && !llvm::is_contained(names, name))
        return llvm::createStringError("`" + entry.name + "` has no run-time parameter `" + name +
                                       "`" + didYouMean(name, names));
    }
    if (!missing.empty())
      return llvm::createStringError("`" + entry.name + "` needs " + llvm::join(missing, " "));
    return autotune::bindArguments(*signature, arguments);
  }

  llvm::Error upload(HostValues &values) {
    for (const HostParameter &parameter : signature->parameters) {
      if (!arrays.contains(parameter.name))
        continue;
      auto &[contents, address] = *arrays[parameter.name];
      if (!address) {
        if (llvm::Error error =
                device.allocate(parameter.name, contents.data.size()).moveInto(address))
          return error;
        if (llvm::Error error = device.upload(address, contents.data.data(), contents.data.size()))
          return error;
      }
      values.arguments[parameter.slot] = static_cast<int64_t>(address);
    }
    return llvm::Error::success();
  }

  llvm::Error launch(const PreparedCall &call) {
    for (const PreparedCall::Launch &step : call.launches) {
      if (options.run.report) {
        llvm::outs() << fmt::format("{} on ({}): {}\n", step.kernel->function.kernel->name,
                                    fmt::join(step.values.grid, ", "), step.entry->entry.label);
        for (const SkippedVariant &skipped : step.skipped)
          llvm::outs() << "  " << skipped.str() << "\n";
      }
      if (llvm::Error error =
              session.times.measure("launch", [&] { return step.loaded->launch(step.values); })) {
        // An operator's kernel has no lines of the user's.
        if (error.isA<KernelFault>())
          invocation.diagnostics.report({Severity::Note, step.range, "in this launch"});
        return error;
      }
    }
    return device.synchronize();
  }

  static const HostResult *findResult(const PreparedCall &call, llvm::StringRef name) {
    size_t number = 0;
    if (!name.consume_front("result") || name.getAsInteger(10, number) ||
        number >= call.results.size())
      return nullptr;
    return call.results[number].kind == HostResult::Kind::None ? nullptr : &call.results[number];
  }

  llvm::Error checkSaves(const PreparedCall &call) const {
    for (const auto &[name, path] : options.run.saves)
      if (!arrays.contains(name) && !findResult(call, name))
        return llvm::createStringError(
            "cannot save `" + name +
            "`: it is no array argument, and the call returns no such result");
    return llvm::Error::success();
  }

  llvm::Expected<NpyArray> download(const HostResult &result, const HostValues &values) {
    if (result.kind != HostResult::Kind::Tensor) {
      int64_t bits = result.value.evaluate(values);
      bool isBool = result.kind == HostResult::Kind::Boolean;
      return NpyArray{.type = isBool                                  ? "|b1"
                              : result.kind == HostResult::Kind::Real ? "<f8"
                                                                      : "<i8",
                      .data = {reinterpret_cast<const char *>(&bits), isBool ? 1U : sizeof bits}};
    }
    size_t width = result.type.getByteWidth();
    NpyArray array{.type = (width == 1 ? "|" : "<") + getNumpyCode(result.type)};
    std::vector<uint64_t> strides;
    for (auto [size, stride] : llvm::zip(result.shape, result.strides)) {
      array.shape.push_back(size.evaluate(values));
      strides.push_back(stride.evaluate(values));
    }
    std::string memory(result.getBytes().evaluate(values), '\0');
    if (llvm::Error error =
            device.download(memory.data(), values.arguments[result.slot], memory.size()))
      return error;
    for (size_t index = 0; index < memory.size() / width; ++index) {
      size_t offset = 0;
      for (size_t rest = index, axis = strides.size(); axis-- > 0; rest /= array.shape[axis])
        offset += rest % array.shape[axis] * strides[axis];
      array.data.append(memory, offset * width, width);
    }
    return array;
  }

  llvm::Error save(const PreparedCall &call) {
    OutputFiles files;
    for (const auto &[name, path] : options.run.saves) {
      NpyArray array;
      if (arrays.contains(name)) {
        array = arrays[name]->contents;
        if (llvm::Error error =
                device.download(array.data.data(), arrays[name]->address, array.data.size()))
          return error;
      } else if (llvm::Error error =
                     download(*findResult(call, name), call.values).moveInto(array)) {
        return error;
      }
      files.add(path, array.serialize(), NpyArray::isNpyFile);
    }
    return files.commit(invocation.sources.getLoadedPaths());
  }

  Invocation &invocation;
  const Options &options;
  Session &session;
  const HostEntry &entry;
  Device &device;
  const CodeGenerator &generator;
  std::optional<HostSignature> signature;
  /// Two names may share one, as in `--arg y=x`.
  std::map<std::string, std::shared_ptr<Array>> arrays;
  NamedConstants scalars;
};

} // namespace

bool runHostFunction(Invocation &invocation, Session &session, Device &device,
                     const CodeGenerator &generator) {
  return HostLauncher(invocation, session, device, generator).run();
}

} // namespace tritonc::driver
