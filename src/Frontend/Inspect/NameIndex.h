#ifndef TRITONC_FRONTEND_INSPECT_NAMEINDEX_H
#define TRITONC_FRONTEND_INSPECT_NAMEINDEX_H

#include "Frontend/Frontend.h"

namespace tritonc {

/// What a name stands for, as far as that is known with no signature.
struct Symbol {
  enum class Kind : uint8_t { Variable, Constant, Function, Class, Module };

  std::string name;
  Kind kind = Kind::Variable;
  /// Nowhere for what is built in.
  SourceRange definition = {};
  /// Of a constant.
  std::string value = {};
  /// Of a function, each as in `mask=None`.
  std::vector<std::string> parameters = {};
  std::string docstring = {};
};

/// Answers an editor's questions about the names of a file that has no syntax error. A path is a
/// dotted name, such as {"tl", "load"}, which stands at `offset`.
class NameIndex {
public:
  NameIndex(const SourceFile &file, const ProgramOptions &options, SourceManager &sources);
  ~NameIndex();

  std::optional<Symbol> find(llvm::ArrayRef<llvm::StringRef> path, uint32_t offset);
  /// What may follow the path and a dot; with an empty path, the names in scope. What only a kernel
  /// computes is taken for a tensor.
  std::vector<Symbol> list(llvm::ArrayRef<llvm::StringRef> path, uint32_t offset);

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace tritonc

#endif
