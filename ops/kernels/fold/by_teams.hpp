#pragma once

// The driver of lists.hpp for teams. One launch folds every run. Then there is one for each level
// of the fixed order, in which a lane folds up to 256 partial results of one list, and stores the
// result over the first of them, where the next level reads it.

#include "ops/kernels/common/divider.hpp"
#include "ops/kernels/fold/lists.hpp"
#include "ops/kernels/group/team/run_map.hpp"
#include "ops/kernels/launch/teams.hpp"

namespace strew::detail {

template <class Join>
struct JoinLevel {
  using Partial = typename Join::Partial;
  static constexpr int registers = threshold::most_lane_registers;  // it launches few lanes

  Join join;
  RunMap runs;
  Partial* partials;
  Divider<int64_t> points;
  Divider<int64_t> width;
  Divider<int64_t> span;  // list items covered by one partial result at this level

  /// There is a lane for each point and each member whose number is a multiple of `span`. A list
  /// that still needs joining contains at least as many such members as it has runs at this level,
  /// so the lane of its n-th such member folds its n-th run.
  STREW_INLINE void operator()(int64_t item) const {
    const auto [multiple, point] = points.divide(item);
    const int64_t slots_apart = span.divisor() / run_length;
    const ListRun list = runs.list_of(runs.groups.maps.of_window[multiple * slots_apart]);
    const fixed_order::Level level{spans_for(list.length)};
    const Range run = level.run(multiple - spans_for(list.all_members.first));
    if (level.items == 1 || run.size() == 0) return;

    const int64_t step = slots_apart * points.divisor();
    Partial* const items = partials + first_slot(list.all_members.first) * points.divisor() + point;
    const Partial result = fixed_order::fold_run<threshold::fold_depth>(
        run, [&](int64_t i) STREW_LAMBDA { return items[i * step]; },
        [](const Partial& a, const Partial& b) STREW_LAMBDA { return Join::combine(a, b); });
    if (!level.is_last()) {
      items[run.first * step] = result;
      return;
    }
    const auto [slice, column] = width.divide(point);
    join.finish(list, slice, {column, column + 1}, &result);
  }

  [[nodiscard]] STREW_INLINE int64_t spans_for(int64_t items) const {
    return span.divide(items + span.divisor() - 1).quotient;
  }
};

/// fold(runs, partials) launches the kernel that folds the runs. Every level that the longest list
/// might need is launched, since reading its true length back would mean waiting for the device.
template <class Join, class Fold>
void fold_by_teams(Runtime& runtime, const Lists& lists, const Join& join, const Fold& fold) {
  if (lists.are_none()) return;
  const RunMap runs = map_runs(runtime, lists.groups, lists.own_items);
  auto* const partials = lists.take_partials<typename Join::Partial>(runtime.workspace);
  fold(runs, partials);
  for (int64_t span = run_length; runs.groups.may_have_group_of(span); span *= run_length) {
    launch_one_per_lane(runtime, KernelFamily::join, "strew::join_level",
                        "column of partial results",
                        divide_up(runs.groups.members, span) * lists.points(),
                        JoinLevel<Join>{join, runs, partials, Divider<int64_t>(lists.points()),
                                        Divider<int64_t>(lists.width), Divider<int64_t>(span)});
  }
}

}  // namespace strew::detail
