#pragma once

// Pure functions from a problem and a device to a strategy, its parameters and the reason. The
// rules of each strategy are in its file in strategies/.

#include "ops/policy/choice.hpp"

namespace strew::detail {

inline constexpr std::string_view tuned_reason = "tuned";

/// Why the strategy cannot run this problem; empty if it can.
std::string_view why_illegal(Direction direction, Strategy strategy, const Features& features);

/// `forced` overrides a tuning record, which overrides the heuristic. Throws ArgumentError if
/// `forced` is not legal. Scatters call this through `choose_scatter`, which finds their features.
Choice choose(Direction direction, const Features& features, const DeviceProfile& device,
              Strategy forced = Strategy::automatic);

/// The parameters of the sort that groups `count` keys below `extent`.
Choice choose_sort(int64_t count, int64_t extent, const DeviceProfile& device);

/// Whether a gather of strided rows into contiguous ones should first make a row-major copy of its
/// table, which has `table_size` elements.
bool prefers_packed_table(const Features& f, int64_t table_size, const DeviceProfile& device);

/// The number of owners for which a plan should store segments, or 0 if `direct` would not use
/// them. `f` describes its indices.
int64_t planned_owners(Features f, const DeviceProfile& device);

/// The most sums that the threads of an exact `chunked` may keep between them. It bounds their
/// memory by that of the operands.
int64_t exact_sum_budget(const Features& f);

}  // namespace strew::detail
