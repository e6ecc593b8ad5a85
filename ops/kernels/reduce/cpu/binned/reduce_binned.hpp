#pragma once

#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/resolve/sample.hpp"
#include "ops/policy/chooser.hpp"

namespace strew::detail {

/// The strategy `binned`: partitions the contributions into bins whose destinations fit in cache,
/// and reduces each bin on one thread. It writes nothing if an index is bad. All slices must share
/// their indices. `list` maps a position to its row of the source.
void reduce_binned(Runtime& runtime, ScatterProblem problem, const StridedLoop& list,
                   const Sample& sample, const Choice& choice);

}  // namespace strew::detail
