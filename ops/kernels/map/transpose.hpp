#pragma once

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// For a copy on a CPU whose `columns` are adjacent in the destination, and whose `list` is
/// adjacent in the source, which is the problem's table.
void copy_transposed(const Runtime& runtime, const GatherProblem& problem);

}  // namespace strew::detail
