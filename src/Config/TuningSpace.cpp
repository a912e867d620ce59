#include "TuningSpace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

bool setLaunchOption(TuningConfig &config, llvm::StringRef name, const Constant &value,
                     SourceRange origin, DiagnosticEngine &diagnostics) {
  if (value.getIf<Constant::None>())
    return true;
  unsigned errorsBefore = diagnostics.getErrorCount();
  int64_t number = value.getIf<int64_t>() ? *value.getIf<int64_t>() : 0;
  if (!value.getIf<int64_t>()) {
    diagnostics.error(origin, "`" + name + "` must be an integer, not " + value.str());
  } else if (name == "num_warps") {
    if (number < 1 || number > 32 || !llvm::isPowerOf2_64(number))
      diagnostics.error(origin, fmt::format("num_warps is {}, not 1, 2, 4, 8, 16 or 32", number));
    config.numWarps = number;
  } else if (name == "num_stages") {
    if (number < 0 || number > 64)
      diagnostics.error(origin, fmt::format("num_stages is {}, not from 0 to 64", number));
    config.numStages = number;
  } else if (name == "maxnreg") {
    if (number < 16)
      diagnostics.error(origin,
                        fmt::format("maxnreg is {}, but a thread needs 16 registers", number));
    // No thread has more.
    config.choices["maxnreg"] = static_cast<int>(std::min<int64_t>(number, 255));
  } else if (number != 1) {
    if (number < 1 || number > 16 || !llvm::isPowerOf2_64(number))
      diagnostics.error(origin, fmt::format("num_ctas is {}, not 1, 2, 4, 8 or 16", number));
    config.choices["num_ctas"] = static_cast<int>(number);
  }
  return diagnostics.getErrorCount() == errorsBefore;
}

void reportWithAdvice(const DiagnosticEngine &attempt, const llvm::Twine &advice,
                      DiagnosticEngine &diagnostics) {
  for (Diagnostic &diagnostic : attempt.getDiagnostics())
    diagnostics.report(diagnostic.severity == Severity::Error ? diagnostic.addNote({}, advice)
                                                              : diagnostic);
}

void TuningSpace::readDecorator(DiagnosticEngine &engine) {
  target = flags.findTarget ? flags.findTarget() : std::nullopt;
  decorator = program.getAutotune(*function.kernel, engine, getTarget());
}

std::vector<SourceConfig> TuningSpace::listSources() {
  std::vector<SourceConfig> sources;
  if (function.entry && !function.entry->configs.empty()) {
    for (NamedConstants &values : multiplyOut(*function.entry, diagnostics))
      sources.push_back({std::move(values)});
    return sources;
  }
  // A full signature stands on its own, even if the decorator needs a device to be evaluated.
  bool complete = llvm::none_of(function.parameters, [](const ParameterSpec &parameter) {
    return parameter.kind == ParameterSpec::Kind::Unknown;
  });
  if (!program.hasAutotune(*function.kernel) || (complete && flags.signature))
    return {SourceConfig()};
  isOwnList = false;
  readDecorator(diagnostics);
  if (!decorator)
    return {};
  origin = decorator->range;
  if (decorator->configs.size() > maxConfigs) {
    diagnostics.error(origin, "this has more than the limit of 20,000 configs per kernel");
    return {};
  }
  for (auto [values, hook] : llvm::zip(decorator->configs, decorator->preHooks))
    sources.push_back({values, hook});
  return sources;
}

/// Moves a launch option from `values`. A flag wins over it, and it over the entry's own.
void TuningSpace::takeOption(NamedConstants &values, const std::string &name, TuningConfig &config,
                             std::optional<unsigned> flag) {
  Constant value;
  if (function.entry)
    for (const ConstantEntry &constant : function.entry->constants)
      if (constant.name.getText() == name)
        value = constant.values.front();
  if (auto node = values.extract(name))
    value = node.mapped();
  setLaunchOption(config, name, flag ? Constant{int64_t{*flag}} : value, origin, diagnostics);
}

/// Whether the name is one of the compiler's choices. `--choice` wins over the config.
bool TuningSpace::takeChoice(TuningConfig &config, const std::string &name, const Constant &value) {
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

TuningConfig TuningSpace::makeConfig(NamedConstants values) {
  TuningConfig config;
  takeOption(values, "num_warps", config, flags.numWarps);
  takeOption(values, "num_stages", config, flags.numStages);
  takeOption(values, "num_ctas", config);
  takeOption(values, "maxnreg", config);
  for (const auto &[name, value] : flags.choices)
    config.choices[name] = value;

  // A kernel may declare a launch option as a parameter, to read it.
  values["num_warps"] = {int64_t{config.numWarps}};
  values["num_stages"] = {int64_t{config.numStages}};
  values["num_ctas"] = {int64_t{config.programBlocks()}};
  for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
    if (auto node = values.extract(parameter.name);
        node && spec.values.empty() && spec.kind != ParameterSpec::Kind::Runtime)
      config.constants.insert(std::move(node));
  for (const auto &[name, value] : values)
    if (!isLaunchOption(name) && !takeChoice(config, name, value))
      diagnostics.warning(origin,
                          fmt::format("`{}` is ignored: the kernel has no such parameter", name));
  return config;
}

void TuningSpace::setPoints(std::vector<SourceConfig> sources) {
  unsigned errorsBefore = diagnostics.getErrorCount();
  points.clear();
  std::map<std::string, size_t> numbers;
  for (SourceConfig &source : sources) {
    TuningConfig config = makeConfig(source.values);
    if (diagnostics.getErrorCount() != errorsBefore)
      return;
    auto [entry, isNew] = numbers.try_emplace(config.str(), points.size());
    if (isNew)
      points.push_back({source, std::move(config)});
    Point &point = points[entry->second];
    if (!isNew)
      point.source.condition = either(point.source.condition, source.condition);
    point.config.condition = point.source.condition;
  }
}

/// A config that omits a tuned parameter gets its default.
void TuningSpace::completeConfigs() {
  for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
    for (Point &point : points) {
      if (spec.kind != ParameterSpec::Kind::Tuned ||
          point.config.constants.contains(parameter.name))
        continue;
      if (parameter.defaultValue)
        point.config.constants[parameter.name] = *parameter.defaultValue;
      else
        diagnostics.error(function.range, "only some of the configs set `" + parameter.name + "`");
    }
}

void TuningSpace::publish() {
  function.configs.clear();
  for (const Point &point : points)
    function.configs.push_back(point.config);
}

void TuningSpace::expand() {
  setPoints(listSources());
  publish();
}

} // namespace tritonc
