#pragma once

// Cutting groups into the contract's runs, which are the unit of work: so a hot destination is
// shared among threads like any others. Tasks are cut from a line on which every group takes one
// place, and each member one more.

#include "ops/kernels/intrinsics.hpp"
#include "ops/kernels/positions.hpp"
#include "ops/kernels/reducers.hpp"
#include "ops/kernels/walk.hpp"

namespace strew::detail {

struct ListRun {
  int64_t group;
  Range list;      ///< all members of the group
  Range members;   ///< those in this run
  int64_t item;    ///< where in the list the run starts
  int64_t length;  ///< of the list, with its own value

  [[nodiscard]] STREW_INLINE bool is_whole_list() const { return length <= run_length; }
};

STREW_INLINE int64_t places_of(const Groups& groups) { return groups.count + groups.members; }

/// How many places hold about `members` members.
inline int64_t grain_in_places(const Groups& groups, int64_t members) {
  return members * divide_up(places_of(groups), greater(groups.members, 1));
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
  return {run.list.first + greater(run.item - own, 0),
          lesser(run.list.first + run.item + run_length - own, run.list.last)};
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
                greater(list.size() + own, 1)};
    for (; run.item < run.length && start + run.item < places.last; run.item += run_length) {
      if (rarely(!run.is_whole_list())) run.members = members_of(run, own);
      visit(run);
    }
  }
}

/// Folds the partial results of a list, which are rows of `width`, level by level and into the
/// first of them.
template <class Acc, class Combine>
STREW_INLINE void join_partials(Acc* rows, int64_t length, int64_t width, Range columns,
                                const Combine& combine) {
  for (int64_t count = divide_up(length, run_length); count > 1;
       count = divide_up(count, run_length)) {
    for (int64_t item = 0; item < count; ++item) {
      Acc* const to = rows + item / run_length * width;
      const Acc* const from = rows + item * width;
      const bool starts_run = item % run_length == 0;
      for (int64_t c = columns.first; c < columns.last; ++c) {
        to[c] = starts_run ? from[c] : combine(to[c], from[c]);
      }
    }
  }
}

}  // namespace strew::detail
