#include "TuningSpace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace tritonc {
namespace {

std::vector<NamedConstants> multiplyOut(const ConfigEntry &entry, DiagnosticEngine &diagnostics) {
  std::vector<NamedConstants> points;
  for (const std::vector<ConstantEntry> &axes : entry.configs) {
    size_t count = 1;
    for (const ConstantEntry &axis : axes)
      count = llvm::SaturatingMultiply(count, axis.values.size());
    if (count > maxConfigs - points.size()) {
      diagnostics.error(entry.name, "`configs` multiplies out to more than the limit "
                                    "of 20,000 configs per kernel");
      return {};
    }
    // The last axis varies fastest, so the first config has the first value of every list.
    for (size_t number = 0; number < count; ++number) {
      NamedConstants &point = points.emplace_back();
      size_t rest = number;
      for (const ConstantEntry &axis : llvm::reverse(axes)) {
        point[axis.name.getText().str()] = axis.values[rest % axis.values.size()];
        rest /= axis.values.size();
      }
    }
  }
  return points;
}

class SpaceBuilder {
public:
  SpaceBuilder(Program &program, const FunctionSpec &function, const KernelFlags &flags,
               DiagnosticEngine &diagnostics)
      : program(program), function(function), flags(flags), diagnostics(diagnostics),
        origin(function.range) {}

  std::vector<TuningConfig> build() {
    unsigned errorsBefore = diagnostics.getErrorCount();
    const ConfigEntry *entry = function.entry;
    std::vector<TuningConfig> configs;
    std::set<std::string> seen;
    for (NamedConstants &point : listPoints()) {
      TuningConfig config = makeConfig(std::move(point));
      bool wanted = !entry || !entry->where || satisfies(config, *entry->where);
      if (diagnostics.getErrorCount() != errorsBefore)
        return {};
      if (wanted && seen.insert(config.str()).second)
        configs.push_back(std::move(config));
    }
    if (configs.empty() && diagnostics.getErrorCount() == errorsBefore)
      diagnostics.error(entry && entry->where ? *entry->where : origin,
                        "no config of `" + function.name + "` is left to build");
    return configs;
  }

private:
  std::vector<NamedConstants> listPoints() {
    if (function.entry && !function.entry->configs.empty())
      return multiplyOut(*function.entry, diagnostics);
    // A full signature stands on its own, even if the decorator needs a device to be evaluated.
    bool complete = llvm::none_of(function.parameters, [](const ParameterSpec &parameter) {
      return parameter.kind == ParameterSpec::Kind::Unknown;
    });
    if (!program.hasAutotune(*function.kernel) || (complete && flags.signature))
      return {{}};
    std::optional<InstanceOptions> target = flags.findTarget ? flags.findTarget() : std::nullopt;
    std::optional<AutotuneDecorator> decorator =
        program.getAutotune(*function.kernel, diagnostics, target ? &*target : nullptr);
    if (!decorator)
      return {};
    origin = decorator->range;
    if (decorator->configs.size() > maxConfigs) {
      diagnostics.error(origin, "this has more than the limit of 20,000 configs per kernel");
      return {};
    }
    if (decorator->configs.empty())
      return {{}};
    return std::move(decorator->configs);
  }

  /// Removes a launch option from `point`. A flag wins over it, and it over the entry's own.
  std::optional<int64_t> takeOption(NamedConstants &point, const std::string &name,
                                    std::optional<unsigned> flag = {}) {
    std::optional<Constant> value;
    if (function.entry)
      for (const ConstantEntry &constant : function.entry->constants)
        if (constant.name.getText() == name)
          value = constant.values.front();
    if (auto node = point.extract(name))
      value = node.mapped();
    if (flag)
      return *flag;
    if (!value || value->getIf<Constant::None>())
      return std::nullopt;
    if (const auto *integer = value->getIf<int64_t>())
      return *integer;
    diagnostics.error(origin, "`" + name + "` must be an integer, not " + value->str());
    return std::nullopt;
  }

  /// Whether the name is one of the compiler's choices. `--choice` wins over the config.
  bool takeChoice(TuningConfig &config, const std::string &name, const Constant &value) {
    auto known = flags.knownChoices.find(name);
    if (known == flags.knownChoices.end())
      return false;
    const auto *number = value.getIf<int64_t>();
    if (number && llvm::is_contained(known->second, *number))
      config.choices.try_emplace(name, *number);
    else if (!number || *number != 0) // In Triton, 0 leaves it to the compiler.
      diagnostics.warning(origin, fmt::format("`{}={}` is ignored: its values are {}", name,
                                              value.str(), fmt::join(known->second, ", ")));
    return true;
  }

  TuningConfig makeConfig(NamedConstants point) {
    TuningConfig config;
    int64_t warps = takeOption(point, "num_warps", flags.numWarps).value_or(config.numWarps);
    int64_t stages = takeOption(point, "num_stages", flags.numStages).value_or(config.numStages);
    if (warps < 1 || warps > 32 || !llvm::isPowerOf2_64(warps))
      diagnostics.error(origin, fmt::format("num_warps is {}, not 1, 2, 4, 8, 16 or 32", warps));
    if (stages < 0 || stages > 64)
      diagnostics.error(origin, fmt::format("num_stages is {}, not from 0 to 64", stages));
    if (takeOption(point, "num_ctas").value_or(1) != 1)
      diagnostics.warning(origin, "`num_ctas` is ignored: tritonc chooses clusters itself");
    if (takeOption(point, "maxnreg"))
      diagnostics.warning(origin, "`maxnreg` is ignored: tritonc sets the register limit itself");
    config.numWarps = warps;
    config.numStages = stages;
    config.choices = flags.choices;

    // A kernel may declare a launch option as a parameter, to read it.
    point["num_warps"] = {warps};
    point["num_stages"] = {stages};
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (auto node = point.extract(parameter.name);
          node && spec.kind == ParameterSpec::Kind::Unknown)
        config.constants.insert(std::move(node));
    for (const auto &[name, value] : point)
      if (!isLaunchOption(name) && !takeChoice(config, name, value))
        diagnostics.warning(origin,
                            fmt::format("`{}` is ignored: the kernel has no such parameter", name));
    return config;
  }

  bool satisfies(const TuningConfig &config, SourceRange where) {
    NamedConstants names = config.constants;
    names["num_warps"] = {int64_t{config.numWarps}};
    names["num_stages"] = {int64_t{config.numStages}};
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (spec.kind == ParameterSpec::Kind::Fixed)
        names[parameter.name] = spec.values.front();
    std::optional<Constant> verdict = program.evaluate(where, names, diagnostics);
    return verdict && verdict->isTrue();
  }

  Program &program;
  const FunctionSpec &function;
  const KernelFlags &flags;
  DiagnosticEngine &diagnostics;
  SourceRange origin;
};

} // namespace

std::string TuningConfig::str() const {
  std::string text;
  for (const auto &[name, value] : constants)
    text += fmt::format("{}={} ", name, value.str());
  text += fmt::format("num_warps={} num_stages={}", numWarps, numStages);
  for (const auto &[name, value] : choices)
    text += fmt::format(" {}={}", name, value);
  return text;
}

bool isLaunchOption(llvm::StringRef name) {
  return llvm::is_contained({"num_warps", "num_stages", "num_ctas", "maxnreg"}, name);
}

std::vector<TuningConfig> expandTuningSpace(Program &program, const FunctionSpec &function,
                                            const KernelFlags &flags,
                                            DiagnosticEngine &diagnostics) {
  return SpaceBuilder(program, function, flags, diagnostics).build();
}

} // namespace tritonc
