#pragma once

// Cutting groups into the runs of the fixed order (docs/reproducibility.md). A run is the unit of
// work, so a destination with many contributions is shared among threads.
//
// Work is balanced as in merge-based SpMV. Tasks are equal parts of the "merge path", a sequence
// with one position for each group followed by one for each of its members. Group g is thus at
// position `begin[g] + g`.

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

/// One run of the list of a group.
struct ListRun {
  int64_t group;
  Range all_members;   ///< of the group
  Range members;       ///< those in this run
  int64_t first_item;  ///< where in the list the run starts
  int64_t length;      ///< of the list, including the own value if it has one

  [[nodiscard]] STREW_INLINE bool is_whole_list() const {
    return fixed_order::Level{length}.is_last();
  }
};

/// A group's list as one run. `own_items` is 1 if it starts with an own value, and else 0.
STREW_INLINE ListRun whole_list(const Groups& groups, int64_t group, int64_t own_items) {
  const Range list{groups.begin[group], groups.begin[group + 1]};
  return {group, list, list, 0, max(list.size() + own_items, 1)};
}

STREW_INLINE int64_t merge_path_length(const Groups& groups) {
  return groups.count + groups.members;
}

/// A list of several runs stores their partial results in consecutive slots. This is the first slot
/// of the list whose members start at `begin`. There is a slot for every half run of members, and
/// such a list never has more runs than that, so the slots of two lists never overlap.
STREW_INLINE int64_t first_slot(int64_t begin) { return begin / (run_length / 2); }
STREW_INLINE int64_t partial_slot_count(const Groups& groups) { return first_slot(groups.members); }

STREW_INLINE int64_t slot_of(const ListRun& run) {
  return first_slot(run.all_members.first) + run.first_item / run_length;
}

/// The members of the run that starts at `run.first_item`.
STREW_INLINE Range members_of(const ListRun& run, int64_t own_items) {
  return {
      run.all_members.first + max(run.first_item - own_items, 0),
      min(run.all_members.first + run.first_item + run_length - own_items, run.all_members.last)};
}

/// The last group that starts at or before this position of the merge path.
STREW_INLINE int64_t group_at(const Groups& groups, int64_t path_position) {
  int64_t low = 0;
  int64_t high = groups.count;
  while (path_position > 0 && high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (groups.begin[middle] + middle <= path_position ? low : high) = middle;
  }
  return low;
}

/// Calls visit(run) for each run that starts in this range of the merge path. Empty groups are
/// visited only if `visits_empty`, as lists of length 1.
template <class Visit>
STREW_INLINE void for_each_run(const Groups groups, int64_t own_items, bool visits_empty,
                               Range path_range, const Visit& visit) {
  for (int64_t group = group_at(groups, path_range.first); group < groups.count; ++group) {
    const Range list{groups.begin[group], groups.begin[group + 1]};
    const int64_t start = list.first + group;
    if (start >= path_range.last) break;
    if (list.size() == 0 && !visits_empty) continue;
    ListRun run{group, list, list,
                start >= path_range.first ? 0 : round_up(path_range.first - start, run_length),
                max(list.size() + own_items, 1)};
    for (; run.first_item < run.length && start + run.first_item < path_range.last;
         run.first_item += run_length) {
      if (unlikely(!run.is_whole_list())) run.members = members_of(run, own_items);
      visit(run);
    }
  }
}

/// Combines the partial results of a list's runs, in the fixed order, into the first of `rows`.
/// Each is a row of `width` accumulators. `length` is the length of the list.
template <class Acc, class Combine>
STREW_INLINE void join_partials(Acc* rows, int64_t length, int64_t width, Range columns,
                                const Combine& combine) {
  const auto add_row = [&](Acc* to, const Acc* from) STREW_LAMBDA {
    for (int64_t c = columns.first; c < columns.last; ++c) to[c] = combine(to[c], from[c]);
    return to;
  };
  // A run's result replaces its first row, so the items of each level lie farther apart.
  int64_t step = width;
  for (auto level = fixed_order::Level{length}.next(); level.items > 1; level = level.next()) {
    for (int64_t run = 0; run < level.runs(); ++run) {
      fixed_order::fold_run(
          level.run(run), [&](int64_t item) STREW_LAMBDA { return rows + item * step; }, add_row);
    }
    step *= run_length;
  }
}

}  // namespace strew::detail
