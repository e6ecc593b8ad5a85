#pragma once

// A selection's contributions, grouped by destination in a way that suits every layout.

#include <memory>
#include <vector>

#include "ops/kernels/common/positions.hpp"
#include "ops/selection/selection.hpp"

namespace strew::detail {

/// Keys count through `key_extents`, which has an entry for each dimension of the table, and list
/// positions through the dimensions of `shape` that have no table dimension; both row-major.
struct Grouping {
  Shape shape;
  Shape table_dims;
  Shape key_extents;
  Shape numbering;  ///< over `shape`: the strides of the position that a winner reports
  Groups groups;

  [[nodiscard]] int64_t positions() const;
};

/// Checks the indices and sorts them, unless a plan has. With `for_every_row`, a plan gives the
/// groups that include the empty ones, if it has those.
Grouping group(Runtime& runtime, const Selection& selection, Bounds bounds,
               bool for_every_row = false);

/// The groups of `count` checked keys, in which all ones is a gap.
Groups group_positions(Runtime& runtime, const Positions& keys, int64_t count, int64_t extent);

/// For a sparse gradient: writes the keys of the groups that have members to `rows`, and returns
/// them. The groups are then those of a table with only these rows, of which `room` fit.
Positions list_named_rows(Runtime& runtime, Groups& groups, const Tensor& rows, int64_t room);

/// Memory that outlives a call.
class PlanMemory {
 public:
  Positions keep(const Runtime& runtime, const Positions& values, int64_t count);

  /// It also finds the longest group.
  Groups keep(Runtime& runtime, const Groups& groups);

 private:
  std::vector<std::shared_ptr<void>> blocks_;
};

struct PlannedGroups {
  Bounds bounds = Bounds::error;
  Groups filled{};
  Groups every_row{};  ///< the same, or with the empty groups too
  PlanMemory memory{};
};

/// A plan: the same selection with a checked copy of its keys and, if wanted, their groups.
Selection keep(Runtime& runtime, const Selection& selection, Bounds bounds, bool with_groups);

/// A plan has applied its bounds, so a call cannot ask for others.
void check_planned_bounds(Bounds planned, Bounds asked);

/// Refuses a call that the plan was not made for. A call that needs every part of a plan asks for
/// PlanUse::all.
void check_planned_use(PlanUse planned, PlanUse asked);

}  // namespace strew::detail
