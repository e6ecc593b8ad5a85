#pragma once

// Running the strategy `atomic`. Both functions throw for a bad index, and then leave the table's
// own values unchanged.

#include "ops/kernels/problem/problem.hpp"
#include "ops/selection/index_resolver.hpp"

namespace strew::detail {

void reduce_in_any_order(Runtime& runtime, const Tensor& table, const IndexResolver& resolver,
                         ScatterProblem problem);

/// An exact sum, through a cell for each element (strew/detail/shared_cells.hpp). Returns false,
/// with the own values unchanged, if the cells have lost bits that might affect a result.
[[nodiscard]] bool try_sum_in_cells(Runtime& runtime, const Tensor& table,
                                    const IndexResolver& resolver, ScatterProblem problem);

}  // namespace strew::detail
