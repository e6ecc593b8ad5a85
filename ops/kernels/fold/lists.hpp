#pragma once

// The driver of every kernel that works on groups: reductions, exact sums, gradients and winners.
// It cuts the lists into runs, has a kernel fold them, and joins the partial results of the lists
// that have several runs. by_tasks.hpp does that on a CPU, and by_teams.hpp with teams.
//
// A *member* is one contribution in a group, and a *point* is one column of one slice. There is a
// list for each group and point. Partial results are stored as [slot][point].
//
// To join them, the driver takes a `Join`, which provides:
// - the type `Partial`, and a static `combine(a, b)` of two of them;
// - `finish(list, slice, columns, results)`, which stores the results of whole lists.

#include <cstdlib>

#include "ops/kernels/group/runs.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

struct Lists {
  Groups groups;
  int64_t own_items;  ///< 1 if each list starts with an own value, else 0
  int64_t slices;
  int64_t width;
  bool visits_empty = false;  ///< an empty group counts as a list of one zero

  [[nodiscard]] STREW_INLINE int64_t points() const { return slices * width; }
  [[nodiscard]] bool are_none() const {
    return groups.count == 0 || points() == 0 || (groups.members == 0 && !visits_empty);
  }

  /// Null if no list has several runs.
  template <class Partial>
  [[nodiscard]] Partial* take_partials(Workspace& workspace) const {
    if (!groups.may_have_group_of(run_length)) return nullptr;
    return workspace.take<Partial>(partial_slot_count(groups) * points());
  }
};

/// A scatter whose contributions are grouped by destination. Member m is row `groups.order[m]` of
/// the source, times its weight if there are any.
struct GroupedProblem : ScatterProblem {
  Groups groups{};
  Weights weights{};

  [[nodiscard]] STREW_INLINE int64_t points() const { return slices.size() * columns.extent; }
  [[nodiscard]] Lists lists() const {
    return {groups, own_items(), slices.size(), columns.extent, clears_empty};
  }

  /// Whether rows lie closer together in memory than the points of one row, as in LayoutLeft.
  [[nodiscard]] bool has_nearer_rows() const {
    const Offsets step = (columns.extent > 1 ? columns : slices.innermost()).step;
    return std::abs(key_stride) + std::abs(list.step.dense) <
           std::abs(step.table) + std::abs(step.dense);
  }
};

}  // namespace strew::detail
