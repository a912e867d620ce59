// Running and comparing the calls of a host function. A candidate is the whole call with one site's
// config changed, so hooks, grids and whatever reads `best_config` all take part.
//
// Two candidates agree if the site's launches write the same and all other launches are the same.
// The results alone would not do: later steps may magnify a difference in rounding. Failing that
// they agree if the results do, as when a config decides how many partial sums there are.

#include "HostCall.h"

#include "Elements.h"

#include "Plan/PlanJson.h"

#include <fmt/ranges.h>

namespace tritonc::autotune {
namespace {

using llvm::Error;

/// Some memory as a launch found it, if that is known, and as it left it.
struct Contents {
  Buffer buffer;
  std::string before = {}, after = {};
};

/// What a run of a candidate has shown.
struct Evidence {
  /// A hash of the launches that are not the site's.
  std::string otherSteps;
  std::vector<Contents> ofSite = {};
  /// The results, and the arguments that were written.
  std::vector<Contents> ofCall = {};
};

/// A region holds what earlier tensors have left there, which must not set the scale of errors. So
/// only the elements that either launch has changed count.
bool agreeWhereChanged(const Contents &known, const Contents &other) {
  if (known.after == other.after)
    return true;
  if (known.after.size() != other.after.size())
    return false;
  if (known.before.empty())
    return agree(known.buffer, known.after, other.after);
  Buffer changed = known.buffer;
  size_t width = changed.element.getByteWidth();
  std::string first, second;
  for (size_t at = 0; at < known.after.size(); at += width) {
    auto read = [&](llvm::StringRef bytes) { return bytes.substr(at, width); };
    if (read(known.before) != read(known.after) || read(known.before) != read(other.after)) {
      first += read(known.after);
      second += read(other.after);
    }
  }
  changed.size = static_cast<int64_t>(first.size() / width);
  return agree(changed, first, second);
}

class HostWorkbench : public Workbench {
public:
  HostWorkbench(std::vector<const Problem *> problems, Device &device)
      : Workbench(device), problems(std::move(problems)) {}

  llvm::Expected<size_t> check(size_t problem, size_t candidate, Launchable launchable) override {
    Loaded &call = loaded[{problem, candidate}] = {HostCall::unpack(launchable)};
    if (Error error = load(call))
      return error;
    auto &[known, count] = groups[problem];
    // Most candidates are settled by the site's own outputs, which takes the fewest downloads.
    Evidence evidence;
    for (bool isThorough : {false, true}) {
      if (Error error = observe(problem, call, isThorough).moveInto(evidence))
        return error;
      auto found = llvm::find_if(known, [&](const Evidence &group) {
        if (isThorough)
          return llvm::equal(group.ofCall, evidence.ofCall, agreeWhereChanged);
        return group.otherSteps == evidence.otherSteps && !group.ofSite.empty() &&
               llvm::equal(group.ofSite, evidence.ofSite, agreeWhereChanged);
      });
      if (found != known.end())
        return found - known.begin();
    }
    if (known.size() < maxGroups)
      known.push_back(std::move(evidence));
    return count++;
  }

  /// Of the site's first launch, after those that lead up to it. With no site, of the whole call.
  llvm::Expected<double> time(size_t problem, size_t candidate) override {
    Loaded &call = loaded.at({problem, candidate});
    llvm::ArrayRef<HostCall::Step> steps = call.steps;
    const auto *tuned = llvm::find_if(steps, [](auto &step) { return step.isTuned; });
    size_t first = tuned == steps.end() ? 0 : tuned - steps.begin();
    size_t end = tuned == steps.end() ? steps.size() : first + 1;
    if (Error error = restore(problem, call, /*inputsToo=*/false))
      return error;
    if (Error error = launch(call, 0, first))
      return error;
    if (Error error = flushCache())
      return error;
    return device.time([&] { return launch(call, first, end); });
  }

  void unload(size_t problem, size_t candidate) override { loaded.erase({problem, candidate}); }

protected:
  const Problem &getProblem(size_t problem) const override { return *problems[problem]; }

private:
  struct Loaded : HostCall {
    /// For each of its kernels.
    std::vector<DeviceKernel *> handles = {};
    std::vector<std::string> hashes = {};
    /// For each of its steps, with the addresses of the present run.
    std::vector<HostValues> values = {};
    /// The slots of the memory that it writes to.
    std::set<unsigned> written = {};
  };

  /// Most of a candidate's kernels are those of all others, so kernels stay loaded.
  Error load(Loaded &call) {
    for (const HostCall::Kernel &kernel : call.kernels) {
      call.hashes.push_back(
          ContentHash()
              .add(kernel.image)
              .add(toJson(kernel.entry).dump())
              .add(fmt::format("{} {}", kernel.flags.cooperative, kernel.flags.startsEarly()))
              .str());
      std::unique_ptr<DeviceKernel> &handle = kernels[call.hashes.back()];
      if (!handle)
        if (Error error = device.load(kernel.image, kernel.entry, kernel.flags).moveInto(handle))
          return error;
      call.handles.push_back(handle.get());
    }
    return Error::success();
  }

  Error restore(size_t problem, Loaded &call, bool inputsToo) {
    const Inputs &held = getInputs(problem);
    for (auto [buffer, working, pristine] :
         llvm::zip(getProblem(problem).buffers, held.working, held.pristine)) {
      call.slots.arguments[buffer.slot] = static_cast<int64_t>(working);
      if (inputsToo || call.written.contains(buffer.slot))
        if (Error error = device.copy(working, pristine, buffer.bytes()))
          return error;
    }
    for (auto [slot, bytes] : call.memory) {
      llvm::Expected<uint64_t> address = clearScratch(slot, static_cast<int64_t>(bytes));
      if (!address)
        return address.takeError();
      call.slots.arguments[slot] = static_cast<int64_t>(*address);
    }
    call.values.clear();
    for (const HostCall::Step &step : call.steps) {
      HostValues &values = call.values.emplace_back();
      values.grid = step.grid;
      values.multiprocessors = device.info.multiprocessors;
      for (const HostExpr &argument : step.arguments)
        values.arguments.push_back(argument.evaluate(call.slots));
      if (!call.kernels[step.kernel].entry.guard.evaluate(values))
        return llvm::createStringError("its guard does not hold for the problem's buffers");
    }
    return Error::success();
  }

  Error launch(const Loaded &call, size_t first, size_t end) {
    for (size_t step = first; step < end; ++step)
      if (Error error = call.handles[call.steps[step].kernel]->launch(call.values[step]))
        return error;
    return Error::success();
  }

  /// The arguments, results and regions, as the problem wants them compared.
  std::vector<Buffer> listMemory(size_t problem, const HostCall &call) const {
    std::vector<Buffer> memory;
    auto add = [&](Buffer buffer, const Buffer &rules) {
      buffer.isCompared = rules.isCompared;
      buffer.tolerance = rules.tolerance;
      memory.push_back(std::move(buffer));
    };
    for (const Buffer &buffer : getProblem(problem).buffers)
      add({buffer.name, buffer.slot, buffer.element, buffer.size}, buffer);
    llvm::ArrayRef<Buffer> given = getProblem(problem).results;
    for (const Buffer &result : call.results) {
      const auto *rules = llvm::find_if(given, [&](auto &b) { return b.name == result.name; });
      add(result, rules == given.end() ? result : *rules);
    }
    for (auto [slot, bytes] : call.memory)
      if (!llvm::is_contained(llvm::map_range(call.results, std::mem_fn(&Buffer::slot)), slot))
        memory.push_back({"", slot, DType::UInt8, static_cast<int64_t>(bytes)});
    return memory;
  }

  /// The memory that a step may write to, with the type that the step gives its elements.
  static std::vector<Contents> listWritten(const Loaded &call, size_t step,
                                           llvm::ArrayRef<Buffer> memory) {
    std::vector<Contents> written;
    for (auto [argument, type] : call.kernels[call.steps[step].kernel].written)
      for (Buffer buffer : memory) {
        uint64_t offset = call.values[step].arguments[argument] - call.slots.arguments[buffer.slot];
        if (offset >= buffer.bytes())
          continue;
        buffer.size = static_cast<int64_t>(buffer.bytes() / type.getByteWidth());
        buffer.element = type;
        written.push_back({buffer});
      }
    return written;
  }

  Error download(const HostCall &call, std::vector<Contents> &all, std::string Contents::*member) {
    if (Error error = all.empty() ? Error::success() : device.synchronize())
      return error;
    for (Contents &contents : all) {
      std::string &bytes = contents.*member;
      bytes.resize(contents.buffer.bytes());
      if (Error error = device.download(bytes.data(), call.slots.arguments[contents.buffer.slot],
                                        bytes.size()))
        return error;
    }
    return Error::success();
  }

  /// A step's code, grid and numbers. Of an address, only the offset counts.
  static std::string describe(const Loaded &call, const HostCall::Step &step,
                              llvm::ArrayRef<Buffer> memory) {
    std::string text = fmt::format("{} {}", call.hashes[step.kernel], step.grid);
    HostValues numbers = call.slots;
    for (const Buffer &buffer : memory)
      numbers.arguments[buffer.slot] = 0;
    for (const HostExpr &argument : step.arguments)
      text += fmt::format(" {}", argument.evaluate(numbers));
    return text;
  }

  /// Runs the call from restored inputs. Unless it `isThorough`, only what the site leaves is read.
  llvm::Expected<Evidence> observe(size_t problem, Loaded &call, bool isThorough) {
    // An earlier candidate may have written out of bounds.
    if (Error error = restore(problem, call, /*inputsToo=*/true))
      return error;
    std::vector<Buffer> memory = listMemory(problem, call);
    Evidence evidence;
    ContentHash others;
    std::set<std::string> watched;
    for (auto [number, step] : llvm::enumerate(call.steps)) {
      std::vector<Contents> written = listWritten(call, number, memory);
      for (const Contents &contents : written)
        call.written.insert(contents.buffer.slot);
      std::string text = describe(call, step, memory);
      if (!step.isTuned)
        others.add(text);
      // A launch that repeats an earlier one has inputs that already depend on the config.
      bool isWatched = step.isTuned && watched.insert(text).second;
      std::erase_if(written, [&](auto &each) { return !isWatched || !each.buffer.isCompared; });
      if (Error error = isThorough ? download(call, written, &Contents::before) : Error::success())
        return error;
      if (Error error = launch(call, number, number + 1))
        return error;
      if (Error error = download(call, written, &Contents::after))
        return error;
      llvm::move(written, std::back_inserter(evidence.ofSite));
    }
    evidence.otherSteps = others.str();
    if (Error error = device.synchronize())
      return error;
    for (const Buffer &buffer : memory)
      if (isThorough && buffer.isCompared && !buffer.name.empty() &&
          call.written.contains(buffer.slot))
        evidence.ofCall.push_back({buffer});
    if (Error error = download(call, evidence.ofCall, &Contents::after))
      return error;
    return evidence;
  }

  std::vector<const Problem *> problems;
  /// By hash, and by problem and candidate.
  std::map<std::string, std::unique_ptr<DeviceKernel>> kernels;
  std::map<std::pair<size_t, size_t>, Loaded> loaded;
  /// For each problem: what the first of each group has shown, and how many groups there are.
  std::map<size_t, std::pair<std::vector<Evidence>, size_t>> groups;
};

} // namespace

WorkbenchOpener makeHostWorkbench(std::vector<const Problem *> problems) {
  return [problems = std::move(problems)](Device &device) {
    return std::make_unique<HostWorkbench>(problems, device);
  };
}

} // namespace tritonc::autotune
