// Configs that differ by a step along one axis tend to run about as fast. So a config's speed is
// predicted as an average of the measured speeds, weighted by similarity. Suggestions go to each
// problem in turn, and take its best prediction, with a bonus for lying far from all that was
// tried.

#include "SearchModel.h"

#include <cmath>
#include <set>

namespace tritonc::autotune {

/// What an unexplored region is worth, as a share of the best speed so far.
static constexpr double explorationBonus = 0.5;
/// Each step along an axis multiplies the similarity by this.
static constexpr double stepSimilarity = 0.25;

/// Orders integers by value and everything else by its text.
using AxisValue = std::pair<int64_t, std::string>;

static std::map<std::string, AxisValue> axesOf(const TuningConfig &config) {
  std::map<std::string, AxisValue> axes = {{"num_warps", {config.numWarps, ""}},
                                           {"num_stages", {config.numStages, ""}}};
  for (const auto &[name, value] : config.constants)
    axes[name] =
        value.getIf<int64_t>() ? AxisValue(*value.getIf<int64_t>(), "") : AxisValue(0, value.str());
  return axes;
}

SearchModel::SearchModel(llvm::ArrayRef<TuningConfig> configs, size_t problems)
    : bestSpeeds(problems) {
  std::map<std::string, std::map<AxisValue, int>> ranks;
  for (const TuningConfig &config : configs)
    for (const auto &[name, value] : axesOf(config))
      ranks[name][value] = 0;
  for (auto &axis : llvm::make_second_range(ranks))
    for (auto [rank, entry] : llvm::enumerate(axis))
      entry.second = static_cast<int>(rank);
  for (const TuningConfig &config : configs) {
    Point &point = points.emplace_back();
    point.estimates.resize(problems);
    for (const auto &[name, value] : axesOf(config))
      point.ranks.push_back(ranks[name][value]);
  }
}

double SearchModel::similarity(const Point &a, const Point &b) {
  int steps = 0;
  for (auto [x, y] : llvm::zip(a.ranks, b.ranks))
    steps += std::abs(x - y);
  return std::pow(stepSimilarity, std::min(steps, 100));
}

std::optional<size_t> SearchModel::suggest() {
  size_t problem = turn++ % bestSpeeds.size();
  std::optional<size_t> best;
  double bestScore = 0;
  for (auto [index, point] : llvm::enumerate(points)) {
    auto [speed, weight] = point.estimates[problem];
    double predicted = speed > 0 ? speed / weight / bestSpeeds[problem] : 0;
    double score = predicted - explorationBonus * point.coverage;
    if (point.isOpen && (!best || score > bestScore))
      std::tie(best, bestScore) = std::pair(index, score);
  }
  if (!best)
    return std::nullopt;
  exclude(*best);
  for (Point &point : points)
    point.coverage = std::max(point.coverage, similarity(point, points[*best]));
  return best;
}

void SearchModel::observe(size_t config, size_t problem, std::optional<double> seconds) {
  double speed = seconds ? 1 / std::max(*seconds, 1e-9) : 0;
  bestSpeeds[problem] = std::max(bestSpeeds[problem], speed);
  for (Point &point : points) {
    double weight = similarity(point, points[config]);
    point.estimates[problem].speed += weight * speed;
    point.estimates[problem].weight += weight;
  }
}

} // namespace tritonc::autotune
