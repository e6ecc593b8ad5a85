#pragma once

// The kernels that reduce groups, in the fixed order (docs/reproducibility.md), and `atomic`. The
// CPU strategies that need no groups are in cpu/unsorted.hpp and cpu/direct.

#include "ops/kernels/fold/lists.hpp"
#include "ops/policy/choice.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {

struct CellsHandle;

// Each is in its own file, so that they compile in parallel.
void fold_narrow(Runtime& runtime, const GroupedProblem& problem, const Choice& choice);
void fold_wide(Runtime& runtime, const GroupedProblem& problem, const Choice& choice);
void fold_strided(Runtime& runtime, const GroupedProblem& problem, const Choice& choice);
void fold_weighted(Runtime& runtime, const GroupedProblem& problem, const Choice& choice);
void reduce_groups_by_teams(Runtime& runtime, const GroupedProblem& problem, FoldKernel kernel);
void reduce_weighted_by_teams(Runtime& runtime, const GroupedProblem& problem, FoldKernel kernel);

inline bool is_narrow(const Choice& choice) {
  return choice.strategy == Strategy::scalar || choice.strategy == Strategy::narrow;
}

/// Runs the strategies `scalar`, `narrow`, `wide`, `strided` and `team`.
inline void reduce_groups(Runtime& runtime, const GroupedProblem& problem, const Choice& choice) {
  const bool is_weighted = problem.weights.data != nullptr;
  if (choice.by_teams) {
    return (is_weighted ? reduce_weighted_by_teams : reduce_groups_by_teams)(runtime, problem,
                                                                             choice.fold);
  }
  // Only the source's stride matters to the inner loop.
  const auto fold = is_weighted                       ? fold_weighted
                    : is_narrow(choice)               ? fold_narrow
                    : problem.columns.step.dense == 1 ? fold_wide
                                                      : fold_strided;
  fold(runtime, problem, choice);
}

/// The same for groups of contiguous rows that another CPU strategy produced. `label` names its
/// tasks in tuning records.
inline void reduce_packed_groups(Runtime& runtime, const GroupedProblem& problem,
                                 const char* label) {
  const int64_t width = problem.columns.extent;
  const int64_t row_cost = width * size_of(problem.dtype) + threshold::row_overhead_bytes;
  reduce_groups(
      runtime, problem,
      {.strategy = width <= threshold::narrow_scatter_width ? Strategy::narrow : Strategy::wide,
       .grain = task_grain(runtime.device, problem.slices.size() * problem.groups.members, row_cost,
                           label),
       .lookahead = threshold::list_lookahead});
}

/// The strategy `atomic`: lanes update the destination atomically, in no particular order. It
/// writes nothing if `bad_index_flag` is not null and the flag is set.
void reduce_atomically(const Runtime& runtime, const ScatterProblem& problem,
                       const int* bad_index_flag);

/// The same for an exact sum of float32 or float64. The problem's offsets into the table are
/// numbers of cells.
void add_atomically_to_cells(const Runtime& runtime, const ScatterProblem& problem,
                             const CellsHandle& cells);

}  // namespace strew::detail
