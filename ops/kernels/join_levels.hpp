#pragma once

// Joining the partial results of long lists with one launch for each level of runs, so that no lane
// folds more than 256 of them.

#include "ops/kernels/divider.hpp"
#include "ops/kernels/run_map.hpp"
#include "ops/kernels/teams.hpp"

namespace strew::detail {

/// Partial results are stored as [slot][point]. A `Join` has the type `Partial`, `combine`, and
/// finish(list, point, result).
template <class Join>
struct JoinLevel {
  using Partial = typename Join::Partial;
  static constexpr int registers = threshold::most_lane_registers;  // it has few lanes
  static constexpr int depth = threshold::fold_depth;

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
    const int64_t count = spans_for(list.length);
    const int64_t first = (multiple - spans_for(list.list.first)) * run_length;
    if (count == 1 || first >= count) return;

    const int64_t step = slots_apart * points.divisor();
    Partial* const run =
        partials + first_slot(list.list.first) * points.divisor() + first * step + point;
    const Partial result = fold(run, step, static_cast<int>(lesser(run_length, count - first)));
    if (count <= run_length) return join.finish(list, point, result);
    *run = result;
  }

  [[nodiscard]] STREW_INLINE int64_t spans_for(int64_t items) const {
    return span.divide(items + span.divisor() - 1).quotient;
  }

  STREW_INLINE static Partial fold(const Partial* run, int64_t step, int count) {
    Partial result = run[0];
    for (int next = 1; next < count; next += depth) {
      Partial loaded[depth];
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) loaded[d] = run[lesser(next + d, count - 1) * step];
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) {
        if (next + d < count) result = Join::combine(result, loaded[d]);
      }
    }
    return result;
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
