#pragma once

// The kernels of `bucketize` and `unique`, which turn values into indices.

#include <optional>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"

namespace strew::detail {

/// Writes to the int64 `result` how many boundaries lie below each element or, with `right`, not
/// above it. If a boundary is NaN or below the one before, it returns the position of the first
/// such, and writes nothing. Waits for the device.
std::optional<int64_t> find_buckets(Runtime& runtime, const Tensor& result,
                                    const ConstTensor& input, const ConstTensor& boundaries,
                                    bool right);

/// The elements of an integer vector, minus their minimum.
struct Distances {
  std::uint64_t* values;  ///< in the workspace
  std::uint64_t greatest;
};

/// Waits for the device.
Distances distances_from_least(Runtime& runtime, const ConstTensor& integers);

/// Returns values[i] >> bits, in the workspace.
Positions high_parts(Runtime& runtime, const std::uint64_t* values, int64_t count, int bits);

/// Replaces all but the low `bits` of values[i] with high[i].
void set_high_parts(const Runtime& runtime, std::uint64_t* values, int64_t count, int bits,
                    const Positions& high);

/// For each group, its size and the list position of its first member, in the workspace.
struct GroupHeads {
  Positions sizes;
  Positions firsts;
};
GroupHeads heads_of(Runtime& runtime, const Groups& groups);

}  // namespace strew::detail
