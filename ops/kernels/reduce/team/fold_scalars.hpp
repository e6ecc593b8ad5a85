#pragma once

// The team kernel that folds runs of scalars (rows of width 1). The merge path, on which each group
// and each member takes one place (group/runs.hpp), is cut into equal tiles. So every team has
// about the same work, however uneven the groups are.
//
// First all lanes of a team load the tile's members into scratch memory together. Then each run is
// folded from there by a single lane.

#include "ops/kernels/common/divider.hpp"
#include "ops/kernels/launch/teams.hpp"
#include "ops/kernels/reduce/team/loaders.hpp"
#include "ops/kernels/reduce/team/team_folder.hpp"

namespace strew::detail {

template <class R>
struct FoldScalars {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  static constexpr int registers = TeamFolder<R>::registers;
  static constexpr int depth = threshold::fold_depth;

  /// A team folds the first run of each of `groups`, and every later run that starts in `members`.
  struct Tile {
    int64_t slice;
    Range groups;
    Range members;
  };

  TeamFolder<R> folder;
  int64_t stretches_per_tile;
  int64_t last_stretch;
  Divider<int64_t> tiles_per_slice;

  [[nodiscard]] STREW_INLINE Tile tile_of(const Lane& lane) const {
    const auto [slice, tile] = tiles_per_slice.divide(lane.tile);
    const Positions& before = folder.runs.groups.maps.before_stretch;
    const Range groups{before[tile * stretches_per_tile],
                       before[min((tile + 1) * stretches_per_tile, last_stretch)]};
    const Range places =
        task_range(tile, lane.tiling.tile_size(), merge_path_length(folder.runs.groups));
    return {slice, groups, {places.first - groups.first, places.last - groups.last}};
  }

  /// Loads the tile's members into scratch, and up to 256 more, since its last run may end beyond
  /// it.
  STREW_INLINE void stage(const Lane& lane) const {
    const Tile tile = tile_of(lane);
    const Groups& groups = folder.runs.groups;
    const auto count = static_cast<int>(
        min(tile.members.last + run_length, groups.begin[tile.groups.last]) - tile.members.first);
    const Value* const source = folder.source_of(folder.problem.slices.locate(tile.slice));
    const int step = lane.tiling.team_size;
    for (int first = lane.rank; first < count; first += depth * step) {
      const int left = (count - first + step - 1) / step;
      int64_t rows[depth];
      groups.order.read_each(tile.members.first + first, step, left, rows);
      const MemberLoader<R, depth> loader(folder.reducer, tile.members.first + first, step, left);
      Value values[depth]{};
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) {
        if (d < left) values[d] = source[rows[d] * folder.problem.list.step.dense];
      }
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) {
        if (d < left) staged(lane, first + d * step) = loader.load(d, values[d]);
      }
    }
  }

  STREW_INLINE void operator()(const Lane& lane) const {
    const Tile tile = tile_of(lane);
    const RunMap& runs = folder.runs;
    // `RunMap` numbers each run after a list's first by a window of 256 members. The run may start
    // in the next window, so the search begins one window before the tile.
    const Range windows{min(max(tile.members.first / run_length - 1, 0), runs.windows),
                        min(tile.members.last / run_length + 1, runs.windows)};
    for (int64_t i = lane.rank; i < windows.size() + tile.groups.size();
         i += lane.tiling.team_size) {
      const bool is_later_run = i < windows.size();
      const ListRun run =
          runs[is_later_run ? windows.first + i
                            : runs.windows + tile.groups.first + i - windows.size()];
      const bool starts_here = !is_later_run || (run.members.first >= tile.members.first &&
                                                 run.members.first < tile.members.last);
      if (starts_here && folder.needs_fold(run)) fold(lane, tile, run);
    }
  }

  STREW_INLINE void fold(const Lane& lane, const Tile& tile, const ListRun& run) const {
    Value* const row = folder.row_of(folder.problem.slices.locate(tile.slice), run.group);
    const InitialValue own = folder.initial_value_of(run);
    Acc acc = folder.start(own, *row);
    const auto first = static_cast<int>(run.members.first - tile.members.first);
    const auto last = static_cast<int>(run.members.last - tile.members.first);
    for (int i = first; i < last; ++i) acc = R::combine(acc, staged(lane, i));
    if (run.is_whole_list()) {
      *row = folder.reducer.finish(acc, run.length);
    } else {
      *folder.partials_of(tile.slice, run) = acc;
    }
  }

  STREW_INLINE static Acc& staged(const Lane& lane, int i) {
    return static_cast<Acc*>(lane.scratch)[padded_scratch_index(i)];
  }
};

template <class R>
void launch_scalar_fold(Runtime& runtime, TeamFolder<R> folder) {
  Groups& groups = folder.runs.groups;
  const Geometry geometry =
      scalar_fold_geometry(folder.problem.slices.size(), merge_path_length(groups), run_length,
                           bytes_of<typename R::Acc>, runtime.device);
  const int64_t tiles = divide_up(merge_path_length(groups), geometry.tile_size());
  const bool is_planned = groups.maps.before_stretch.data != nullptr;
  const int64_t stretch = is_planned ? planned_stretch : geometry.tile_size();
  if (!is_planned) groups.maps.before_stretch = map_stretches(runtime, groups, stretch);
  launch_teams(runtime, "strew::fold_team_scalars", "group or member", geometry,
               FoldScalars<R>{folder, geometry.tile_size() / stretch,
                              stretch_entries(groups, stretch) - 1, Divider<int64_t>(tiles)});
}

}  // namespace strew::detail
