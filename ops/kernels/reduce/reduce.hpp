#pragma once

// The reduce primitive: combining contributions by destination, in the contract's order.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

// These fold groups that are already formed; with weights, each member is multiplied by its own.
// Those by tasks are built for CPUs only.
void reduce_groups_by_tasks(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                            const Choice& choice);
void reduce_weighted_by_tasks(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                              const Weights& weights, const Choice& choice);
void reduce_groups_by_teams(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                            FoldKernel kernel);
void reduce_weighted_by_teams(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                              const Weights& weights, FoldKernel kernel);

/// `scalar`, `narrow`, `wide`, `strided` and `team`.
inline void reduce_groups(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                          const Weights& weights, const Choice& choice) {
  const bool is_weighted = weights.data != nullptr;
  if constexpr (!on_gpu) {
    if (!choice.by_teams) {
      if (is_weighted) return reduce_weighted_by_tasks(runtime, problem, groups, weights, choice);
      return reduce_groups_by_tasks(runtime, problem, groups, choice);
    }
  }
  if (is_weighted) return reduce_weighted_by_teams(runtime, problem, groups, weights, choice.fold);
  reduce_groups_by_teams(runtime, problem, groups, choice.fold);
}

/// `atomic`: each lane combines elements with the destination in place, in no order. It does
/// nothing if there is a `bad_index_flag` and that flag is raised.
void reduce_atomically(const Runtime& runtime, const ScatterProblem& problem,
                       const int* bad_index_flag);

}  // namespace strew::detail
