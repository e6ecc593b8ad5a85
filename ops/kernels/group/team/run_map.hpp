#pragma once

// Numbering the runs of all groups, so that a lane can find its run without a search.
//
// The members are cut into "windows" of 256, regardless of group boundaries. The first run of a
// list is identified by its group, and each later run by a window that starts inside the list.
// There are enough of those: a list of k runs contains the starts of at least k - 1 windows.

#include "framework/core/runtime.hpp"
#include "ops/kernels/group/runs.hpp"

namespace strew::detail {

struct RunMap {
  Groups groups;
  int64_t own;  ///< 1 if each list starts with an own value, else 0
  int64_t windows = 0;
  Positions window_group{};  ///< for each window, the group of its first member

  /// How many run numbers there are. Some are unused, and map to a run past the end of its list.
  [[nodiscard]] STREW_INLINE int64_t size() const { return windows + groups.count; }

  /// The run with this number. Windows are numbered first, as their runs tend to be the longest.
  STREW_INLINE ListRun operator[](int64_t number) const {
    const bool is_later = number < windows;
    ListRun run = list_of(is_later ? window_group[number] : number - windows);
    if (is_later)
      run.first_item = (number + 1) * run_length - round_up(run.all_members.first, run_length);
    run.members = members_of(run, own);
    return run;
  }

  [[nodiscard]] STREW_INLINE ListRun list_of(int64_t group) const {
    const Range list{groups.begin[group], groups.begin[group + 1]};
    return {group, list, list, 0, max(list.size() + own, 1)};
  }
};

/// Does not wait for the device.
RunMap map_runs(Runtime& runtime, const Groups& groups, int64_t own);

/// For each t from 0 to `tiles` inclusive, the number of groups that start before position t *
/// `tile_size` of the merge path (see runs.hpp).
Positions groups_before_tiles(Runtime& runtime, const Groups& groups, int64_t tiles,
                              int64_t tile_size);

}  // namespace strew::detail
