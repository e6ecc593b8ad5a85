#pragma once

// Numbering the runs of all groups, so that a lane can find its run without a search.
//
// The members are cut into "windows" of 256, regardless of group boundaries. The first run of a
// list is identified by its group, and each later run by a window that starts inside the list.
// There are enough of those: a list of k runs contains the starts of at least k - 1 windows.

#include "ops/core/runtime.hpp"
#include "ops/kernels/group/runs.hpp"

namespace strew::detail {

struct RunMap {
  Groups groups;
  int64_t own;          ///< 1 if each list starts with an own value, else 0
  int64_t windows = 0;  ///< 0 if no list has several runs

  /// How many run numbers there are. Some are unused, and map to a run past the end of its list.
  [[nodiscard]] STREW_INLINE int64_t size() const { return windows + groups.count; }

  /// The run with this number. Windows are numbered first, as their runs tend to be the longest.
  STREW_INLINE ListRun operator[](int64_t number) const {
    const bool is_later = number < windows;
    ListRun run = list_of(is_later ? groups.maps.of_window[number] : number - windows);
    if (is_later)
      run.first_item = (number + 1) * run_length - round_up(run.all_members.first, run_length);
    run.members = members_of(run, own);
    return run;
  }

  [[nodiscard]] STREW_INLINE ListRun list_of(int64_t group) const {
    return whole_list(groups, group, own);
  }

  /// One member, as a run of its own. The groups must have their map of windows.
  [[nodiscard]] STREW_INLINE ListRun member(int64_t number) const {
    const int64_t window = number / run_length;
    int64_t low = groups.maps.of_window[window];
    for (int64_t high = groups.maps.of_window[window + 1]; low < high;) {
      const int64_t middle = (low + high + 1) / 2;
      if (groups.begin[middle] <= number) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    ListRun run = list_of(low);
    run.members = {number, number + 1};
    run.first_item = number - run.all_members.first;
    return run;
  }
};

/// A plan maps the merge path in stretches of this length, which divides every tile size.
inline constexpr int64_t planned_stretch = 32;

/// How many entries the maps have. Each ends with one for the end of the groups.
inline int64_t window_entries(const Groups& groups) {
  return divide_up(groups.members, run_length) + 1;
}
inline int64_t stretch_entries(const Groups& groups, int64_t stretch) {
  return divide_up(merge_path_length(groups), stretch) + 1;
}

// These do not wait for the device. The first two launch nothing for the groups of a plan.

Groups with_window_map(Runtime& runtime, Groups groups);
RunMap map_runs(Runtime& runtime, const Groups& groups, int64_t own);

/// For stretches of this length of the merge path (see runs.hpp).
Positions map_stretches(Runtime& runtime, const Groups& groups, int64_t stretch);

}  // namespace strew::detail
