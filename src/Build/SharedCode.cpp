#include "SharedCode.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace tritonc {

/// The assembly with its symbol left out. Opcodes and strings stay, even if they spell the symbol.
static std::string eraseSymbol(llvm::StringRef assembly, const std::string &symbol) {
  std::string erased, parameter = symbol + "_param_";
  for (llvm::StringRef line : llvm::split(assembly, '\n')) {
    llvm::StringRef start = line.ltrim();
    bool declares = start.starts_with(".") || start.starts_with("//") || start.starts_with(";") ||
                    start.starts_with(symbol + ":");
    const std::string &name = declares && !line.contains('"') ? symbol : parameter;
    erased += llvm::join(llvm::split(line, name), "\1") + "\n";
  }
  return erased;
}

void SharedCode::share(llvm::StringRef target, llvm::StringRef kernel, CompiledEntry &compiled) {
  EntryPoint &entry = compiled.entry;
  // The driver keeps one limit of shared memory for each symbol.
  std::string key = fmt::format("{} {} {}\n{}", target.str(), kernel.str(), entry.sharedBytes,
                                eraseSymbol(compiled.code, entry.symbol));
  auto [first, isNew] = symbols.try_emplace(key, entry.symbol);
  if (isNew)
    return;
  entry.symbol = first->second;
  compiled.code.clear();
}

} // namespace tritonc
