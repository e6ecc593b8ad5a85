#pragma once

// The reduce primitive: combining contributions by destination, in the contract's order.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/list_bound.hpp"
#include "ops/kernels/positions.hpp"
#include "ops/kernels/problem.hpp"
#include "ops/kernels/sample.hpp"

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
/// nothing if there is a `gate` and that flag is raised.
void reduce_atomically(const Runtime& runtime, const ScatterProblem& problem, const int* gate);

// The rest are built for CPUs only.

/// `direct`: combines each contribution with the destination in place, in source order. That is
/// the contract's order as long as no list exceeds one run. It passes over bad indices.
void reduce_direct(const Runtime& runtime, const ScatterProblem& problem, KeySpans spans,
                   const Choice& choice);

/// `streamed`: a thread takes whole slices, or some rows of the only one, and passes once over the
/// contributions. A band of slices with a bad index is left alone.
void reduce_streamed(Runtime& runtime, const ScatterProblem& problem, const Choice& choice);

/// `chunked`: each of `count` threads streams a chunk of the list into cells of its own. It writes
/// nothing if an index is bad. All slices must share their indices.
void reduce_chunked(Runtime& runtime, const ScatterProblem& problem, Chunking chunking,
                    int64_t count);

/// `binned`: sorts contributions into ranges of destinations that fit in cache, then streams each
/// range. It writes nothing if an index is bad. All slices must share their indices.
void reduce_binned(Runtime& runtime, const ScatterProblem& problem, const Sample& sample,
                   const Choice& choice);

}  // namespace strew::detail
