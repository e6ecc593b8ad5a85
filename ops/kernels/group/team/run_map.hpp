#pragma once

// Numbering the runs of groups, so that a lane finds its own without a search. A window is 256
// consecutive members. A list with k runs holds the starts of at least k - 1 windows, which stand
// for its later runs; its group stands for the first.

#include "framework/core/runtime.hpp"
#include "ops/kernels/group/runs.hpp"

namespace strew::detail {

struct RunMap {
  Groups groups;
  int64_t own;  ///< items, 0 or 1, that come before the members of a list
  int64_t windows = 0;
  Positions window_group{};  ///< the group that has the first member of each

  /// Some numbers stand for no run.
  [[nodiscard]] STREW_INLINE int64_t size() const { return windows + groups.count; }

  /// Windows come first, as they are the most work.
  STREW_INLINE ListRun operator[](int64_t number) const {
    const bool is_later = number < windows;
    ListRun run = list_of(is_later ? window_group[number] : number - windows);
    if (is_later) run.item = (number + 1) * run_length - round_up(run.list.first, run_length);
    run.members = members_of(run, own);
    return run;
  }

  [[nodiscard]] STREW_INLINE ListRun list_of(int64_t group) const {
    const Range list{groups.begin[group], groups.begin[group + 1]};
    return {group, list, list, 0, max(list.size() + own, 1)};
  }
};

/// It does not wait for the device.
RunMap map_runs(Runtime& runtime, const Groups& groups, int64_t own);

/// For each of `tiles` + 1 multiples of `tile_size`, how many groups have their place before it.
Positions groups_before_tiles(Runtime& runtime, const Groups& groups, int64_t tiles,
                              int64_t tile_size);

}  // namespace strew::detail
