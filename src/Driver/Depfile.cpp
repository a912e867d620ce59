// Make, Ninja and CMake agree on how to escape a space, and on little else. Ninja 1.11 has no way
// to spell `;` or `'`, Make reads `=` as an assignment, and CMake drops the escapes of `#` and `$`
// when it passes a rule on. All three follow symbolic links.

#include "Depfile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <fmt/format.h>

#include <filesystem>

namespace tritonc::driver {
namespace {

namespace fs = std::filesystem;

bool isPlain(llvm::StringRef path) {
  return llvm::all_of(path, [](char c) {
    return llvm::isAlnum(c) || !llvm::isASCII(c) || llvm::StringRef(" +,-./_").contains(c);
  });
}

/// As Make reads it. Ninja and CMake follow but for `=`, `;` and a target's `%`.
std::string escape(llvm::StringRef path, bool isTarget) {
  std::string escaped;
  for (char c : path) {
    if (c == '=')
      escaped += "$(firstword =)";
    else if (c == ';')
      escaped += R"(\\\;)";
    else if (c == '$')
      escaped += "$$";
    else if (c == ' ' || c == '#' || c == ':' || (c == '%' && isTarget))
      escaped += {'\\', c};
    else
      escaped += c;
  }
  return escaped;
}

/// The link is relative, so that a copy of the whole tree depends on its own files. It is named by
/// what it points to, so one that is there already is right.
llvm::Expected<std::string> linkTo(const fs::path &input, const fs::path &folder) {
  try {
    fs::create_directories(folder);
    fs::path destination =
        fs::relative(fs::absolute(input).parent_path(), folder) / input.filename();
    fs::path link = folder / fmt::format("{:016x}", llvm::xxh3_64bits(destination.string()));
    if (!fs::is_symlink(link))
      fs::create_symlink(destination, link);
    return (isPlain(link.string()) ? link : fs::proximate(folder) / link.filename()).string();
  } catch (const fs::filesystem_error &error) {
    return llvm::createStringError(fmt::format("cannot make a link to {} in {}: {}", input.string(),
                                               folder.string(), error.code().message()));
  }
}

} // namespace

llvm::Expected<std::string> makeDepfile(llvm::StringRef target, llvm::ArrayRef<std::string> inputs,
                                        llvm::StringRef linkFolder) {
  std::string rule = escape(target, /*isTarget=*/true) + ":", linkRules;
  for (std::string input : inputs) {
    if (!isPlain(input)) {
      if (llvm::Error error = linkTo(input, linkFolder.str()).moveInto(input))
        return error;
      // If the link goes, Make then builds again and does not stop.
      linkRules += escape(input, /*isTarget=*/true) + ":\n";
    }
    rule += " \\\n  " + escape(input, /*isTarget=*/false);
  }
  return rule + "\n" + linkRules;
}

bool isDepfile(llvm::StringRef text) {
  auto [first, rest] = text.split('\n');
  return first.ends_with(".h: \\") && llvm::all_of(llvm::split(rest, '\n'), [](auto line) {
           return line.empty() || line.starts_with("  ") || line.ends_with(":");
         });
}

} // namespace tritonc::driver
