#pragma once

// Exact sums of a plan's groups if all are short, such as the ghosts of a row or the elements at a
// node. Summing one list is bound by the latency of its additions, so each SIMD lane takes a
// different list. The groups are laid out for that as in a sliced ELLPACK matrix (SELL-C-sigma).

#include <mutex>
#include <vector>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

class ShortGroups {
 public:
  /// False for wide rows, which are better vectorised along their columns.
  static bool suit(const ScatterProblem& problem, const Groups& groups);

  /// The first call builds the layout, so every call must pass the same groups. No group may be
  /// empty. The layout adds about 5 bytes for each index and row to the plan.
  void sum(const Runtime& runtime, const ScatterProblem& problem, const Groups& groups) const;

 private:
  void lay_out(const Groups& groups) const;

  mutable std::once_flag once_;
  /// Batches of equally long groups. Each has that length, a key for each lane, and then for each
  /// member in turn a position for each lane.
  mutable std::vector<std::uint32_t> batches_;
  /// Where each window starts in `batches_`. Groups are sorted by length only within a window, to
  /// keep locality.
  mutable std::vector<int64_t> window_starts_;
};

}  // namespace strew::detail
