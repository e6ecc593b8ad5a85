#pragma once

// Exact sums of a plan's groups if all are short, such as the ghosts of a row or the elements at a
// node. One such list would wait for each addition, so each lane of a vector takes its own. The
// groups are laid out for that as in a sliced ELLPACK matrix (SELL-C-sigma).

#include <mutex>
#include <vector>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

class ShortGroups {
 public:
  /// Wider rows fill vectors by themselves.
  static bool suit(const ScatterProblem& problem, const Groups& groups);

  /// The first call lays the groups out, so all calls must pass the same. None is empty.
  void sum(const Runtime& runtime, const ScatterProblem& problem, const Groups& groups) const;

 private:
  void lay_out(const Groups& groups) const;

  mutable std::once_flag once_;
  /// Batches of equally long groups. Each has that length, a key for each lane, and then for each
  /// member in turn a position for each lane.
  mutable std::vector<std::uint32_t> batches_;
  /// Only neighbouring groups, those of one window, share a batch.
  mutable std::vector<int64_t> window_starts_;
};

}  // namespace strew::detail
