#pragma once

// Listing the positions of the keys that lie in a range.

#include "ops/kernels/common/read_ahead.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

/// A filter may write this many entries past the last position that it lists, so its output arrays
/// need that much padding.
inline constexpr int64_t filter_padding = 16;

struct Filtered {
  int64_t kept;
  std::uint32_t greatest;  ///< of all keys, as an unsigned number
};

/// Copies the keys that lie in `rows` to `kept`, and writes `first` + i to `positions` for each
/// such keys[i]. It prefetches `more` as it goes.
Filtered filter_in_range(const std::int32_t* keys, int64_t count, Range rows, std::int32_t first,
                         ReadAhead more, std::int32_t* kept, std::int32_t* positions);

}  // namespace strew::detail
