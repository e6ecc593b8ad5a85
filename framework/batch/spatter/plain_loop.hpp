#pragma once

#include "framework/batch/spatter/trace.hpp"

namespace strew::detail {

/// Spatter's own loop, to compare with. Each thread has `dense_stride` elements of `dense`. With
/// one thread it defines the right result; with more, overlapping scatters race as Spatter's do.
void run_plain_loop(const Trace& trace, const double* source, double* destination, double* dense,
                    std::int64_t dense_stride, int threads);

}  // namespace strew::detail
