#include "ops/policy/geometry.hpp"

#include <algorithm>

#include "ops/policy/tuning.hpp"

namespace strew::detail {
namespace {

/// `wanted` rounded up to a multiple of `unit`, but at most `limit` and at least one unit.
int whole_units(int64_t wanted, int64_t unit, int64_t limit) {
  return static_cast<int>(max(min(divide_up(wanted, unit), limit / unit), 1) * unit);
}

void size_league(Geometry& geometry, const DeviceProfile& device) {
  geometry.league =
      static_cast<int>(std::min({geometry.tiles(), threshold::max_league, device.max_league,
                                 device.max_lanes / geometry.team_size}));
}

}  // namespace

Geometry team_geometry(KernelFamily family, int64_t items, int most_per_lane,
                       const DeviceProfile& device) {
  const Knobs knobs(device, [&] {
    return ProblemClass("teams")
        .flag(name_of(family), true)
        .add_log2("items", items)
        .add_exact("most", most_per_lane);
  });
  const int largest = std::min(threshold::max_team_size, device.max_team_size);
  Geometry geometry{{items}, family};
  geometry.team_size = static_cast<int>(knobs.pick(
      Knob::team_size, whole_units(divide_up(items, device.multiprocessors), device.warp, largest),
      [&](int64_t size) { return size % device.warp == 0 && size <= largest; }));
  geometry.per_lane = static_cast<int>(knobs.pick(
      Knob::per_lane, whole_units(items / device.threads, 1, most_per_lane), 1, most_per_lane));
  size_league(geometry, device);
  return geometry;
}

Geometry row_fold_geometry(const RowMapping& mapping, int64_t runs, int64_t width,
                           const DeviceProfile& device) {
  return team_geometry(KernelFamily::fold, runs * mapping.lanes(width), 1, device);
}

Geometry scalar_fold_geometry(int64_t slices, int64_t places, int64_t overhang,
                              int64_t accumulator_bytes, const DeviceProfile& device) {
  Geometry geometry =
      team_geometry(KernelFamily::fold, slices * places, threshold::staged_per_lane, device);
  const auto scratch_bytes = [&] {
    const int64_t values = padded_scratch_index(static_cast<int>(geometry.tile_size() + overhang));
    return round_up(values * accumulator_bytes, max_word_bytes);
  };
  while (geometry.per_lane > 1 && scratch_bytes() > team_scratch_room(device)) --geometry.per_lane;

  // The tiles of a slice are evened out, so that its last one is not nearly empty.
  const int64_t even = divide_up(places, divide_up(places, geometry.tile_size()));
  geometry.per_lane = whole_units(divide_up(even, geometry.team_size), 1, geometry.per_lane);
  geometry.team_size =
      whole_units(divide_up(even, geometry.per_lane), device.warp, geometry.team_size);
  geometry.items = slices * round_up(places, geometry.tile_size());
  geometry.scratch_bytes = scratch_bytes();
  size_league(geometry, device);
  return geometry;
}

RowStaging row_staging(int64_t rows, int64_t row_bytes, const DeviceProfile& device) {
  Geometry geometry = team_geometry(KernelFamily::gradient, rows * device.warp, 1, device);
  const int rows_per_tile =
      whole_units(divide_up(rows, device.multiprocessors), 1,
                  min(geometry.team_size, team_scratch_room(device) / row_bytes));
  geometry.items = divide_up(rows, rows_per_tile) * geometry.team_size;
  geometry.scratch_bytes = round_up(rows_per_tile * row_bytes, max_word_bytes);
  size_league(geometry, device);
  return {geometry, rows_per_tile};
}

}  // namespace strew::detail
