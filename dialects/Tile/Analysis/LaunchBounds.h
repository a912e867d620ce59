#ifndef TRITONC_TILE_ANALYSIS_LAUNCHBOUNDS_H
#define TRITONC_TILE_ANALYSIS_LAUNCHBOUNDS_H

#include "Plan/HostExpr.h"
#include "Tile/Analysis/Polynomial.h"

#include "mlir/IR/Value.h"

#include <deque>
#include <functional>

namespace tritonc::tile {

enum class Side : uint8_t { Lower, Upper };

inline Side opposite(Side side) { return side == Side::Lower ? Side::Upper : Side::Lower; }

/// An integer that polynomials are written in.
struct Symbol {
  enum class Kind : uint8_t {
    Host,   ///< The same in every program, and known before the launch.
    Device, ///< A scalar that only the running program knows.
    Lane,   ///< An index along one axis of a tile.
  };

  Kind kind = Kind::Device;
  int64_t min = 0;
  int64_t max = 0;
  int64_t divisibility = 1;
  /// A scalar of the kernel that equals it, if there is one.
  mlir::Value value = {};
  HostExpr host = 0;
  /// A bound that is tighter than `min` or `max`, if there is one. It is asked for only when
  /// needed, since finding it may add to the guard.
  std::function<std::optional<Polynomial>(Side)> findBound = {};
  /// Bounds may name symbols of lower depth, so those of higher depth are replaced first.
  unsigned depth = 0;
};

/// Proves inequalities over symbols by reducing them to conditions that the host checks at launch.
/// Every answer holds only where `guard()` does. A failed proof may leave the guard stronger.
class LaunchBounds {
public:
  /// Host symbols with equal expressions are one symbol.
  SymbolId add(Symbol symbol);
  Symbol &operator[](SymbolId id) { return entries[id].symbol; }

  /// The terms that have a symbol of `kind`.
  Polynomial part(const Polynomial &value, Symbol::Kind kind) const;
  bool isHost(const Polynomial &value) const;

  /// A polynomial in host symbols that `value` never passes.
  std::optional<Polynomial> bound(const Polynomial &value, Side side);
  /// For a guess, which must not become a condition: it may be false in every launch.
  bool isNonNegative(const Polynomial &value);
  bool requireNonNegative(const Polynomial &value);
  bool requireWithin(const Polynomial &value, int64_t min, int64_t max);
  /// `divisor` is a power of two.
  bool requireMultiple(const Polynomial &value, int64_t divisor);
  /// Takes `value >= 0` as given, where that bounds a device symbol which has no bound yet.
  void learnNonNegative(const Polynomial &value);

  /// Div, Rem, Min or Max of two polynomials in host symbols.
  std::optional<Polynomial> apply(HostExpr::Kind kind, const Polynomial &a, const Polynomial &b);
  /// A symbol for a polynomial in host symbols.
  std::optional<Polynomial> collapse(const Polynomial &value);
  /// A polynomial in host symbols, as an expression that cannot saturate.
  std::optional<HostExpr> toHost(const Polynomial &value);

  HostExpr guard() const;

private:
  struct Entry {
    Symbol symbol;
    /// What is true of a host symbol without the guard.
    int64_t givenMin = 0;
    int64_t givenMax = 0;
    std::array<std::optional<std::optional<Polynomial>>, 2> bounds = {};
  };
  struct Interval;

  Interval intervalOf(const Polynomial &value) const;
  std::optional<Polynomial> boundOf(SymbolId id, Side side);
  std::optional<Polynomial> replaceByBound(const Polynomial &value, SymbolId id, Side side);
  std::optional<Polynomial> addHost(const HostExpr &expr, const Interval &range);
  bool requireOfHost(const Polynomial &value);
  bool isLarge(const Polynomial &value) const;
  bool requireNonNegativeSymbols(const Polynomial &value);
  HostExpr sumOfTerms(const Polynomial &value, int sign) const;

  std::deque<Entry> entries;
  /// Polynomials in host symbols that the guard requires not to be negative.
  std::vector<Polynomial> conditions;
  HostExpr otherConditions = 1;
  unsigned recursion = 0;
};

} // namespace tritonc::tile

#endif
