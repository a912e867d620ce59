// Puts a header together: the interface, then the GPU code, the launcher
// (include/tritonc/Launcher) and the stubs.

#include "HeaderGen/HeaderGen.h"

#include "Bindings.h"
#include "VariantQuery.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/Endian.h"

#include <deque>
#include <set>

namespace tritonc {
namespace launcher {
extern const std::string_view types, status, arithmetic, system, core, cuda, hip, cpu, fill, tensor,
    call, recording, profile, checks, query, variant;
} // namespace launcher

namespace headergen {
namespace {

constexpr const char *openLinkage = "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
constexpr const char *closeLinkage = "#ifdef __cplusplus\n}\n#endif\n\n";

constexpr const char *ifHost = "#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)";

/// Exports `tritonc_status_string`, of which the linker keeps one copy.
constexpr const char *exportStatusString = R"(
/* For callers in other languages. */
#if !defined(TRITONC_STATUS_LINKAGE) && defined(_MSC_VER)
#define TRITONC_STATUS_LINKAGE extern inline __attribute__((used))
#elif !defined(TRITONC_STATUS_LINKAGE)
#define TRITONC_STATUS_LINKAGE __attribute__((weak))
#endif
)";

constexpr const char *declareProfiling =
    R"(/* Records the GPU launches that follow, of every header that was built with --profile, in `bytes` of
 * device memory. Each launch traces `blocks` of its blocks, with room for `records` in each warp. A
 * 0 stands for the default: 256 MiB, 8 and 8192. */
void tritonc_profile_start(size_t bytes, uint32_t blocks, uint32_t records);
/* Waits for the device, writes a file for `tritonc profile` and stops recording. */
bool tritonc_profile_save(const char *path);

)";

/// For the warnings that no text which is both C and C++ can avoid.
constexpr const char *pushWarnings = R"(#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wfloat-equal"
#pragma GCC diagnostic ignored "-Wmissing-declarations"
#pragma GCC diagnostic ignored "-Woverlength-strings"
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wswitch-default"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#else
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#endif

)";
constexpr const char *popWarnings = "#pragma GCC diagnostic pop\n";

std::string digest(llvm::ArrayRef<llvm::StringRef> parts, size_t digits) {
  llvm::BLAKE3 hasher;
  for (llvm::StringRef part : parts)
    hasher.update(part);
  return llvm::toHex(hasher.final(), /*LowerCase=*/true).substr(0, digits);
}

/// Gives each private name of the launcher a version, so that headers from different releases can
/// meet in one file or program.
std::string versionNames(llvm::StringRef text) {
  using namespace launcher;
  static const std::string version =
      digest({arithmetic, checks, query, launcher::system, core, cuda, hip, cpu, fill, call}, 6);
  std::string result;
  bool isInString = false;
  for (size_t at = 0; at < text.size(); ++at) {
    bool startsWord = at == 0 || !(llvm::isAlnum(text[at - 1]) || text[at - 1] == '_');
    llvm::StringRef start = text.substr(at, 4);
    if (startsWord && !isInString && (start == "trc_" || start == "TRC_")) {
      result += start.str() + version;
      at += 3;
    }
    result += text[at];
    if (isInString && text[at] == '\\')
      result += text[++at];
    else if (text[at] == '"' || text[at] == '\n')
      isInString = !isInString && text[at] == '"';
  }
  return result;
}

/// Defines a symbol as the image's bytes, of which the linker keeps one copy. Assembly compiles far
/// faster than an array does, but on Windows it cannot return to the compiler's section.
void writeCode(CodeWriter &out, const std::string &symbol, std::string image) {
  image.resize(llvm::alignTo(image.size() + 1, 8));
  out.line("#ifdef _WIN32");
  out.line("#define TRITONC_WORDS(...) __VA_ARGS__,");
  out.text += "#ifdef __cplusplus\nextern \"C\"\n#endif\n";
  out.text += "__attribute__((selectany, aligned(64))) const uint64_t " + symbol + "[] = {\n";
  out.line("#else");
  out.line(R"(#define TRITONC_WORDS(...) ".quad " #__VA_ARGS__ "\n")");
  out.line("__asm__(\".ifndef {}\\n\"", symbol);
  out.line(R"(  ".pushsection .rodata.{0},\"aG\",%progbits,{0},comdat\n")", symbol);
  out.line(R"(  ".weak {0}\n.hidden {0}\n")", symbol);
  out.line(R"(  ".balign 64\n{}:\n")", symbol);
  out.line("#endif");
  constexpr size_t bytesPerLine = 64;
  for (size_t start = 0; start < image.size(); start += bytesPerLine) {
    out.text += "TRITONC_WORDS(";
    for (size_t at = start; at < std::min(start + bytesPerLine, image.size()); at += 8)
      fmt::format_to(std::back_inserter(out.text), "{:#x},",
                     llvm::support::endian::read64le(&image[at]));
    out.text.back() = ')';
    out.text += '\n';
  }
  out.text += "#ifdef _WIN32\n};\n#else\n";
  out.line(R"(  ".type {0},%object\n.size {0},{1}\n")", symbol, image.size());
  out.line(R"(  ".popsection\n.endif");)");
  out.line("#endif");
}

class HeaderWriter {
public:
  HeaderWriter(const LaunchPlan &plan, llvm::ArrayRef<HostPlan> hostFunctions, llvm::StringRef stem,
               bool split, llvm::ArrayRef<std::map<std::string, std::string>> marks)
      : plan(plan), stem(stem), split(split), marks(marks) {
    std::string manifest = generateManifest(plan, hostFunctions);
    std::vector<llvm::StringRef> parts = {manifest, launcher::core};
    for (const TargetPlan &target : plan.targets)
      parts.emplace_back(target.image);
    for (const auto &ofTarget : marks)
      llvm::append_range(parts, llvm::make_second_range(ofTarget));
    id = digest(parts, 12);
    for (auto [number, function] : llvm::enumerate(plan.functions)) {
      stubs.emplace_back(plan, function, id);
      if (!isLaunchedByHost(number, hostFunctions))
        declare(*kernels.emplace_back(&stubs.back()));
    }
    for (const HostPlan &function : hostFunctions)
      declare(hostStubs.emplace_back(plan, function, id));
  }

  GeneratedCode run(Bindings bindings) const {
    CodeWriter header, source;
    header.comment(describeFile());
    header.line("#ifndef TRITONC_{}_H", id);
    header.line("#define TRITONC_{}_H\n", id);
    header.text += paste(launcher::types);
    if (!hostStubs.empty())
      header.text += paste(launcher::tensor);
    if (!kernels.empty())
      header.text += paste(launcher::variant);
    withoutMacros(header, [&] { writeInterface(header); });
    header.comment("The rest is the implementation.");
    header.blank();
    header.text += pushWarnings + paste(launcher::status);
    if (llvm::any_of(functions, [](const auto &declared) { return declared[0].isAlwaysInline; }))
      withoutMacros(header, [&] { writeDefinitions(header, /*alwaysInline=*/true); });
    if (!kernels.empty())
      writeQueries(header);
    if (split) {
      source.comment(
          fmt::format("The implementation of {}.h. Generated by tritonc; do not edit.", stem));
      source.text += exportStatusString;
      source.line("#include \"{}.h\"\n", stem);
      source.text += pushWarnings;
      writeImplementation(source);
      source.text += popWarnings;
    } else {
      writeImplementation(header);
    }
    header.text += popWarnings;
    header.line("#endif");
    Interface interface{plan, stem, id, listLinks(), kernels, hostStubs};
    return {std::move(header.text), std::move(source.text),
            bindings.rust ? generateRust(interface) : "",
            bindings.tvmFfi ? generateTvmFfi(interface) : ""};
  }

private:
  template <typename AnyStub>
  void declare(const AnyStub &stub) {
    functions.push_back(listPublicFunctions(stub));
    comments.push_back(describe(stub));
  }

  bool has(Backend backend) const {
    return llvm::any_of(plan.targets, [&](const TargetPlan &t) { return t.backend == backend; });
  }

  std::string listLinks() const {
    std::vector<std::string> links;
    if (split)
      links.push_back(stem + ".c");
    for (const TargetPlan &target : plan.targets)
      if (target.backend == Backend::Cpu)
        links.push_back(target.file);
    links.emplace_back("-ldl -pthread");
    if (llvm::any_of(hostStubs, [](const HostStub &stub) { return stub.function.callsLibrary(); }))
      links.emplace_back("-lm");
    return llvm::join(links, " ");
  }

  std::string describeFile() const {
    auto targets = llvm::map_range(plan.targets, [](const TargetPlan &t) { return t.name; });
    return fmt::format("The kernels of {}, built for {}.\nGenerated by tritonc " TRITONC_VERSION
                       "; do not edit. Link with {}.",
                       plan.source, llvm::join(targets, ", "), listLinks());
  }

  /// Any parameter's name may be a macro of the C library or of the including file, as `EINVAL` is.
  void withoutMacros(CodeWriter &out, llvm::function_ref<void()> write) const {
    std::set<std::string> names;
    for (const Stub &stub : stubs)
      for (const CParameter &slot : stub.slots)
        names.insert(slot.name);
    for (const HostStub &stub : hostStubs)
      for (const std::string &name : stub.list(/*withTypes=*/false))
        names.insert(name);
    names.erase("defined");
    for (const std::string &name : names) {
      out.line("#pragma push_macro(\"{}\")", name);
      out.line("#undef {}", name);
    }
    out.blank();
    write();
    for (const std::string &name : names)
      out.line("#pragma pop_macro(\"{}\")", name);
    out.blank();
  }

  /// With `--split`, callers link to a symbol that is named by the header's contents, so that they
  /// cannot be bound to another library's function of the same name.
  bool hasOwnSymbol(const PublicFunction &function) const {
    return split && !function.isAlwaysInline;
  }

  std::string getSymbol(const PublicFunction &function) const { return function.name + "_" + id; }

  /// Gives the functions that stay inline a symbol too, for callers that do not use the header.
  void writeInlineSymbols(CodeWriter &out) const {
    for (const std::vector<PublicFunction> &declared : functions) {
      for (const PublicFunction &function : declared) {
        if (!function.isAlwaysInline)
          continue;
        out.list(fmt::format("{} {}({}", function.result, getSymbol(function),
                             function.parameters.empty() ? "void" : ""),
                 function.parameters, ") {");
        function.body(out);
        out.line("}}\n");
      }
    }
  }

  /// Also exports each function under its plain name.
  void writeAliases(CodeWriter &out) const {
    for (const std::vector<PublicFunction> &declared : functions)
      for (const PublicFunction &function : declared)
        if (split)
          out.line(
              R"(extern __typeof__({0}) tritonc_plain_{1} __asm__("{0}") __attribute__((alias("{1}")));)",
              function.name, getSymbol(function));
  }

  void writeSignature(CodeWriter &out, const PublicFunction &function, llvm::StringRef tail) const {
    const char *linkage = hasOwnSymbol(function) ? "" : "TRITONC_INLINE ";
    const char *gap = function.result.ends_with('*') ? "" : " ";
    out.list(fmt::format("{}{}{}{}({}", linkage, function.result, gap, function.name,
                         function.parameters.empty() ? "void" : ""),
             function.parameters, tail);
  }

  void declareQueries(CodeWriter &out, const Stub &kernel) const {
    for (const PublicFunction &query : listVariantQueries(kernel)) {
      if (!query.comment.empty())
        out.comment(query.comment);
      writeSignature(out, query, ");");
    }
  }

  void writeInterface(CodeWriter &out) const {
    out.text += openLinkage;
    for (auto [number, comment, declared] : llvm::enumerate(comments, functions)) {
      out.comment(comment);
      for (const PublicFunction &function : declared) {
        if (!function.comment.empty())
          out.comment(function.comment);
        // The plain name is left for the alias.
        std::string label = getSymbol(function) + (function.isAlwaysInline ? "_inline" : "");
        writeSignature(out, function, split ? ") __asm__(" + quote(label) + ");" : ");");
      }
      if (number < kernels.size())
        declareQueries(out, *kernels[number]);
      out.blank();
    }
    out.text += marks.empty() ? "" : declareProfiling;
    out.text += closeLinkage;
  }

  /// The definitions take their linkage from the declarations.
  void writeDefinitions(CodeWriter &out, bool alwaysInline) const {
    for (const std::vector<PublicFunction> &declared : functions) {
      for (const PublicFunction &function : declared) {
        if (function.isAlwaysInline != alwaysInline)
          continue;
        writeSignature(out, function, ") {");
        function.body(out);
        out.line("}}\n");
      }
    }
  }

  /// These stay in the header when it is split.
  void writeQueries(CodeWriter &out) const {
    CodeWriter code;
    code.text = paste(launcher::arithmetic) + paste(launcher::checks) + paste(launcher::query);
    code.text += openLinkage;
    withoutMacros(code, [&] {
      writeVariantFinders(code, kernels, id, split);
      for (const Stub *kernel : kernels) {
        for (const PublicFunction &query : listVariantQueries(*kernel)) {
          writeSignature(code, query, ") {");
          query.body(code);
          code.line("}}\n");
        }
      }
    });
    out.text += versionNames(code.text + closeLinkage);
  }

  std::string getCodeName(const TargetPlan &target) const {
    return fmt::format("tritonc_{}_{}", id, target.name);
  }

  void writeImages(CodeWriter &out) const {
    for (const TargetPlan &target : plan.targets) {
      if (target.backend == Backend::Cpu)
        continue;
      out.line("extern const uint64_t {}[] TRC_HIDDEN;", getCodeName(target));
      out.line("TRC_SHARED trc_module {}_modules[TRC_MAX_DEVICES] = TRC_ZERO;",
               getCodeName(target));
    }
    out.line("static const trc_image {}[] = {{", getImagesName(id));
    for (const TargetPlan &target : plan.targets) {
      bool isLinked = target.backend == Backend::Cpu;
      out.list("{",
               {fmt::format("&trc_{}_backend", getName(target.backend)), quote(target.name),
                target.isPortable ? "true" : "false", isLinked ? "NULL" : getCodeName(target),
                isLinked ? "NULL" : getCodeName(target) + "_modules"},
               "},");
    }
    out.line("}};\n");
  }

  void writeImplementation(CodeWriter &out) const {
    // MinGW shares an array between files only if its definition comes before any declaration.
    out.line("{}", ifHost);
    for (const TargetPlan &target : plan.targets)
      if (target.backend != Backend::Cpu)
        writeCode(out, getCodeName(target), target.image);
    out.line("#endif\n");

    CodeWriter code;
    if (kernels.empty()) // Else they came with the queries.
      code.text = paste(launcher::arithmetic) + paste(launcher::checks);
    code.text += paste(launcher::system) + paste(launcher::core);
    for (auto [backend, file] : {std::pair(Backend::Cuda, launcher::cuda),
                                 {Backend::Hip, launcher::hip},
                                 {Backend::Cpu, launcher::cpu}})
      if (has(backend))
        code.text += paste(file);
    if (llvm::any_of(plan.functions, std::mem_fn(&FunctionPlan::hasFills)))
      code.text += paste(launcher::fill);
    if (!hostStubs.empty())
      code.text += paste(launcher::call);
    if (!marks.empty())
      code.text += paste(launcher::recording) + paste(launcher::profile);
    code.text += openLinkage;
    writeImages(code);
    withoutMacros(code, [&] {
      for (const Stub &stub : stubs)
        writeDispatcher(code, stub, id, marks);
      for (const HostStub &stub : hostStubs)
        writeHostDispatcher(code, stub, stubs, id);
      if (!kernels.empty())
        writeProbe(code, kernels, id, split);
      writeDefinitions(code, /*alwaysInline=*/false);
      if (split)
        writeInlineSymbols(code);
    });
    code.text += closeLinkage;
    out.text += versionNames(code.text);

    out.line("{}", ifHost);
    writeAliases(out);
    out.line("#endif\n");
  }

  const LaunchPlan &plan;
  std::string stem;
  bool split;
  llvm::ArrayRef<std::map<std::string, std::string>> marks;
  std::string id;
  std::deque<Stub> stubs;
  /// Those of `stubs` that are declared.
  std::vector<const Stub *> kernels;
  std::deque<HostStub> hostStubs;
  /// For each stub that is declared.
  std::vector<std::vector<PublicFunction>> functions;
  std::vector<std::string> comments;
};

} // namespace

std::string paste(llvm::StringRef file) {
  size_t include = file.find("#include \"");
  return (file.take_front(include) + file.substr(include).split("\n\n").second + "\n").str();
}

std::string getImagesName(llvm::StringRef id) { return "tritonc_" + id.str() + "_images"; }

} // namespace headergen

GeneratedCode generateCode(const LaunchPlan &plan, llvm::ArrayRef<HostPlan> hostFunctions,
                           llvm::StringRef stem, bool split, Bindings bindings,
                           llvm::ArrayRef<std::map<std::string, std::string>> marks) {
  return headergen::HeaderWriter(plan, hostFunctions, stem, split, marks).run(bindings);
}

} // namespace tritonc
