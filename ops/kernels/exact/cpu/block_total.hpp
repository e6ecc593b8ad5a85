#pragma once

#include "ops/core/portable.hpp"
#include "strew/detail/long_sum.hpp"

namespace strew::detail {

inline constexpr int64_t total_block = 2048;

/// Adds at most `total_block` floats or doubles to `total`, exactly.
template <class Real>
void add_block(LongSum<double>& total, const Real* items, int64_t count);

}  // namespace strew::detail
