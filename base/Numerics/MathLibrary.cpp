#include "Numerics/MathLibrary.h"

#include "LibraryFunctions.h"

#include "llvm/ADT/StringMap.h"

namespace tritonc::numerics {
namespace {

using namespace library;

struct Entry {
  const char *name;
  unsigned arity;
  uint64_t (*call)(Arguments);
};

constexpr Entry entries[] = {
#define FUNCTION(name, arity, result)                                                              \
  {#name, arity, [](Arguments x) -> uint64_t { return result; }},
#include "LibraryFunctions.def"
};

} // namespace

const LibraryFunction *findLibraryFunction(llvm::StringRef name) {
  static const auto table = [] {
    llvm::StringMap<LibraryFunction> functions;
    for (const Entry &entry : entries)
      functions[entry.name] = {entry.arity, entry.call};
    return functions;
  }();
  auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

} // namespace tritonc::numerics
