#include "ops/kernels/group/team/run_map.hpp"

#include "ops/kernels/launch/teams.hpp"

namespace strew::detail {
namespace {

struct FindWindowGroups {
  Groups groups;
  Positions window_group;

  STREW_INLINE void operator()(int64_t window) const {
    window_group.set(window, groups.group_of(window * run_length));
  }
};

struct FindTileGroups {
  Groups groups;
  int64_t tile_size;
  Positions before;

  STREW_INLINE void operator()(int64_t tile) const {
    before.set(tile, tile == 0 ? 0 : group_at(groups, tile * tile_size - 1) + 1);
  }
};

Positions take_group_numbers(Runtime& runtime, const Groups& groups, int64_t count) {
  return Positions::take(runtime.workspace, count, Positions::needs_64_bits(groups.count));
}

}  // namespace

RunMap map_runs(Runtime& runtime, const Groups& groups, int64_t own) {
  RunMap runs{groups, own};
  if (!groups.may_have_group_of(run_length)) return runs;
  runs.windows = divide_up(groups.members, run_length);
  runs.window_group = take_group_numbers(runtime, groups, runs.windows);
  launch_one_per_lane(runtime, KernelFamily::group, "strew::map_runs", "search", runs.windows,
                      FindWindowGroups{groups, runs.window_group});
  return runs;
}

Positions groups_before_tiles(Runtime& runtime, const Groups& groups, int64_t tiles,
                              int64_t tile_size) {
  const Positions before = take_group_numbers(runtime, groups, tiles + 1);
  launch_one_per_lane(runtime, KernelFamily::group, "strew::map_tiles", "search", tiles + 1,
                      FindTileGroups{groups, tile_size, before});
  return before;
}

}  // namespace strew::detail
