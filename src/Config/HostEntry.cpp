// Deciding which host functions a command builds.

#include "Config/HostEntry.h"

#include "Frontend/HostTracer.h"

namespace tritonc {
namespace {

class HostSelector {
public:
  HostSelector(Program &program, SourceManager &sources, DiagnosticEngine &diagnostics)
      : program(program), tracer(program), sources(sources), diagnostics(diagnostics) {}

  /// Whether a member of the config file is a host function's. If so, it is added.
  bool take(const Json &member) {
    const Json *named = member.find("function");
    if (!member.is(Json::Kind::Object) ||
        (!named && (member.find("kernel") || program.findKernel(member.getKey()))))
      return false;
    if (named && !named->expect(Json::Kind::String, "`function`", diagnostics))
      return true;
    SourceRange name = named ? named->text : member.key;
    if (add(name.getText(), &member) || !named)
      return !entries.empty() && entries.back().range.getText() == member.getKey();
    diagnostics.error(name, program.findKernel(name.getText())
                                ? "`" + name.getText() + "` is a kernel; name it under `kernel`"
                                : "the source has no function named `" + name.getText() + "`");
    return true;
  }

  bool add(llvm::StringRef name, const Json *json) {
    std::optional<HostFunction> function = tracer.find(name);
    if (!function)
      return false;
    HostEntry entry{(json ? json->getKey() : name).str(), json ? json->key : function->range,
                    *function};
    llvm::replace(entry.name, '.', '_');
    if (json) {
      json->expectKeys(
          {"function", "signature", "constants", "sizes", "problems", "save_for_backward"},
          diagnostics);
      entry.json = *json;
    }
    if (function->impliedEntry)
      addImplied(entry, *parseJson(*function->impliedEntry, sources, diagnostics));
    entries.push_back(std::move(entry));
    return true;
  }

  void addAnnotated() {
    for (const std::string &name : tracer.listAnnotated())
      if (llvm::none_of(entries, [&](const HostEntry &e) { return e.function.name == name; }))
        add(name, nullptr);
  }

  std::vector<HostEntry> entries;

private:
  /// `implied` is two entries: the sizes that hold unless the config names them, and the rest.
  void addImplied(HostEntry &entry, const Json &implied) {
    const Json *vouched = entry.json.find("sizes");
    for (const Json &size : implied.children[0].find("sizes")->children)
      if (!vouched || !vouched->find(size.getKey()))
        diagnostics.warning(entry.function.range,
                            "the file lacks Dynamo's guards, so `" + size.getKey() +
                                "` is built only for the value that it was traced with; save the "
                                "file with `python -m tritonc_capture -o`, or give the values that "
                                "are safe in the config's `sizes`");
    for (const Json &part : implied.children)
      complete(entry.json, part);
  }

  /// Adds the members that an object lacks.
  static void complete(Json &object, const Json &defaults) {
    for (const Json &member : defaults.children) {
      auto own = llvm::find_if(object.children,
                               [&](const Json &each) { return each.getKey() == member.getKey(); });
      if (own == object.children.end())
        object.children.push_back(member);
      else if (own->is(Json::Kind::Object) && member.is(Json::Kind::Object))
        complete(*own, member);
    }
  }

  Program &program;
  HostTracer tracer;
  SourceManager &sources;
  DiagnosticEngine &diagnostics;
};

} // namespace

std::vector<HostEntry> takeHostEntries(Program &program, Json &config, const KernelFlags &flags,
                                       SourceManager &sources, DiagnosticEngine &diagnostics) {
  HostSelector selector(program, sources, diagnostics);
  std::vector<HostEntry> &entries = selector.entries;
  std::erase_if(config.children, [&](const Json &member) { return selector.take(member); });

  llvm::StringRef name = flags.kernelName;
  auto isEntry = [&](const HostEntry &entry) { return entry.range.getText() == name; };
  if (name.empty() && !flags.signature && !flags.grid) {
    selector.addAnnotated();
  } else if (llvm::any_of(entries, isEntry)) {
    std::erase_if(entries, std::not_fn(isEntry));
  } else {
    std::erase_if(entries, [&](const HostEntry &entry) { return entry.function.name != name; });
    if (entries.empty() && !name.empty() && !config.find(name) && !program.findKernel(name))
      selector.add(name, nullptr);
  }

  if (entries.size() > 1 && (flags.signature || !flags.outName.empty()))
    diagnostics.error("--signature and --out-name are for one function; pick it by the name of its "
                      "entry with --kernel-name");
  if (!entries.empty() && !name.empty() && (flags.grid || flags.numWarps || flags.numStages))
    diagnostics.error("`" + name +
                      "` is a host function, which sets its own grids, warps and stages");
  for (HostEntry &entry : entries) {
    entry.name = flags.prefix + (flags.outName.empty() ? entry.name : flags.outName);
    entry.positionalSignature = flags.signature;
  }
  return std::move(entries);
}

} // namespace tritonc
