#pragma once

// The CPU strategies that reduce without sorting the indices, besides `direct`.

#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/resolve/sample.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// `binned`: partitions the contributions into bins whose destinations fit in cache, and reduces
/// each bin on one thread. It writes nothing if an index is bad. All slices must share their
/// indices. `list` maps a position to its row of the source.
void reduce_binned(Runtime& runtime, ScatterProblem problem, const StridedLoop& list,
                   const Sample& sample, const Choice& choice);

/// `streamed`, for slices of scalars: a thread takes bands of adjacent slices. It skips bad
/// indices.
void reduce_bands(Runtime& runtime, const ScatterProblem& problem, const Choice& choice);

/// `chunked`: each of `count` threads reduces one chunk of the list into private accumulators,
/// which are then merged. It writes nothing if an index is bad. All slices must share their
/// indices.
void reduce_chunked(Runtime& runtime, const ScatterProblem& problem, Chunking chunking,
                    int64_t count);

}  // namespace strew::detail
