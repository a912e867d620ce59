#ifndef TRITONC_AUTOTUNE_SEARCHMODEL_H
#define TRITONC_AUTOTUNE_SEARCHMODEL_H

#include "Config/FunctionSpec.h"

namespace tritonc::autotune {

/// Orders a space so that a sweep which is cut short has tried its most promising configs.
class SearchModel {
public:
  SearchModel(llvm::ArrayRef<TuningConfig> configs, size_t problems);

  /// Keeps a config out of the suggestions.
  void exclude(size_t config) { points[config].isOpen = false; }
  /// A config that has not been suggested yet. The first is the user's first.
  std::optional<size_t> suggest();
  /// `seconds` is empty for a config that failed.
  void observe(size_t config, size_t problem, std::optional<double> seconds);

private:
  /// The weighted sum of the speeds of measured configs, and the sum of the weights.
  struct Estimate {
    double speed = 0;
    double weight = 0;
  };
  struct Point {
    /// The rank of its value along each axis.
    std::vector<int> ranks;
    std::vector<Estimate> estimates;
    /// Its similarity to the nearest config that was suggested.
    double coverage = 0;
    bool isOpen = true;
  };

  static double similarity(const Point &a, const Point &b);

  std::vector<Point> points;
  /// For each problem, in launches a second.
  std::vector<double> bestSpeeds;
  size_t turn = 0;
};

} // namespace tritonc::autotune

#endif
