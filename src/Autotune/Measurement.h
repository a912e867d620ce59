#ifndef TRITONC_AUTOTUNE_MEASUREMENT_H
#define TRITONC_AUTOTUNE_MEASUREMENT_H

#include "Plan/Guards.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>
#include <string>
#include <vector>

namespace tritonc::autotune {

/// A speed, and the device's limit for it, or 0 if that is not known.
struct Rate {
  double value = 0;
  double limit = 0;
};

/// What `tritonc bench` found for one problem.
struct Measurement {
  std::string problem;
  std::string config;
  std::string variant;
  std::vector<SkippedVariant> skipped = {};
  double microseconds = 0;
  Rate gigabytes;
  /// If the problem counts its operations.
  std::optional<Rate> teraflops;
  unsigned registers = 0;
  unsigned spillBytes = 0;
  unsigned sharedBytes = 0;
  /// The share of a multiprocessor's warps that can be resident, on a GPU.
  std::optional<double> occupancy;
};

struct FunctionMeasurements {
  std::string function;
  std::vector<Measurement> problems;
};

/// An SVG image with one chart for each function: its speed over its problems.
std::string plot(llvm::StringRef device, llvm::ArrayRef<FunctionMeasurements> functions);

} // namespace tritonc::autotune

#endif
