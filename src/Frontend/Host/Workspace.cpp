// Laying out a workspace by lifetime. Sizes are expressions, so allocations cannot be packed by
// offset. Instead, those that are never needed at once share a region as large as the largest:
//
//   steps     0 1 2 3
//   a  (4n)   x x          region 0: max(4n, 2n) = 4n
//   b  (n)      x x        region 1: n
//   c  (2n)       x x      region 0

#include "HostPath.h"

#include <numeric>

namespace tritonc::frontend {

std::vector<HostExpr> layOutWorkspace(ArrayRef<Lifetime> lifetimes, const Facts &facts,
                                      std::vector<size_t> &places) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  llvm::stable_sort(order,
                    [&](size_t a, size_t b) { return lifetimes[a].first < lifetimes[b].first; });

  std::vector<HostExpr> sizes;
  std::vector<size_t> busyUntil;
  places.resize(lifetimes.size());
  for (size_t index : order) {
    const Lifetime &lifetime = lifetimes[index];
    auto grown = [&](size_t region) {
      return facts.make(HostExpr::Kind::Max, {sizes[region], lifetime.bytes});
    };
    // A region of the same size is best, then one that need not grow.
    auto rank = [&](size_t region) {
      return sizes[region] == lifetime.bytes ? 0 : grown(region) == sizes[region] ? 1 : 2;
    };
    std::optional<size_t> best;
    for (size_t region = 0; region < sizes.size(); ++region)
      if (busyUntil[region] < lifetime.first && (!best || rank(region) < rank(*best)))
        best = region;
    if (!best) {
      best = sizes.size();
      sizes.push_back(lifetime.bytes);
      busyUntil.emplace_back();
    }
    sizes[*best] = grown(*best);
    busyUntil[*best] = lifetime.last;
    places[index] = *best;
  }
  return sizes;
}

} // namespace tritonc::frontend
