#pragma once

// Cutting groups into the contract's runs, which are the unit of work: so a hot destination is
// shared among threads like any others. Tasks are cut from a line on which every group takes one
// place, and each member one more.

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

struct ListRun {
  int64_t group;
  Range list;      ///< all members of the group
  Range members;   ///< those in this run
  int64_t item;    ///< where in the list the run starts
  int64_t length;  ///< of the list, with its own value

  [[nodiscard]] STREW_INLINE bool is_whole_list() const {
    return fixed_order::Level{length}.is_last();
  }
};

STREW_INLINE int64_t merge_path_length(const Groups& groups) {
  return groups.count + groups.members;
}

/// How many places hold about `members` members.
inline int64_t grain_on_merge_path(const Groups& groups, int64_t members) {
  return members * divide_up(merge_path_length(groups), max(groups.members, 1));
}

/// The runs of a long list leave partial results, in the slots from this one on. It has at most
/// one run per half run of members, so lists never collide.
STREW_INLINE int64_t first_slot(int64_t begin) { return begin / (run_length / 2); }
STREW_INLINE int64_t slots_of(const Groups& groups) { return first_slot(groups.members); }

STREW_INLINE int64_t slot_of(const ListRun& run) {
  return first_slot(run.list.first) + run.item / run_length;
}

/// Those of the run that starts at `run.item`, in a list that begins with `own` other items.
STREW_INLINE Range members_of(const ListRun& run, int64_t own) {
  return {run.list.first + max(run.item - own, 0),
          min(run.list.first + run.item + run_length - own, run.list.last)};
}

/// The last group whose place is not after this one.
STREW_INLINE int64_t group_at(const Groups& groups, int64_t place) {
  int64_t low = 0;
  int64_t high = groups.count;
  while (place > 0 && high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (groups.begin[middle] + middle <= place ? low : high) = middle;
  }
  return low;
}

/// Calls visit(run) for each run that starts among the places. Lists begin with `own` items, 0 or
/// 1, that are no members. An empty group counts as a list of one if it is visited.
template <class Visit>
STREW_INLINE void for_each_run(const Groups groups, int64_t own, bool visits_empty, Range places,
                               const Visit& visit) {
  for (int64_t group = group_at(groups, places.first); group < groups.count; ++group) {
    const Range list{groups.begin[group], groups.begin[group + 1]};
    const int64_t start = list.first + group;
    if (start >= places.last) break;
    if (list.size() == 0 && !visits_empty) continue;
    ListRun run{group, list, list,
                start >= places.first ? 0 : round_up(places.first - start, run_length),
                max(list.size() + own, 1)};
    for (; run.item < run.length && start + run.item < places.last; run.item += run_length) {
      if (unlikely(!run.is_whole_list())) run.members = members_of(run, own);
      visit(run);
    }
  }
}

/// Joins the results of a list's runs, which are rows of `width` accumulators, into the first row.
/// `length` is that of the list.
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
