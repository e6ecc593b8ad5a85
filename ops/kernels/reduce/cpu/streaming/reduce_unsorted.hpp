#pragma once

// The CPU strategies that reduce without sorting the indices first.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/reduce/cpu/streaming/duplicate_bound.hpp"
#include "ops/kernels/resolve/sample.hpp"

namespace strew::detail {

/// `direct`: combines each contribution with its destination in place, in source order. That equals
/// the fixed order as long as no list is longer than one run. It skips bad indices.
void reduce_direct(const Runtime& runtime, const ScatterProblem& problem, KeySpans spans,
                   const Choice& choice);

/// `streamed`: a thread takes whole slices, or a range of rows if there is only one slice, and
/// reads their contributions once into a streaming accumulator. A slice with a bad index is not
/// written, but others may be.
void reduce_streamed(Runtime& runtime, const ScatterProblem& problem, const Choice& choice);

/// `chunked`: each of `count` threads reduces one chunk of the list into private accumulators,
/// which are then merged. It writes nothing if an index is bad. All slices must share their
/// indices.
void reduce_chunked(Runtime& runtime, const ScatterProblem& problem, Chunking chunking,
                    int64_t count);

/// `binned`: partitions the contributions into ranges of destinations that fit in cache, and
/// reduces each range with a streaming accumulator. It writes nothing if an index is bad. All
/// slices must share their indices.
void reduce_binned(Runtime& runtime, const ScatterProblem& problem, const Sample& sample,
                   const Choice& choice);

}  // namespace strew::detail
