#pragma once

// The exact sums that need no groups and run on every backend.

#include "ops/core/runtime.hpp"
#include "ops/kernels/exact/unrounded.hpp"
#include "strew/detail/shared_cells.hpp"

namespace strew::detail {

/// The sum of a vector of real floats, each times its weight if there are any. It blocks.
LongSum<double> exact_total(Runtime& runtime, const ConstTensor& values, const Weights& weights);

/// Empties the cells, which take `word_count` words with their pool, and copies `cells` to
/// `device_cells`.
void clear_cells(const Runtime& runtime, const SharedCells& cells, SharedCells* device_cells,
                 int64_t word_count);

/// Adds the cells to their elements of a table of float32 or float64, which `elements` locates, and
/// empties them unless it `keeps_sums`. It blocks, and returns the error flags. If there are any,
/// the table is unchanged, and the cells must be cleared. `device_cells` is the copy of `cells` in
/// device memory.
int write_cells(const Runtime& runtime, const SharedCells& cells, SharedCells* device_cells,
                DType dtype, const StridedLoop& elements, const WrittenCells& written, void* table,
                bool keeps_sums);

/// Reads cells without rounding, and leaves the extras unsorted. It blocks.
void read_cells(Runtime& runtime, const SharedCells& cells, SharedCells* device_cells, DType dtype,
                const CellRows& rows, UnroundedRows& sums);
/// Adds unrounded sums to the cells. The extras must be in host memory.
void add_to_cells(Runtime& runtime, const SharedCells& cells, SharedCells* device_cells,
                  DType dtype, const CellRows& rows, const SumsToAdd& sums);

}  // namespace strew::detail
