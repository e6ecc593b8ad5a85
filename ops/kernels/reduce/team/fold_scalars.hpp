#pragma once

// The team kernel for width 1. A team takes a tile of the line of groups and members, so every team
// has the same work under any skew. All lanes load its members into scratch, side by side, and then
// a lane folds each run from there.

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

  /// A tile has the first runs of its groups, and the later runs that start among its members.
  struct Tile {
    int64_t slice;
    Range groups;
    Range members;
  };

  TeamFolder<R> folder;
  Positions groups_before;
  Divider<int64_t> tiles_per_slice;

  [[nodiscard]] STREW_INLINE Tile tile_of(const Lane& lane) const {
    const auto [slice, tile] = tiles_per_slice.divide(lane.tile);
    const Range groups{groups_before[tile], groups_before[tile + 1]};
    const Range places =
        task_range(tile, lane.tiling.tile_size(), merge_path_length(folder.runs.groups));
    return {slice, groups, {places.first - groups.first, places.last - groups.last}};
  }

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
      const Loaders<R, depth> loaders(folder.reducer, tile.members.first + first, step, left);
      Value values[depth]{};
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) {
        if (d < left) values[d] = source[rows[d] * folder.problem.list.step.dense];
      }
      STREW_UNROLL_FULLY
      for (int d = 0; d < depth; ++d) {
        if (d < left) staged(lane, first + d * step) = loaders.load(d, values[d]);
      }
    }
  }

  STREW_INLINE void operator()(const Lane& lane) const {
    const Tile tile = tile_of(lane);
    const RunMap& runs = folder.runs;
    // A later run starts at most one window after the one that stands for it.
    const Range windows{min(max(tile.members.first / run_length - 1, 0), runs.windows),
                        min(tile.members.last / run_length + 1, runs.windows)};
    for (int64_t i = lane.rank; i < windows.size() + tile.groups.size();
         i += lane.tiling.team_size) {
      const bool is_later = i < windows.size();
      const ListRun run = runs[is_later ? windows.first + i
                                        : runs.windows + tile.groups.first + i - windows.size()];
      const bool starts_here = !is_later || (run.members.first >= tile.members.first &&
                                             run.members.first < tile.members.last);
      if (starts_here && folder.visits(run)) fold(lane, tile, run);
    }
  }

  STREW_INLINE void fold(const Lane& lane, const Tile& tile, const ListRun& run) const {
    Value* const row = folder.row_of(folder.problem.slices.locate(tile.slice), run.group);
    const InitialValue own = folder.own_of(run);
    Acc acc = folder.start(own, *row);
    const auto first = static_cast<int>(run.members.first - tile.members.first);
    const auto last = static_cast<int>(run.members.last - tile.members.first);
    for (int i = first; i < last; ++i) {
      acc = folder.add(acc, staged(lane, i), own == InitialValue::none && i == first);
    }
    if (run.is_whole_list()) {
      *row = folder.reducer.finish(acc, run.length);
    } else {
      *folder.partials_of(tile.slice, run) = acc;
    }
  }

  STREW_INLINE static Acc& staged(const Lane& lane, int i) {
    return static_cast<Acc*>(lane.scratch)[staged_place(i)];
  }
};

template <class R>
void launch_scalar_fold(Runtime& runtime, const TeamFolder<R>& folder) {
  const Groups& groups = folder.runs.groups;
  const Geometry geometry =
      scalar_fold_geometry(folder.problem.slices.size(), merge_path_length(groups), run_length,
                           bytes_of<typename R::Acc>, runtime.device);
  const int64_t tiles = divide_up(merge_path_length(groups), geometry.tile_size());
  const Positions groups_before = groups_before_tiles(runtime, groups, tiles, geometry.tile_size());
  launch_teams(runtime, "strew::fold_team_scalars", "group or member", geometry,
               FoldScalars<R>{folder, groups_before, Divider<int64_t>(tiles)});
}

}  // namespace strew::detail
