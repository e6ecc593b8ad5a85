#pragma once

// The move primitive: an indexed copy that knows elements only by their size.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/problem.hpp"
#include "ops/kernels/word.hpp"

namespace strew::detail {

/// `scalar`, `narrow`, `wide` and `strided`: a task copies consecutive rows of the result.
void move_rows(const Runtime& runtime, const GatherProblem& problem, const Pattern& fill,
               const Choice& choice);

/// `scalar`, where `has_short_lists`.
void move_short_lists(const Runtime& runtime, const GatherProblem& problem, const Pattern& fill,
                      const Choice& choice);

/// `team`: a lane copies one word.
void move_by_teams(const Runtime& runtime, const GatherProblem& problem, const Pattern& fill,
                   const Choice& choice);

}  // namespace strew::detail
