#include "RunArguments.h"

#include "Build/OutputFiles.h"
#include "Runtime/Arguments.h"

#include <fmt/format.h>

namespace tritonc::driver {

Constant parseValue(llvm::StringRef text) {
  int64_t integer = 0;
  uint64_t large = 0;
  double real = 0;
  unsigned radix = text.contains_insensitive("0x") ? 0 : 10;
  if (text.equals_insensitive("true") || text.equals_insensitive("false"))
    return {text.equals_insensitive("true")};
  if (text == "None" || text == "null")
    return {};
  if (!text.getAsInteger(radix, integer))
    return {integer};
  if (!text.getAsInteger(radix, large))
    return {Constant::Expression{std::to_string(large)}};
  if (!text.empty() && llvm::to_float(text, real))
    return {real};
  if (std::optional<DType> type = DType::parse(text.substr(3)); type && text.starts_with("tl."))
    return {*type};
  return {text.trim('\'').str()};
}

const StubParameter *RunArguments::findParameter(llvm::StringRef name) const {
  auto found = llvm::find_if(function.stub, [&](const StubParameter &p) { return p.name == name; });
  return found == function.stub.end() ? nullptr : &*found;
}

/// A descriptor's name stands for its base.
const StubParameter *RunArguments::findNamed(llvm::StringRef name) const {
  const StubParameter *parameter = findParameter(name);
  return parameter ? parameter : findParameter(name.str() + "_base");
}

RunArguments::Buffer *RunArguments::findBuffer(llvm::StringRef name) {
  auto alias = llvm::find_if(aliases, [&](const Alias &each) { return each.name == name; });
  auto found = buffers.find(alias == aliases.end() ? name : alias->owner);
  return found == buffers.end() ? nullptr : &found->second;
}

bool RunArguments::isScratch(const StubParameter &parameter) const {
  return function.entry && function.entry->workspace &&
         llvm::any_of(*function.entry->workspace, [&](const BufferEntry &scratch) {
           return scratch.name.getText() == parameter.name;
         });
}

llvm::Error RunArguments::bindArray(const StubParameter &parameter, llvm::StringRef name,
                                    llvm::StringRef path) {
  Buffer buffer;
  if (llvm::Error error = NpyArray::read(path).moveInto(buffer.array))
    return error;
  const std::string &data = buffer.array.data;
  if (llvm::Error error = buffer.array.checkHolds(parameter.type.type.getPointee()))
    return llvm::createStringError(path + " does not suit `" + name +
                                   "`: " + llvm::toString(std::move(error)));
  if (llvm::Error error = device.allocate(name, data.size()).moveInto(buffer.address))
    return error;
  if (llvm::Error error = device.upload(buffer.address, data.data(), data.size()))
    return error;
  values.arguments[parameter.slot] = buffer.address;
  buffers[name.str()] = std::move(buffer);
  return llvm::Error::success();
}

llvm::Error RunArguments::bindAlias(const Alias &alias) {
  auto owner = buffers.find(alias.owner);
  if (owner == buffers.end())
    return llvm::createStringError(
        fmt::format("`{0}` points into `{1}`, which needs an array of its own: --arg {1}=@FILE.npy",
                    alias.name, alias.owner));
  auto elementBytes = [](const StubParameter &pointer) -> uint64_t {
    return llvm::divideCeil(pointer.type.type.getPointee().getBitWidth(), 8);
  };
  uint64_t unit = elementBytes(*findNamed(alias.owner));
  if (uint64_t size = owner->second.array.data.size() / unit; alias.elements > size)
    return llvm::createStringError(fmt::format("`{}` points to element {} of `{}`, which has {}",
                                               alias.name, alias.elements, alias.owner, size));
  uint64_t offset = alias.elements * unit;
  uint64_t alignment =
      std::max<uint64_t>(elementBytes(*alias.parameter), alias.parameter->type.divisibility);
  if (offset % alignment != 0)
    return llvm::createStringError(
        fmt::format("`{}` points {} bytes into `{}`, but its type needs a multiple of {}",
                    alias.name, offset, alias.owner, alignment));
  values.arguments[alias.parameter->slot] = owner->second.address + offset;
  return llvm::Error::success();
}

llvm::Error RunArguments::bindConstant(const StubParameter &parameter, const Constant &value) {
  isBound[parameter.slot] = true;
  int64_t &slot = values.arguments[parameter.slot];
  if (parameter.type.type.isPointer() && value == Constant{})
    return llvm::Error::success();
  if (parameter.type.type.isPointer())
    return llvm::createStringError(
        fmt::format("`{0}` is a pointer: give it an array, as in --arg {0}=@FILE.npy, or None, "
                    "or point it into another argument's with {0}=OTHER or {0}=OTHER+N",
                    parameter.name));
  if (llvm::Error error = encodeArgument(parameter, value).moveInto(slot))
    return error;
  return checkPromises(parameter, slot);
}

llvm::Error RunArguments::bindText(llvm::StringRef name, llvm::StringRef text) {
  const StubParameter *parameter = findNamed(name);
  if (!parameter) {
    std::vector<llvm::StringRef> names;
    for (const StubParameter &known : function.stub)
      names.emplace_back(known.name);
    return llvm::createStringError("`" + function.name + "` has no run-time parameter `" + name +
                                   "`" + didYouMean(name, names));
  }
  if (isBound[parameter->slot])
    return llvm::createStringError("`" + name + "` is given twice");
  if (!parameter->type.type.isPointer())
    return bindConstant(*parameter, parseValue(text));
  isBound[parameter->slot] = true;
  if (text.consume_front("@"))
    return bindArray(*parameter, name, text);
  auto [owner, offset] = text.split('+');
  Alias alias{parameter, name.str(), owner.trim().str()};
  if (!findNamed(alias.owner) ||
      (text.contains('+') && offset.trim().getAsInteger(10, alias.elements)))
    return bindConstant(*parameter, parseValue(text));
  aliases.push_back(std::move(alias));
  return llvm::Error::success();
}

/// A descriptor takes the shape and strides of its array, unless they were given. One that starts
/// inside an array does not.
llvm::Error RunArguments::bindDescriptor(const RuntimeParameter &descriptor) {
  size_t rank = descriptor.type.descriptorRank();
  // In im2col mode the default is every pixel, with no padding.
  std::vector<RuntimeParameter> parts = expandParameter(descriptor);
  for (const RuntimeParameter &part : llvm::drop_begin(parts, 1 + 2 * rank))
    if (const StubParameter *parameter = findParameter(part.name); !isBound[parameter->slot]) {
      bool isStep = llvm::StringRef(part.name).drop_back().ends_with("step");
      if (llvm::Error error = bindConstant(*parameter, {int64_t{isStep}}))
        return error;
    }
  const Buffer *buffer = findBuffer(descriptor.name);
  if (rank == 0 || !buffer ||
      static_cast<uint64_t>(values.arguments[findNamed(descriptor.name)->slot]) != buffer->address)
    return llvm::Error::success();
  const NpyArray &array = buffer->array;
  if (array.shape.size() != rank)
    return llvm::createStringError(
        fmt::format("the descriptor `{}` needs an array of {} dimensions", descriptor.name, rank));
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= array.shape[axis]) {
    for (auto [part, value] :
         {std::pair("shape", static_cast<int64_t>(array.shape[axis])), {"stride", stride}}) {
      const StubParameter &parameter =
          *findParameter(fmt::format("{}_{}{}", descriptor.name, part, axis));
      if (!isBound[parameter.slot])
        if (llvm::Error error = bindConstant(parameter, {value}))
          return error;
    }
  }
  return llvm::Error::success();
}

llvm::Error RunArguments::bindRest() {
  for (auto [declared, spec] : llvm::zip(function.kernel->parameters, function.parameters)) {
    for (const RuntimeParameter &leaf : flattenTuples({declared.name, spec.type}))
      if (llvm::Error error = bindDescriptor(leaf))
        return error;
    const StubParameter *parameter = findParameter(declared.name);
    if (parameter && !isBound[parameter->slot] && declared.defaultValue)
      if (llvm::Error error = bindConstant(*parameter, *declared.defaultValue))
        return error;
  }
  std::vector<std::string> missing;
  for (const StubParameter &parameter : function.stub)
    if (!isBound[parameter.slot] && !isScratch(parameter))
      missing.push_back(fmt::format("--arg {}={}", parameter.name,
                                    parameter.type.type.isPointer() ? "@FILE.npy" : "VALUE"));
  if (!missing.empty())
    return llvm::createStringError("`" + function.name + "` needs " + llvm::join(missing, " "));
  for (const auto &[name, path] : invocation.options.run.saves)
    if (!findBuffer(name))
      return llvm::createStringError("cannot save `" + name + "`: no --arg gives it an array");
  return llvm::Error::success();
}

bool RunArguments::bind() {
  values.arguments.resize(function.stub.size());
  values.multiprocessors = device.info.multiprocessors;
  isBound.resize(function.stub.size());
  bool bound = true;
  for (const auto &[name, text] : invocation.options.run.arguments)
    bound &= invocation.succeeded(bindText(name, text));
  for (const Alias &alias : aliases)
    bound = bound && invocation.succeeded(bindAlias(alias));
  return bound && invocation.succeeded(bindRest());
}

std::optional<uint64_t> RunArguments::findRoom(uint64_t address) const {
  for (const Buffer &buffer : llvm::make_second_range(buffers))
    if (uint64_t offset = address - buffer.address; offset < buffer.array.data.size())
      return buffer.array.data.size() - offset;
  return std::nullopt;
}

llvm::Error RunArguments::save() {
  OutputFiles files;
  for (const auto &[name, path] : invocation.options.run.saves) {
    auto &[array, address] = *findBuffer(name);
    if (llvm::Error error = device.download(array.data.data(), address, array.data.size()))
      return error;
    files.add(path, array.serialize(), NpyArray::isNpyFile);
  }
  return files.commit(invocation.sources.getLoadedPaths());
}

} // namespace tritonc::driver
