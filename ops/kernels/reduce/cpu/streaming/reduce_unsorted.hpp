#pragma once

// The CPU strategies that reduce without sorting the indices first.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/reduce/cpu/streaming/duplicate_bound.hpp"
#include "ops/kernels/resolve/sample.hpp"

namespace strew::detail {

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
