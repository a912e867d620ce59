#include "Config/ConfigFile.h"

#include "llvm/ADT/StringExtras.h"

namespace tritonc {

using Kind = Json::Kind;

namespace {

/// Reads one entry, reporting every mistake in it.
class EntryReader {
public:
  EntryReader(const Json &json, DiagnosticEngine &diagnostics)
      : json(json), diagnostics(diagnostics) {}

  ConfigEntry read() {
    json.expectKeys({"kernel", "signature", "constants", "grid", "num_warps", "num_stages",
                     "configs", "where", "key", "problems", "workspace", "launch_cooperative_grid",
                     "launch_pdl", "grid_arguments", "buffers", "pre_hook"},
                    diagnostics);
    entry.json = json;
    entry.name = json.key;
    entry.kernel = readString("kernel").value_or(json.key);
    entry.where = readString("where");
    if (const Json *signature = json.find("signature"))
      readSignature(*signature);
    if (const Json *constants = json.find("constants"))
      entry.constants = readConstants(*constants, "`constants`");
    for (const char *name : {"num_warps", "num_stages"})
      if (const Json *hint = json.find(name); hint && expect(*hint, Kind::Integer))
        entry.constants.push_back(readConstant(*hint));
    if (const Json *grid = json.find("grid"))
      for (const Json &axis : grid->asList())
        entry.grid.push_back(readExpression(axis, "a grid"));
    if (const Json *configs = json.find("configs"))
      readConfigs(*configs);
    if (const Json *key = json.find("key"); key && expect(*key, Kind::Array))
      for (const Json &name : key->children)
        if (name.expect(Kind::String, "an element of `key`", diagnostics))
          entry.key.push_back(name.text);
    if (const Json *problems = json.find("problems"))
      expect(*problems, Kind::Array);
    if (const Json *workspace = json.find("workspace"))
      readWorkspace(*workspace);
    if (const Json *arguments = json.find("grid_arguments"))
      readGridArguments(*arguments);
    if (const Json *buffers = json.find("buffers"))
      entry.buffers = readBuffers(*buffers);
    entry.runsPreHook = readFlag("pre_hook").value_or(true);
    entry.launch = {readFlag("launch_cooperative_grid").value_or(false), readFlag("launch_pdl")};
    return std::move(entry);
  }

private:
  bool expect(const Json &member, Kind kind) {
    return member.expect(kind, "`" + member.getKey() + "`", diagnostics);
  }

  std::optional<SourceRange> readString(llvm::StringRef name) {
    const Json *member = json.find(name);
    return member && expect(*member, Kind::String) ? std::optional(member->text) : std::nullopt;
  }

  std::optional<bool> readFlag(llvm::StringRef name) {
    const Json *member = json.find(name);
    if (!member || !expect(*member, Kind::Bool))
      return std::nullopt;
    return member->integer != 0;
  }

  SourceRange readExpression(const Json &value, const llvm::Twine &what) {
    if (value.is(Kind::Integer))
      return value.range;
    value.expect(Kind::String, what, diagnostics);
    return value.text;
  }

  void readSignature(const Json &signature) {
    if (signature.is(Kind::String)) {
      entry.positionalSignature = signature.text;
      return;
    }
    if (!expect(signature, Kind::Object))
      return;
    for (const Json &member : signature.children) {
      std::optional<Binding> binding;
      if (member.is(Kind::String))
        binding = parseBinding(member.text, diagnostics);
      else
        binding = parseConstant(member, diagnostics);
      if (binding)
        entry.signature.push_back({member.key, std::move(*binding)});
    }
  }

  std::vector<Constant> readValues(const Json &values) {
    if (values.asList().empty())
      diagnostics.error(values.range, "a list of values cannot be empty");
    std::vector<Constant> constants;
    for (const Json &value : values.asList())
      if (std::optional<Constant> constant = parseConstant(value, diagnostics))
        constants.push_back(std::move(*constant));
    return constants;
  }

  ConstantEntry readConstant(const Json &member) {
    if (!member.is(Kind::Object) || member.find("python"))
      return {member.key, readValues(member), member.is(Kind::Array)};

    ConstantEntry constant{member.key, {}};
    if (!member.expectKeys({"at_least", "among", "python"}, diagnostics))
      return constant;
    const Json *atLeast = member.find("at_least");
    const Json *among = member.find("among");
    if (!atLeast || !among) {
      diagnostics.error(member.range, "a constant that the stub picks needs both `at_least` and "
                                      "`among`");
      return constant;
    }
    for (const Json &value : among->asList())
      value.expect(Kind::Integer, "an element of `among`", diagnostics);
    constant.atLeast = readExpression(*atLeast, "`at_least`");
    constant.values = readValues(*among);
    return constant;
  }

  std::vector<ConstantEntry> readConstants(const Json &object, const llvm::Twine &what) {
    std::vector<ConstantEntry> constants;
    if (object.expect(Kind::Object, what, diagnostics))
      for (const Json &member : object.children)
        constants.push_back(readConstant(member));
    return constants;
  }

  void readConfigs(const Json &configs) {
    if (configs.asList().empty())
      diagnostics.error(configs.range, "`configs` cannot be empty");
    for (const Json &config : configs.asList()) {
      entry.configs.push_back(readConstants(config, "an element of `configs`"));
      for (const ConstantEntry &constant : entry.configs.back())
        if (constant.atLeast)
          diagnostics.error(constant.name, "`at_least` belongs in `constants`, not in `configs`");
    }
  }

  void readWorkspace(const Json &workspace) {
    if (workspace.is(Kind::Bool) && !workspace.integer)
      return;
    entry.workspace =
        workspace.is(Kind::Bool) ? std::vector<BufferEntry>() : readBuffers(workspace);
  }

  std::vector<BufferEntry> readBuffers(const Json &object) {
    std::vector<BufferEntry> buffers;
    if (expect(object, Kind::Object))
      for (const Json &member : object.children)
        buffers.push_back({member.key, readExpression(member, "a number of elements")});
    return buffers;
  }

  void readGridArguments(const Json &arguments) {
    if (!expect(arguments, Kind::Object))
      return;
    for (const Json &member : arguments.children) {
      std::optional<Binding> binding =
          expect(member, Kind::String) ? parseBinding(member.text, diagnostics) : std::nullopt;
      const auto *type = binding ? std::get_if<ArgumentType>(&*binding) : nullptr;
      llvm::StringRef name = member.getKey();
      auto isLetter = [](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); };
      if (name.empty() || llvm::isDigit(name[0]) || !llvm::all_of(name, isLetter) ||
          (binding && !(type && type->type.isInteger())))
        diagnostics.error(
            member.key, "a grid argument is a name with an integer type, as in \"batch\": \"i32\"");
      else if (type)
        entry.gridArguments.push_back({member.key, *type});
    }
  }

  const Json &json;
  DiagnosticEngine &diagnostics;
  ConfigEntry entry;
};

std::optional<Constant> parseStringConstant(const Json &value, DiagnosticEngine &diagnostics) {
  llvm::StringRef text = value.getString();
  if (!text.starts_with("tl.") && !text.starts_with("'"))
    return Constant{text.str()};
  std::optional<Binding> binding = parseBinding(value.text, diagnostics);
  if (!binding)
    return std::nullopt;
  const auto *constant = std::get_if<Constant>(&*binding);
  return constant ? *constant : Constant{text.str()};
}

} // namespace

std::optional<Constant> parseConstant(const Json &value, DiagnosticEngine &diagnostics) {
  switch (value.kind) {
  case Kind::Null:
    return Constant{};
  case Kind::Bool:
    return Constant{value.integer != 0};
  case Kind::Integer:
    return Constant{value.integer};
  case Kind::Float:
    return Constant{value.real};
  case Kind::String:
    return parseStringConstant(value, diagnostics);
  case Kind::Array: {
    Constant::Tuple tuple;
    for (const Json &element : value.children) {
      std::optional<Constant> constant = parseConstant(element, diagnostics);
      if (!constant)
        return std::nullopt;
      tuple.push_back(std::move(*constant));
    }
    return Constant{std::move(tuple)};
  }
  case Kind::Object:
    break;
  }
  const Json *python = value.find("python");
  if (python && python->is(Kind::String) && value.children.size() == 1)
    return Constant{Constant::Expression{python->getString().str()}};
  diagnostics.error(value.range, R"(an object is a constant only as {"python": "EXPRESSION"})");
  return std::nullopt;
}

std::optional<std::vector<ConfigEntry>> readEntries(const Json &config,
                                                    DiagnosticEngine &diagnostics) {
  unsigned errorsBefore = diagnostics.getErrorCount();
  std::vector<ConfigEntry> entries;
  for (const Json &member : config.children)
    if (member.getKey() != "$schema" &&
        member.expect(Kind::Object, "the entry of `" + member.getKey() + "`", diagnostics))
      entries.push_back(EntryReader(member, diagnostics).read());
  if (diagnostics.getErrorCount() != errorsBefore)
    return std::nullopt;
  return entries;
}

} // namespace tritonc
