#pragma once

// The CPU strategies that reduce scalars into accumulators, without sorting the indices first.

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/policy/chooser.hpp"

namespace strew::detail {

/// `streamed`: a thread takes whole slices, and reads their contributions once into a streaming
/// accumulator. A slice with a bad index is not written, but others may be.
void reduce_streamed(Runtime& runtime, const ScatterProblem& problem, const Choice& choice);

/// `chunked`: each of `count` threads reduces one chunk of the list into private accumulators,
/// which are then merged. It writes nothing if an index is bad. All slices must share their
/// indices.
void reduce_chunked(Runtime& runtime, const ScatterProblem& problem, Chunking chunking,
                    int64_t count);

}  // namespace strew::detail
