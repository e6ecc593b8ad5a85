#pragma once

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"

namespace strew::detail {

/// (key, position) pairs, as two arrays of the same integer type.
struct Pairs {
  Positions keys;
  Positions positions;
};

/// A stable sort of `count` pairs by keys of `bits` bits. It overwrites `pairs` and `spare`, and
/// returns the one that has the result. The build picks CUB's, rocPRIM's or the portable one.
Pairs sort_pairs(Runtime& runtime, const Pairs& pairs, const Pairs& spare, int64_t count, int bits);

}  // namespace strew::detail
