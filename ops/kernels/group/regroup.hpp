#pragma once

// Small passes that derive one description of groups from another. Results are in the workspace.

#include <optional>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/keys.hpp"

namespace strew::detail {

/// The non-empty groups, with their keys. May wait for the device.
Groups without_empty_groups(Runtime& runtime, const Groups& groups);

/// The size of the largest group. Waits for the device.
int64_t longest_group(Runtime& runtime, const Groups& groups);

/// For each of `count` list positions, the number of the group that contains it. The entries of
/// positions that are in no group are undefined.
Positions group_of_each_position(Runtime& runtime, const Groups& groups, int64_t count);

/// Returns values[places[i]] for i from 0 to count - 1.
Positions gather_positions(Runtime& runtime, const Positions& values, const Positions& places,
                           int64_t count);

/// CSR row offsets: for each row from 0 to `extent` inclusive, the number of members in earlier
/// rows.
Positions row_offsets(Runtime& runtime, const Groups& groups, int64_t extent);

/// Copies `from` into the vector `to`, which may have any integer type that can hold the values.
void write_positions(const Runtime& runtime, const Tensor& to, const Positions& from);

/// Reads `count` CSR offsets, which lie `step` apart, into `begin`. They must start at 0, never
/// decrease, and end at `reader.extent - 1`. Returns the first position that breaks this rule, if
/// any. Waits for the device.
std::optional<int64_t> read_offsets(Runtime& runtime, const KeyReader& reader, int64_t step,
                                    int64_t count, const Positions& begin);

}  // namespace strew::detail
