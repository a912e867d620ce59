#ifndef TRITONC_TILE_TRANSFORMS_SPECIALIZE_H
#define TRITONC_TILE_TRANSFORMS_SPECIALIZE_H

#include "Plan/HostExpr.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace tritonc::tile {

/// A copy of a kernel that is right for the launches that satisfy `guard`.
struct Specialization {
  /// Which accesses are as wide as they can be: all, only the factors of products and those of the
  /// deepest loop, or not even these.
  enum class Scope : uint8_t { Whole, Core, LeftOver };

  /// Simplified, and with the original's arguments.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  HostExpr guard = 1;
  std::string label;
  Scope scope = Scope::Whole;
  /// It is an unlikely guess, and a core variant follows whose guard holds whenever its own does.
  bool leavesRestToCore = false;
};

/// Variants of a kernel for aligned and unit-stride arguments, best first. The last one assumes
/// nothing, and is the only one if no assumption would widen an access. `module` need not be
/// simplified, and is left as it is.
std::vector<Specialization> specialize(mlir::ModuleOp module);

} // namespace tritonc::tile

#endif
