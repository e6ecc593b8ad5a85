#pragma once

// The gather kernels: indexed copies that depend only on the size of an element, not its type.

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// The CPU strategies `scalar`, `narrow`, `wide` and `strided`. A task copies consecutive rows of
/// the result.
void move_rows(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
               const Choice& choice);

/// The CPU strategy `scalar`, for a problem for which `has_short_lists` holds.
void move_short_lists(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                      const Choice& choice);

/// The strategy `team`, and every strategy on a GPU: adjacent lanes copy adjacent words. If the
/// problem has no indices this is a plain copy, and if it has no table, a fill.
void move_by_teams(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                   int64_t word_bytes);

}  // namespace strew::detail
