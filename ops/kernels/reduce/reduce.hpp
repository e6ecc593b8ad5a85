#pragma once

// The kernels that combine contributions by destination. All but `atomic` follow the fixed order
// (docs/reproducibility.md): they fold each run of 256 items, and then join the partial results of
// any list that has several runs.
//
// A *member* is one contribution in a group, numbered by its place in `Groups::order`. The CPU
// strategies that need no groups are in cpu/streaming/reduce_unsorted.hpp.

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/policy/chooser.hpp"

namespace strew::detail {

// These reduce contributions that are already grouped by destination. The weighted forms multiply
// each member by its weight first.
void reduce_groups_by_tasks(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                            const Choice& choice);
void reduce_weighted_by_tasks(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                              const Weights& weights, const Choice& choice);
void reduce_groups_by_teams(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                            FoldKernel kernel);
void reduce_weighted_by_teams(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                              const Weights& weights, FoldKernel kernel);

/// Runs the strategies `scalar`, `narrow`, `wide`, `strided` and `team`.
inline void reduce_groups(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                          const Weights& weights, const Choice& choice) {
  const bool is_weighted = weights.data != nullptr;
  if (!choice.by_teams) {
    if (is_weighted) return reduce_weighted_by_tasks(runtime, problem, groups, weights, choice);
    return reduce_groups_by_tasks(runtime, problem, groups, choice);
  }
  if (is_weighted) return reduce_weighted_by_teams(runtime, problem, groups, weights, choice.fold);
  reduce_groups_by_teams(runtime, problem, groups, choice.fold);
}

/// The strategy `atomic`: lanes update the destination atomically, in no particular order. It
/// writes nothing if `bad_index_flag` is not null and the flag is set.
void reduce_atomically(const Runtime& runtime, const ScatterProblem& problem,
                       const int* bad_index_flag);

}  // namespace strew::detail
