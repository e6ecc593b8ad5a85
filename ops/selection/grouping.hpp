#pragma once

// A selection's contributions, grouped by destination. The groups do not depend on the operands'
// strides, so they can be reused for any layout.

#include <memory>
#include <vector>

#include "ops/kernels/common/positions.hpp"
#include "ops/selection/selection.hpp"

namespace strew::detail {

/// A key is a row-major position in `key_extents`, which has an entry for each dimension of the
/// table. A list position is a row-major position in those dimensions of `shape` whose entry in
/// `table_dims` is Selection::no_dim.
struct Grouping {
  Shape shape;
  Shape table_dims;
  Shape key_extents;
  Shape numbering;  ///< over `shape`: the strides of the position that a winner reports
  Groups groups;

  [[nodiscard]] int64_t positions() const;
};

/// Wraps groups as a Grouping of the rows of a source of this shape, for a table of `extent` rows.
Grouping by_rows(const Groups& groups, int64_t extent, const Shape& source);

/// Checks the indices and sorts them into groups, or returns a plan's groups. With `for_every_row`,
/// a plan's empty groups are included if it has stored them.
Grouping group(Runtime& runtime, const Selection& selection, std::optional<Bounds> bounds,
               bool for_every_row = false);

/// Groups `count` checked keys. A key with all bits set is a skipped index.
Groups group_positions(Runtime& runtime, const Positions& keys, int64_t count, int64_t extent);

/// For a sparse gradient: drops the empty groups, writes the keys of the others to `rows`, and
/// returns these keys. Group g then belongs to row g of a compact table. Throws ArgumentError if
/// there are more groups than `room` or than `rows` can hold.
Positions compact_indexed_rows(Runtime& runtime, Groups& groups, const Tensor& rows, int64_t room);

/// Owns a plan's copies of arrays from the workspace, which must outlive the call that made them.
class PlanMemory {
 public:
  Positions keep(const Runtime& runtime, const Positions& values, int64_t count);

  /// Copies the groups' arrays, and finds the length of the longest group.
  Groups keep(Runtime& runtime, const Groups& groups);

  /// On a GPU, precomputes the groups' search tables (GroupMaps), so that calls need not.
  Groups with_maps(Runtime& runtime, Groups groups);

  void require_reachable(const Runtime& runtime) const;

 private:
  std::vector<ConstTensor> arrays_;
};

struct PlannedSegments;
class ShortGroups;

struct PlannedGroups {
  Bounds bounds = Bounds::error;
  Groups filled{};     ///< the groups that have members
  Groups every_row{};  ///< the same, plus the empty ones if the sort produced them
  std::shared_ptr<const PlannedSegments> segments{};  ///< null unless `direct` would use them
  std::shared_ptr<const ShortGroups> short_groups{};  ///< empty until an exact sum uses them
  PlanMemory memory{};
};

/// Makes a plan: the same selection with its own checked copy of the keys and, if `with_groups`,
/// their groups.
Selection planned_selection(Runtime& runtime, const Selection& selection,
                            std::optional<Bounds> bounds, bool with_groups);

/// A plan has applied its bounds mode already, so a call cannot ask for another. The exception is
/// Bounds::error on a strict plan, which has no negative indices and so gives the same result.
void check_planned_bounds(Bounds planned, std::optional<Bounds> asked);

/// Refuses a call that the plan was not made for. A call that needs every part of a plan asks for
/// PlanUse::all.
void check_planned_use(PlanUse planned, PlanUse asked);

}  // namespace strew::detail
