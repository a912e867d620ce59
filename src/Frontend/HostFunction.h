#ifndef TRITONC_FRONTEND_HOSTFUNCTION_H
#define TRITONC_FRONTEND_HOSTFUNCTION_H

#include "Diagnostics/SourceManager.h"

#include <optional>

namespace tritonc {

/// A plain Python function that launches kernels, as its `def` describes it.
struct HostFunction {
  struct Parameter {
    std::string name;
    SourceRange range;
    /// A signature entry, if the annotation gives one.
    std::optional<SourceRange> type = {};
    /// It has a default, or is `*args`, `self` or an autograd function's `ctx`.
    bool isOptional = false;
    bool isStarred = false;
    bool isKeywordOnly = false;
  };

  enum class Convention : uint8_t {
    Plain,
    /// The first parameter is `self`, or the `ctx` of an autograd function.
    Method,
    Autograd,
    /// The parameters are the items of the one list that it takes.
    List,
  };

  bool takesReceiver() const {
    return convention == Convention::Method || convention == Convention::Autograd;
  }

  /// `name` or `Class.name`.
  std::string name;
  SourceRange range;
  std::string docstring = {};
  std::vector<Parameter> parameters = {};
  Convention convention = Convention::Plain;
  /// The config entry that the source itself implies, as the file of `torch.compile` does.
  const SourceFile *impliedEntry = nullptr;
};

} // namespace tritonc

#endif
