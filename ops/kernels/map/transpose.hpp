#pragma once

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// Sets to[r * to_step + c] = from[c * from_step + r], on the calling thread. It prefetches the
/// rows that follow.
void transpose(void* to, int64_t to_step, const void* from, int64_t from_step, int64_t rows,
               int64_t columns, int64_t element_bytes);

/// For a copy on a CPU whose `columns` are adjacent in the destination, and whose `list` is
/// adjacent in the source, which is the problem's table.
void copy_transposed(const Runtime& runtime, const GatherProblem& problem);

}  // namespace strew::detail
