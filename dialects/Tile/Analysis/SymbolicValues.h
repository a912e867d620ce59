#ifndef TRITONC_TILE_ANALYSIS_SYMBOLICVALUES_H
#define TRITONC_TILE_ANALYSIS_SYMBOLICVALUES_H

#include "Tile/Analysis/IndexAnalysis.h"
#include "Tile/Analysis/LaunchBounds.h"

#include "mlir/IR/Builders.h"

namespace tritonc::tile {

/// The index along each axis of a tile: a lane symbol, or none on an axis of size 1.
using Lanes = llvm::SmallVector<std::optional<SymbolId>, 3>;

/// The claim that a polynomial is within the range of a signed integer of `bits` bits.
struct Fit {
  Polynomial value;
  unsigned bits = 32;
  /// The tile of integers that it is about, if any.
  mlir::Value tile = {};
};

/// An element of a tile of integers, modulo their range, or of pointers, in bytes.
struct Formula {
  Polynomial value;
  /// The formula is right for the elements where all of these hold. A mask may help to prove them.
  std::vector<Fit> fits = {};
  /// It is also right only where none of these is negative: elsewhere an index wraps or is clamped.
  std::vector<Polynomial> provisos = {};
};

/// An element of a mask, as a conjunction.
struct Conjunction {
  /// Each is a condition that it is not negative.
  std::vector<Polynomial> terms;
  /// Scalars of type i1.
  std::vector<mlir::Value> predicates;
  /// As for a formula.
  std::vector<Polynomial> provisos;
  /// False if the mask has further conditions, which were not understood.
  bool isComplete = true;
};

using ScalarBuilder = std::function<mlir::Value(mlir::OpBuilder &, mlir::Location)>;

/// The first element of a tile that has a formula, if its provisos hold there, from scalars alone.
mlir::Value buildFirstElement(mlir::OpBuilder &builder, mlir::Location location, mlir::Value tile);

/// The affine form of a kernel's integers, pointers and masks: polynomials in launch arguments,
/// tile indices, and the scalars that are not polynomials themselves. Each holds under the guard of
/// `bounds()`.
class SymbolicValues {
public:
  explicit SymbolicValues(const IndexAnalysis &indices) : indices(indices) {}
  SymbolicValues(const SymbolicValues &) = delete;

  LaunchBounds &bounds() { return symbols; }

  /// From now on, a tile of integers with no bounds is its first element, whatever that is, plus
  /// the steps along its axes. The caller must check at run time that none of `trustedFits` wraps.
  void assumeNoOverflowWithinTiles() { trustsTiles = true; }
  llvm::ArrayRef<Fit> trustedFits() const { return trusted; }

  /// From now on, the elements of `line` equal the symbol `lane` along whose axis they lie.
  void assumeEqual(mlir::Value line, SymbolId lane) { equated = {line, lane}; }
  /// From now on, this part of a mask is left to the caller.
  void assumeSet(mlir::Value mask) { assumedSet.insert(mask); }

  /// New symbols for the axes of a tile.
  Lanes lanesOf(mlir::Type type);

  std::optional<Formula> formulaOf(mlir::Value value, const Lanes &lanes);
  /// A formula with no `fits`, which equals the signed value of every element.
  std::optional<Formula> exactFormulaOf(mlir::Value value, const Lanes &lanes);
  Conjunction conjunctionOf(mlir::Value mask, const Lanes &lanes);
  /// A scalar predicate as the condition that a polynomial is not negative, for each of its
  /// conjuncts that is a comparison.
  std::vector<Polynomial> termsOfPredicate(mlir::Value predicate);

  bool require(const Fit &fit);
  /// Only for the differences within a tile, unless the type is so narrow that it may well wrap.
  bool requireOfSteps(const Fit &fit);
  /// As `LaunchBounds::requireMultiple`, but knows that a loop keeps the remainder of its start.
  bool requireMultiple(Polynomial value, int64_t divisor);
  /// A power of two that divides a polynomial with no lanes.
  int64_t knownDivisorOf(const Polynomial &value);
  /// The operands of the signed minimum that a device symbol stands for, if it is one.
  std::optional<std::array<Polynomial, 2>> minimumOf(SymbolId id);
  /// Polynomials that the bounds of the loops around `op` keep from being negative.
  std::vector<Polynomial> loopFacts(mlir::Operation *op);

  /// A function that builds the low bits of a polynomial from the kernel's values. It outlives this
  /// object. Null if a symbol has no such value.
  ScalarBuilder builderOf(const Polynomial &value, unsigned bits);

private:
  // Scalars, in SymbolicScalars.cpp.
  Polynomial scalar(mlir::Value value);
  Polynomial exactScalar(mlir::Value value);
  std::optional<Polynomial> expandScalar(mlir::Value value);
  std::optional<Polynomial> expandOnHost(mlir::Operation *op);
  std::optional<Polynomial> hostArgument(mlir::BlockArgument argument);
  Polynomial gridSize(unsigned axis);
  Polynomial opaque(mlir::Value value);
  Polynomial asFactor(mlir::Value value);
  std::optional<std::array<Polynomial, 2>> signedOperands(mlir::Operation *op);
  std::vector<Polynomial> weakenFact(const Polynomial &fact, SymbolId id);
  std::optional<Polynomial> findBound(mlir::Value value, Side side);
  std::optional<Polynomial> boundQuotient(const Polynomial &a, const Polynomial &b, Side side);
  std::optional<Polynomial> boundChoice(HostExpr::Kind kind, const Polynomial &a,
                                        const Polynomial &b, Side side, bool eitherSuffices);

  // Tiles, in SymbolicTiles.cpp.
  std::optional<Formula> fromFirstElement(mlir::Value tile, Formula formula);
  std::optional<Formula> expandTile(mlir::Operation *op, const Lanes &lanes);
  std::optional<Formula> expandArithmetic(mlir::Operation *op, const Lanes &lanes);
  std::optional<Formula> expandWrap(mlir::Operation *op, const Lanes &lanes);
  std::optional<Formula> expandSelect(mlir::Operation *op, const Lanes &lanes);
  std::optional<Formula> expandComparison(mlir::Value mask, const Lanes &lanes);

  /// Longer chains of ops are not followed.
  static constexpr unsigned kDeepestRecursion = 100;

  const IndexAnalysis &indices;
  LaunchBounds symbols;
  llvm::DenseMap<mlir::Value, Polynomial> scalars;
  llvm::DenseMap<mlir::Value, SymbolId> opaqueScalars;
  std::map<std::pair<const void *, Lanes>, std::optional<Formula>> tiles;
  std::pair<mlir::Value, SymbolId> equated = {};
  llvm::DenseSet<mlir::Value> assumedSet;
  unsigned recursion = 0;
  bool trustsTiles = false;
  std::vector<Fit> trusted;
};

} // namespace tritonc::tile

#endif
