#include "Problem.h"

#include "Runtime/Arguments.h"
#include "Runtime/Npy.h"

#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace tritonc::autotune {
namespace {

using Kind = Json::Kind;

constexpr size_t maxProblems = 1000;
constexpr int64_t maxElements = int64_t{1} << 40;
constexpr int64_t pointerSpacing = int64_t{1} << 44;
constexpr unsigned jitDivisibility = 16;
constexpr std::array<llvm::StringLiteral, 3> optionNames = {"grid", "flops", "bytes"};

bool matches(llvm::StringRef pattern, llvm::StringRef name) {
  llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(pattern);
  return glob ? glob->match(name) : (llvm::consumeError(glob.takeError()), false);
}

bool isPointer(const StubParameter &parameter) {
  return parameter.listed.empty() && parameter.type.type.isPointer();
}

/// Reads one element of `problems`.
class ProblemReader {
public:
  ProblemReader(Session &session, const FunctionSpec &function, const Json &json,
                DiagnosticEngine &diagnostics)
      : program(*session.program), function(function), json(json), diagnostics(diagnostics),
        errorsBefore(diagnostics.getErrorCount()) {}

  bool appendTo(std::vector<Problem> &problems) {
    if (!json.expect(Kind::Object, "a problem", diagnostics))
      return false;
    findScalars();
    size_t count = 1;
    for (const auto &[name, member] : scalars) {
      if (member->asList().empty())
        diagnostics.error(member->range, "a list of values cannot be empty");
      count = llvm::SaturatingMultiply(count, member->asList().size());
    }
    if (count > maxProblems - problems.size())
      diagnostics.error(json.range, "this multiplies out to more than the limit of 1,000 problems");
    for (size_t number = 0; number < count && !failed(); ++number) {
      Problem problem = build(number, count);
      if (llvm::none_of(problems, [&](const Problem &p) { return p.hash == problem.hash; }))
        problems.push_back(std::move(problem));
    }
    return !failed();
  }

private:
  bool failed() const { return diagnostics.getErrorCount() != errorsBefore; }

  bool isScratch(const StubParameter &parameter) const {
    return function.entry->workspace &&
           llvm::any_of(*function.entry->workspace, [&](const BufferEntry &scratch) {
             return scratch.name.getText() == parameter.name;
           });
  }

  /// The member of that name, else the longest pattern that matches it.
  const Json *findMember(llvm::StringRef name) const {
    const Json *best = nullptr;
    for (const Json &member : json.children)
      if (matches(member.getKey(), name) &&
          (!best || member.getKey().size() > best->getKey().size()))
        best = &member;
    return json.find(name) ? json.find(name) : best;
  }

  /// A parameter's name wins over an option's.
  const Json *findOption(llvm::StringRef name) const {
    return llvm::is_contained(getSlotNames(function.stub), name) ? nullptr : json.find(name);
  }

  void findScalars() {
    std::vector<llvm::StringRef> known(optionNames.begin(), optionNames.end());
    std::vector<std::string> missing;
    for (const StubParameter &parameter : function.stub) {
      known.emplace_back(parameter.name);
      if (!findMember(parameter.name) && parameter.listed.empty() && !isScratch(parameter) &&
          !parameter.type.equalsOne)
        missing.push_back("`" + parameter.name + "`");
    }
    for (const Json &member : json.children) {
      llvm::StringRef key = member.getKey();
      for (const StubParameter &parameter : function.stub)
        if (!isPointer(parameter) && findMember(parameter.name) == &member)
          scalars.emplace_back(parameter.name, &member);
      if (llvm::any_of(known, [&](llvm::StringRef name) { return matches(key, name); }))
        continue;
      if (key.starts_with("_"))
        scalars.emplace_back(key, &member);
      else
        diagnostics.error(member.key, "`" + function.name + "` has no run-time parameter `" + key +
                                          "`" + didYouMean(key, known));
    }
    if (!missing.empty() && !failed())
      diagnostics.error(json.range, "this problem has no value for " + llvm::join(missing, ", "));
  }

  std::optional<Constant> evaluate(const Json &value) {
    return value.is(Kind::String) ? program.evaluate(value.text, names, diagnostics)
                                  : parseConstant(value, diagnostics);
  }

  double readNumber(const Json &value) {
    std::optional<Constant> constant = evaluate(value);
    if (const auto *integer = constant ? constant->getIf<int64_t>() : nullptr)
      return static_cast<double>(*integer);
    if (const auto *real = constant ? constant->getIf<double>() : nullptr)
      return *real;
    if (constant)
      diagnostics.error(value.range, "expected a number, not " + constant->str());
    return 0;
  }

  int64_t readInteger(const Json &value, int64_t least, int64_t most) {
    std::optional<Constant> constant = evaluate(value);
    const auto *integer = constant ? constant->getIf<int64_t>() : nullptr;
    if (integer && *integer >= least && *integer <= most)
      return *integer;
    if (constant)
      diagnostics.error(value.range, fmt::format("expected an integer from {} to {}, not {}", least,
                                                 most, constant->str()));
    return least;
  }

  void bindScalar(const std::string &name, const Json &value, Problem &problem) {
    auto parameter = llvm::find_if(function.stub, [&](auto &p) { return p.name == name; });
    bool isListed = parameter != function.stub.end() && !parameter->listed.empty();
    std::optional<Constant> constant =
        isListed ? parseConstant(value, diagnostics) : evaluate(value);
    if (!constant)
      return;
    problem.arguments[name] = names[name] = *constant;
    if (parameter == function.stub.end())
      return;
    int64_t &slot = problem.values.arguments[parameter->slot];
    llvm::Error error = encodeArgument(*parameter, *constant).moveInto(slot);
    if (error || (error = checkPromises(*parameter, slot)))
      diagnostics.error(value.range, llvm::toString(std::move(error)));
  }

  void readFill(const Json &object, Buffer &buffer) {
    const Json *fill = object.find("fill"), *range = object.find("range"),
               *file = object.find("file");
    if (llvm::count(std::array{fill, range, file}, nullptr) < 2) {
      diagnostics.error(object.range, "a buffer takes one of `fill`, `range` and `file`");
    } else if (fill) {
      buffer.fill = fill->getString() == "random" ? Buffer::Fill::Random : Buffer::Fill::Constant;
      buffer.constant = buffer.fill == Buffer::Fill::Constant ? readNumber(*fill) : 0;
    } else if (range && range->asList().size() != 2) {
      diagnostics.error(range->range, "a range is [FIRST, END], and does not hold END");
    } else if (range) {
      buffer.fill = Buffer::Fill::Range;
      buffer.low = readInteger(range->children[0], -maxElements, maxElements);
      buffer.high = readInteger(range->children[1], buffer.low + 1, maxElements + 1);
    } else if (file && file->expect(Kind::String, "`file`", diagnostics)) {
      buffer.fill = Buffer::Fill::File;
      buffer.file = file->text;
    }
  }

  Buffer readBuffer(const StubParameter &parameter, const Json &value) {
    Buffer buffer{parameter.name, parameter.slot, parameter.type.type.getPointee()};
    buffer.element.isConst = false;
    if (buffer.element.isPointer())
      diagnostics.error(value.range, "a problem cannot fill an array of pointers");
    if (llvm::is_contained(function.zeroedForTuning, parameter.name))
      buffer.fill = Buffer::Fill::Constant;
    if (!value.is(Kind::Object)) {
      buffer.size = readInteger(value, 0, maxElements);
      return buffer;
    }
    if (!value.expectKeys({"size", "fill", "range", "file", "compare", "tolerance"}, diagnostics))
      return buffer;
    readFill(value, buffer);
    if (const Json *size = value.find("size"))
      buffer.size = readInteger(*size, 0, maxElements);
    else if (!value.find("file"))
      diagnostics.error(value.range, "a buffer needs a `size`, in elements, or a `file`");
    if (const Json *compare = value.find("compare"))
      buffer.isCompared = compare->expect(Kind::Bool, "`compare`", diagnostics) && compare->integer;
    if (const Json *tolerance = value.find("tolerance"))
      buffer.tolerance = readNumber(*tolerance);
    return buffer;
  }

  void setDefaults(Problem &problem) {
    names.clear();
    for (auto [parameter, spec] : llvm::zip(function.kernel->parameters, function.parameters))
      if (spec.kind == ParameterSpec::Kind::Fixed || spec.kind == ParameterSpec::Kind::Listed)
        names[parameter.name] = spec.values.front();
    problem.values.arguments.resize(function.stub.size());
    for (const StubParameter &parameter : function.stub)
      problem.values.arguments[parameter.slot] =
          isPointer(parameter) ? (parameter.slot + 1) * pointerSpacing : parameter.type.equalsOne;
  }

  /// The last list varies fastest.
  Problem build(size_t number, size_t count) {
    Problem problem;
    setDefaults(problem);
    // Plain values go first, so that an expression may name any of them.
    for (bool expressions : {false, true}) {
      size_t period = count;
      for (const auto &[name, member] : scalars) {
        period /= member->asList().size();
        const Json &value = member->asList()[number / period % member->asList().size()];
        if (value.is(Kind::String) == expressions && !failed())
          bindScalar(name, value, problem);
      }
    }
    if (failed())
      return problem;
    for (const StubParameter &parameter : function.stub) {
      if (!isPointer(parameter) || isScratch(parameter))
        continue;
      if (const Json &member = *findMember(parameter.name); member.is(Kind::Null)) {
        problem.arguments[parameter.name] = {};
        problem.values.arguments[parameter.slot] = 0;
      } else {
        problem.buffers.push_back(readBuffer(parameter, member));
      }
    }
    if (const Json *grid = findOption("grid"))
      for (const Json &side : grid->asList())
        problem.grid.push_back(side.is(Kind::String) ? side.text : side.range);
    if (const Json *flops = findOption("flops"))
      problem.flops = readNumber(*flops);
    if (const Json *bytes = findOption("bytes"))
      problem.bytes = readNumber(*bytes);
    problem.hash = hashOf(problem);
    return problem;
  }

  static std::string hashOf(const Problem &problem) {
    ContentHash hash;
    for (const auto &[name, value] : problem.arguments)
      hash.add(name).add(value.str());
    for (const Buffer &buffer : problem.buffers)
      hash.add(fmt::format("{} {} {} {} {}", buffer.size, static_cast<int>(buffer.fill),
                           buffer.constant, buffer.low, buffer.high))
          .add(buffer.file.getText());
    for (SourceRange side : problem.grid)
      hash.add(withoutSpaces(side.getText()));
    return hash.str().substr(0, 16);
  }

  Program &program;
  const FunctionSpec &function;
  const Json &json;
  DiagnosticEngine &diagnostics;
  unsigned errorsBefore;
  /// In the order written.
  std::vector<std::pair<std::string, const Json *>> scalars;
  /// What an expression can see.
  NamedConstants names;
};

/// Names each problem by its key and by as few other arguments as tell it from the rest.
void assignLabels(const FunctionSpec &function, llvm::MutableArrayRef<Problem> problems) {
  std::vector<std::string> names;
  for (SourceRange key : function.entry->key)
    names.push_back(key.getText().str());
  size_t keys = names.size();
  for (const StubParameter &parameter : function.stub)
    names.push_back(parameter.name);
  for (const Problem &problem : problems)
    for (const std::string &name : llvm::make_first_range(problem.arguments))
      if (!llvm::is_contained(names, name))
        names.push_back(name);

  std::vector<std::string> labels(problems.size());
  auto distinct = [](const std::vector<std::string> &all) {
    return std::set(all.begin(), all.end()).size();
  };
  for (auto [index, name] : llvm::enumerate(names)) {
    std::vector<std::string> longer = labels;
    for (auto [label, problem] : llvm::zip(longer, problems))
      if (auto value = problem.arguments.find(name); value != problem.arguments.end())
        label += (label.empty() ? "" : " ") + name + "=" + value->second.str();
    if (index < keys || distinct(longer) > distinct(labels) ||
        (problems.size() == 1 && labels[0].empty()))
      labels = longer;
  }
  for (auto [number, problem, label] : llvm::enumerate(problems, labels))
    problem.label = label.empty() ? fmt::format("problem {}", number + 1) : label;
}

/// Makes `type` say what holds for `value`, and gives the condition for that.
HostExpr assume(ArgumentType &type, const HostExpr &argument, int64_t value) {
  if (value == 1) {
    type.equalsOne = true;
    return equal(argument, 1);
  }
  auto divisor = static_cast<unsigned>(std::gcd(value % jitDivisibility, jitDivisibility));
  // Small even numbers are mostly batch sizes, and are not worth a version each.
  bool isSmall = divisor > 1 && value > 0 && value < jitDivisibility;
  type.divisibility = std::max(type.divisibility, isSmall ? 2 : divisor);
  type.isSettled = !isSmall && divisor < jitDivisibility;
  HostExpr condition =
      divisor > 1 ? multipleOf(argument, type.divisibility) : equal(equal(argument, 1), 0);
  return type.isSettled ? both(condition, equal(multipleOf(argument, int64_t{2} * divisor), 0))
                        : condition;
}

llvm::Error loadFile(llvm::StringRef folder, Buffer &buffer) {
  llvm::SmallString<128> path(buffer.file.getText());
  if (llvm::sys::path::is_relative(path) && !folder.empty())
    path = (folder + "/" + path).str();
  llvm::Expected<NpyArray> array = NpyArray::read(path);
  if (!array)
    return array.takeError();
  if (llvm::Error error = array->checkHolds(buffer.element))
    return error;
  auto size = static_cast<int64_t>(array->data.size() / buffer.element.getByteWidth());
  if (buffer.size != 0 && buffer.size != size)
    return llvm::createStringError(
        fmt::format("this file has {} elements, but `size` is {}", size, buffer.size));
  buffer.size = size;
  buffer.contents = std::move(array->data);
  return llvm::Error::success();
}

} // namespace

std::string withoutSpaces(llvm::StringRef expression) {
  std::string text = expression.str();
  std::erase_if(text, llvm::isSpace);
  return text;
}

std::optional<AutotuneDecorator> findDecorator(Session &session, const FunctionSpec &function) {
  // The config file may stand in for a decorator that cannot be evaluated.
  DiagnosticEngine ignored;
  if (!session.program->hasAutotune(*function.kernel))
    return std::nullopt;
  return session.program->getAutotune(*function.kernel, ignored);
}

std::optional<std::vector<Problem>> readProblems(Session &session, const FunctionSpec &function,
                                                 DiagnosticEngine &diagnostics) {
  std::vector<Problem> problems;
  const Json *list = function.entry ? function.entry->json.find("problems") : nullptr;
  if (!list)
    return problems;
  for (const Json &json : list->children)
    if (!ProblemReader(session, function, json, diagnostics).appendTo(problems))
      return std::nullopt;
  assignLabels(function, problems);
  return problems;
}

bool loadFiles(const Session &session, llvm::MutableArrayRef<Problem> problems,
               DiagnosticEngine &diagnostics) {
  for (Problem &problem : problems)
    for (Buffer &buffer : problem.buffers) {
      if (buffer.fill != Buffer::Fill::File)
        continue;
      if (llvm::Error error = loadFile(llvm::sys::path::parent_path(session.configPath), buffer)) {
        diagnostics.error(buffer.file, llvm::toString(std::move(error)));
        return false;
      }
    }
  return true;
}

Specialization specializeFor(const Problem &problem, const FunctionSpec &function,
                             Specialization general) {
  for (auto [parameter, binding] : llvm::zip(function.kernel->parameters, general.bindings)) {
    auto *type = std::get_if<ArgumentType>(&binding);
    if (!type || type->isNull || parameter.doNotSpecialize || !type->isScalar() ||
        type->equalsOne || type->type.isFloat() || type->type.isBool() ||
        type->divisibility >= jitDivisibility)
      continue;
    const std::string &name = parameter.name;
    unsigned slot = llvm::find_if(function.stub, [&](auto &p) { return p.name == name; })->slot;
    HostExpr argument = HostExpr::argument(slot);
    general.condition =
        both(general.condition, assume(*type, argument, problem.values.arguments[slot]));
  }
  return general;
}

} // namespace tritonc::autotune
