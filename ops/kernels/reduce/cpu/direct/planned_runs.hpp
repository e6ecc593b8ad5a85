#pragma once

// A plan for long lists makes each run of the fixed order a destination of its own, and numbers the
// runs in the order in which they begin. Then no list needs counting, and the indices are banded
// whatever they were before, so that each thread reads little more than its own part of the source.
// A second, small step folds each list's runs. If only a few lists are long, a plan does none of
// this, and each call counts.

#include <functional>
#include <vector>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

struct PlannedRuns {
  int64_t count = 0;
  std::vector<NarrowKey> own_rows{};  ///< [run]: the row whose own value it starts with, or -1
  /// The runs of each list, as groups: where a list starts in `order`, and the runs' numbers.
  std::vector<std::uint32_t> begin{};
  std::vector<std::uint32_t> order{};
  Positions keys{};  ///< of the lists; the plan's groups own them
};

/// Groups `count` keys that are below `extent`.
using SortKeys = std::function<Groups(const Positions& keys, int64_t count, int64_t extent)>;

/// Fills `runs` from the non-empty groups of `count` positions, and returns the run of each
/// position, in the workspace.
KeyList plan_runs(Runtime& runtime, const Groups& groups, int64_t count, const SortKeys& sort,
                  PlannedRuns& runs);

/// The same scatter into a new table, in the workspace, with a row for each run. Rows must be
/// contiguous.
ScatterProblem start_runs(Runtime& runtime, const ScatterProblem& problem, const PlannedRuns& runs);

/// Folds the rows of that table into the problem's.
void join_runs(Runtime& runtime, ScatterProblem problem, const ScatterProblem& by_runs,
               const PlannedRuns& runs);

}  // namespace strew::detail
