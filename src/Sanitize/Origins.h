#ifndef TRITONC_SANITIZE_ORIGINS_H
#define TRITONC_SANITIZE_ORIGINS_H

// What `--sanitize=nan` has in common for NaNs and for offsets that wrap.
//
// A kernel makes many of both in lanes that it throws away, so making one is no fault. The element
// gets a shadow that names its *origin*: the op, the index and the operands. Whatever is computed
// from it inherits that, and an access that meets one in a lane that it keeps writes it to the
// *record*, a few words of device memory that the host reads after the launch.

#include "Diagnostics/Diagnostics.h"
#include "Shadows.h"

namespace tritonc::sanitize {

/// An op that may be an origin, or an access that may meet one.
struct Site {
  enum class Kind : uint8_t { Function, Dot, Wrap, Access };
  enum class Operand : uint8_t { F32, F64, I32, U32, I64, U64 };

  Kind kind = Kind::Access;
  /// "this division", or for a wrap its operator.
  std::string name = {};
  /// Those that the shadow has room for, from the low bits of its second part on.
  llvm::SmallVector<Operand> operands = {};
  /// Of the tile that an origin's index is in.
  llvm::SmallVector<int64_t> shape = {};
  Diagnostic place = {};
};

/// What a float op has made.
enum class Made : uint8_t { NaN, Infinity, NegativeInfinity };

/// A bit of an origin: a minimum or a maximum has passed over a NaN that came from it.
constexpr uint64_t hidesNaN = 8;
/// A bit of an origin: its op is an exponential.
constexpr uint64_t isOfExponential = 16;

/// The sites of all kernels of a run, and their record.
class Origins {
public:
  /// A record starts as all ones.
  using Record = std::array<uint64_t, 11>;

  Origins(const SourceManager &sources, uint64_t recordAddress)
      : recordAddress(recordAddress), sources(sources) {}

  /// Gives the site's number. Any thread may call it.
  uint32_t add(Site site, mlir::Location location);
  /// The error that the record holds, if any.
  std::optional<Diagnostic> describe(const Record &record) const;

  const uint64_t recordAddress;

private:
  const SourceManager &sources;
  std::mutex mutex;
  std::vector<Site> sites;
};

/// Shadows whose first part is an origin, or zero, and whose other parts hold its operands.
class OriginShadows : public Shadows {
protected:
  OriginShadows(mlir::func::FuncOp kernel, unsigned parts, Origins &origins)
      : Shadows(kernel, parts, 64), origins(origins) {}

  /// The first part for elements that `op` has made. `made` is an i64 with a `Made`.
  Bits makeOrigin(mlir::Operation *op, Site site, Bits made);
  Bits hasOrigin(mlir::ValueRange shadow) { return Bits(builder, shadow[0]).isNonZero(); }
  /// For each element, the shadow whose origin comes first in the kernel.
  Values earliest(mlir::ValueRange a, mlir::ValueRange b);
  /// The earliest among the shadows of `values`, which have the shape of `model`.
  Values inherit(mlir::ValueRange values, mlir::Type model);
  Values keepIf(Bits condition, mlir::ValueRange shadow);
  /// Emits code that records the earliest origin in `shadow`, if there is any.
  void report(mlir::Operation *access, mlir::ValueRange shadow);

  static bool isAccess(mlir::Operation *op);
  /// Of an access. Nothing for a swap, which cannot have one.
  static std::optional<mlir::MutableOperandRange> findMask(mlir::Operation *access);
  Bits getMask(mlir::Operation *access);

private:
  void leaveCombiner(Values &shadow) override;
  Bits indicesOf(mlir::Type type);
  void writeRecord(uint32_t access, mlir::ValueRange shadow);

  Origins &origins;
};

} // namespace tritonc::sanitize

#endif
