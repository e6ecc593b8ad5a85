#pragma once

// The move primitive: an indexed copy that knows elements only by their size.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// `scalar`, `narrow`, `wide` and `strided`: a task copies consecutive rows of the result.
void move_rows(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
               const Choice& choice);

/// `scalar`, where `has_short_lists`.
void move_short_lists(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                      const Choice& choice);

/// `team`, and every strategy on a GPU: adjacent lanes copy adjacent words. Without indices it is a
/// plain copy, and without a table a fill.
void move_by_teams(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
                   int64_t word_bytes);

}  // namespace strew::detail
