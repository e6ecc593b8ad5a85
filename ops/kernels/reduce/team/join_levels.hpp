#pragma once

// Joining the partial results of long lists with one launch for each level of runs, so that no lane
// folds more than 256 of them.

#include "ops/kernels/common/divider.hpp"
#include "ops/kernels/group/team/run_map.hpp"
#include "ops/kernels/launch/teams.hpp"

namespace strew::detail {

/// Partial results are stored as [slot][point]. A `Join` has the type `Partial`, `combine`, and
/// finish(list, point, result).
template <class Join>
struct JoinLevel {
  using Partial = typename Join::Partial;
  static constexpr int registers = threshold::most_lane_registers;  // it has few lanes

  Join join;
  RunMap runs;
  Partial* partials;
  Divider<int64_t> points;
  Divider<int64_t> span;  // the items of a list that one partial result stands for by now

  /// A list that has several partial results holds a multiple of `span` for each run of them.
  STREW_INLINE void operator()(int64_t item) const {
    const auto [multiple, point] = points.divide(item);
    const int64_t slots_apart = span.divisor() / run_length;
    const ListRun list = runs.list_of(runs.window_group[multiple * slots_apart]);
    const fixed_order::Level level{spans_for(list.length)};
    const Range run = level.run(multiple - spans_for(list.list.first));
    if (level.items == 1 || run.size() == 0) return;

    const int64_t step = slots_apart * points.divisor();
    Partial* const items = partials + first_slot(list.list.first) * points.divisor() + point;
    const Partial result = fixed_order::fold_run<threshold::fold_depth>(
        run, [&](int64_t i) STREW_LAMBDA { return items[i * step]; },
        [](const Partial& a, const Partial& b) STREW_LAMBDA { return Join::combine(a, b); });
    if (level.is_last()) return join.finish(list, point, result);
    items[run.first * step] = result;
  }

  [[nodiscard]] STREW_INLINE int64_t spans_for(int64_t items) const {
    return span.divide(items + span.divisor() - 1).quotient;
  }
};

/// It launches every level that a list may have, since asking the device would mean waiting for it.
template <class Join>
void join_by_levels(const Runtime& runtime, const RunMap& runs, typename Join::Partial* partials,
                    int64_t points, const Join& join) {
  for (int64_t span = run_length; runs.groups.may_reach(span); span *= run_length) {
    launch_lanes(
        runtime, KernelFamily::join, "strew::join_level", "column of partial results",
        divide_up(runs.groups.members, span) * points,
        JoinLevel<Join>{join, runs, partials, Divider<int64_t>(points), Divider<int64_t>(span)});
  }
}

}  // namespace strew::detail
