#pragma once

// The reduce primitive: combining contributions by destination, in the contract's order.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/positions.hpp"
#include "ops/kernels/problem.hpp"
#include "ops/kernels/sample.hpp"

namespace strew::detail {

/// `scalar`, `narrow`, `wide`, `strided` and `team`: folds groups that are already formed.
void reduce_groups(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                   const Choice& choice);

/// The same, with each member multiplied by its weight.
void reduce_weighted(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                     const Weights& weights, const Choice& choice);

/// `direct`: combines each contribution with the destination in place, in source order. That is
/// the contract's order as long as no list exceeds one run. It passes over bad indices.
void reduce_direct(const Runtime& runtime, const ScatterProblem& problem, const Choice& choice);

/// `streamed`: a thread takes whole slices, and passes once over the contributions of each.
/// A slice with a bad index is left alone.
void reduce_streamed(Runtime& runtime, const ScatterProblem& problem, const Choice& choice);

/// `binned`: sorts contributions into ranges of destinations that fit in cache, then streams each
/// range. It writes nothing if an index is bad. All slices must share their indices.
void reduce_binned(Runtime& runtime, const ScatterProblem& problem, const Sample& sample,
                   const Choice& choice);

}  // namespace strew::detail
