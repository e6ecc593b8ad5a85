#pragma once

// Small passes that derive one description of groups from another. Results are in the workspace.

#include <optional>

#include "framework/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/keys.hpp"

namespace strew::detail {

/// The groups that have members, with their keys. It blocks.
Groups without_empty_groups(Runtime& runtime, const Groups& groups);

/// The most members of any group. It blocks.
int64_t longest_group(Runtime& runtime, const Groups& groups);

/// For each of `count` list positions, the number of the group that has it. Those that no group
/// has are left undefined.
Positions group_of_each_position(Runtime& runtime, const Groups& groups, int64_t count);

/// values[places[i]] for each of `count` places.
Positions composed(Runtime& runtime, const Positions& values, const Positions& places,
                   int64_t count);

/// For each row up to and including `extent`, how many members the rows before it have.
Positions row_offsets(Runtime& runtime, const Groups& groups, int64_t extent);

/// Fills a vector of any integer type that holds the values.
void write_positions(const Runtime& runtime, const Tensor& to, const Positions& from);

/// Reads `count` offsets, which lie `step` apart, into `begin`. They must rise from 0 to the last
/// key of the reader; returns the first position at which they do not. It blocks.
std::optional<int64_t> read_offsets(Runtime& runtime, const KeyReader& reader, int64_t step,
                                    int64_t count, const Positions& begin);

}  // namespace strew::detail
