#pragma once

// A mean divides by the length of each list, and with include_self = false only the rows that have
// a list lose their own value. So for these an owner first counts its rows' contributions.

#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/reduce/cpu/direct/owners.hpp"

namespace strew::detail {

/// Both set `lengths[key]` for the keys in `rows`, and return the greatest.
int64_t count_lists(SegmentReader reader, Range rows, std::uint32_t* lengths);
int64_t count_lists(const Groups& groups, Range rows, std::uint32_t* lengths);

}  // namespace strew::detail
