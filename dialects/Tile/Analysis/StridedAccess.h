#ifndef TRITONC_TILE_ANALYSIS_STRIDEDACCESS_H
#define TRITONC_TILE_ANALYSIS_STRIDEDACCESS_H

#include "Tile/Analysis/SymbolicValues.h"

#include "llvm/Support/Error.h"

namespace tritonc::tile {

/// An access whose axes have strides that the host knows, and whose mask is a set of bounds. Both
/// kinds of box start from this.
class StridedAccess {
public:
  StridedAccess(mlir::Value pointer, mlir::Operation *access, const IndexAnalysis &indices);

protected:
  static constexpr size_t kMostDims = 5;
  static constexpr int64_t kAlignment = 16;
  static constexpr int64_t kLargestStride = (int64_t{1} << 40) - 1;

  struct Dim {
    int axis = -1;
    int64_t size = 1;
    std::optional<SymbolId> lane = {};
    Polynomial stride = 0;
    Polynomial start = 0;
    /// From the mask, if it has an upper bound along this dimension.
    std::optional<Polynomial> extent = {};
    /// Whether the mask leaves out the negative coordinates.
    bool hasLowerBound = false;

    bool isMasked() const { return extent || hasLowerBound; }
  };

  static llvm::Error decline(const char *reason) { return llvm::createStringError(reason); }
  /// Fills in the members below.
  llvm::Error read(mlir::Value maskValue);

  mlir::Value pointer;
  mlir::Operation *access;
  int64_t elementBytes;
  bool isStore;
  SymbolicValues values;
  LaunchBounds &bounds;
  Lanes lanes;

  Formula address;
  Conjunction mask;
  /// Innermost first.
  llvm::SmallVector<Dim, kMostDims> dims;
  /// The part of the address that `dims` does not account for.
  Polynomial rest;

private:
  llvm::Error findStrides();
  llvm::Error resolveWraps();
};

} // namespace tritonc::tile

#endif
