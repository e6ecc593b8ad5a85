#pragma once

// The exact sums that need no groups and run on every backend.

#include "framework/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "strew/detail/digit_cells.hpp"

namespace strew::detail {

/// The sum of a vector of real floats, each times its weight if there are any. It blocks.
LongSum<double> exact_total(Runtime& runtime, const ConstTensor& values, const Weights& weights);

/// Adds the cells to their elements of a table of float32 or float64, which `elements` locates, and
/// empties them. It blocks, and returns the troubles; if there are any, the table is unchanged.
int write_digit_cells(const Runtime& runtime, const DigitCells& cells, const StridedLoop& elements,
                      void* table, DType dtype);

}  // namespace strew::detail
