#pragma once

#include "framework/batch/spatter/trace.hpp"

namespace strew::detail {

/// Spatter's own loop, as a baseline. Each thread has `dense_stride` elements of `dense`. On one
/// thread it gives the reference result; on more, overlapping scatters race as Spatter's do.
void run_plain_loop(const Trace& trace, const double* source, double* destination, double* dense,
                    std::int64_t dense_stride, int threads);

}  // namespace strew::detail
