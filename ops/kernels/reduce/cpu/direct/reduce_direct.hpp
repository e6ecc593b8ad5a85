#pragma once

// The strategy `direct`: `table[key] = combine(table[key], value)`, in source order. Each row of
// the table belongs to one thread, so no atomics are needed.

#include "ops/kernels/reduce/cpu/direct/owners.hpp"
#include "ops/kernels/reduce/cpu/direct/planned_segments.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// What is known of a scatter's indices before it starts.
struct KnownKeys {
  Survey survey{};
  const PlannedSegments* planned = nullptr;  ///< if set, the indices are not read at all
};

/// `list` maps a position to its row of the source. If an index is bad, the table may have
/// changed, unless its rows are copied and all slices share their indices.
void reduce_direct(Runtime& runtime, ScatterProblem problem, const StridedLoop& list,
                   const KnownKeys& known, const Choice& choice);

}  // namespace strew::detail
