#ifndef TRITONC_TILE_ANALYSIS_INDEXFACTS_H
#define TRITONC_TILE_ANALYSIS_INDEXFACTS_H

#include "mlir/IR/Types.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/ConstantRange.h"

#include <optional>

namespace tritonc::tile {

/// The largest divisibility that is tracked. Zero has it.
inline constexpr int64_t kMaxDivisibility = int64_t{1} << 30;

/// What holds along one axis of a tile. Every number is a power of two, and a run of length n
/// starts at an index that is a multiple of n:
///
///   [12, 13, 14, 15, 32, 33, 34, 35]    contiguity 4, divisibility 4, constancy 1
///   [ 8,  8,  8,  8, 24, 24, 24, 24]    contiguity 1, divisibility 8, constancy 4
struct AxisFacts {
  /// Within runs of this length each element is one more than the last, modulo the type's range.
  /// Pointers advance by one element.
  int64_t contiguity = 1;
  /// Divides the first element of each contiguous run. For pointers it counts bytes.
  int64_t divisibility = 1;
  /// Within runs of this length all elements are equal.
  int64_t constancy = 1;
  /// The contiguity if no index overflowed, wrapped or was clamped. A guess, for choosing layouts.
  int64_t likelyContiguity = 1;

  bool operator==(const AxisFacts &) const = default;
};

/// What holds for a scalar or a tile whenever it is computed.
struct IndexFacts {
  /// Empty for a scalar.
  llvm::SmallVector<AxisFacts, 2> axes;
  /// Divides every element. For pointers it counts bytes.
  int64_t divisibility = 1;
  /// The distance between contiguous elements: 1, or the size of a pointer's pointee.
  int64_t unit = 1;
  /// Holds every element. Full for anything but integers.
  llvm::ConstantRange range = llvm::ConstantRange::getFull(64);

  /// What is true of every value of the type.
  static IndexFacts unknown(mlir::Type type);
  /// What is true of a value that is wholly `a` or wholly `b`.
  static IndexFacts either(const IndexFacts &a, const IndexFacts &b);

  /// Divides the elements whose index along `axis` is a multiple of `run`.
  int64_t divisibilityAt(unsigned axis, int64_t run) const;
  /// The value of every element, sign-extended, if there is only one.
  std::optional<int64_t> constant() const;
  bool isNonNegative() const { return range.isAllNonNegative(); }
  /// Whether it is likely contiguous along some axis.
  bool hasRuns() const;

  bool operator==(const IndexFacts &) const = default;
};

/// The size in memory of what a pointer, or a tile of pointers, points to.
int64_t pointeeBytes(mlir::Type pointers);

/// The largest power of two, up to kMaxDivisibility, that divides `value`.
int64_t divisibilityOf(int64_t value);

} // namespace tritonc::tile

#endif
