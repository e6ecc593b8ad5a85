#pragma once

// How the team kernels map work items to lanes, and the league and team sizes that follow. A kernel
// and its launch use the same mapping, so they cannot disagree.

#include <string>

#include "ops/core/device.hpp"
#include "ops/core/names.hpp"
#include "ops/policy/thresholds.hpp"

namespace strew::detail {

/// Team kernels that are tuned together.
enum class KernelFamily : std::uint8_t { map, move, group, fold, join, gradient, atomic };

constexpr auto names_of(KernelFamily /*tag*/) {
  return name_list("map", "move", "group", "fold", "join", "lists", "atomic");
}

/// A kernel's items are cut into tiles, of which a team works on one at a time.
struct Tiling {
  int64_t items = 0;
  int team_size = 1;
  int per_lane = 1;

  [[nodiscard]] STREW_INLINE int64_t tile_size() const { return int64_t{team_size} * per_lane; }
  [[nodiscard]] STREW_INLINE int64_t tiles() const { return divide_up(items, tile_size()); }

  /// Adjacent lanes take adjacent items. In the last tile, some are beyond the end.
  [[nodiscard]] STREW_INLINE int64_t item(int64_t tile, int lane, int turn) const {
    return tile * tile_size() + (turn * team_size + lane);
  }
};

struct Geometry : Tiling {
  KernelFamily family = KernelFamily::map;
  int league = 0;  ///< team t takes the tiles t, t + league, ...
  int64_t scratch_bytes = 0;
};

/// One kernel launch, as reports show it. Only a team kernel has a geometry.
struct Launch {
  std::string label;
  std::string work;
  std::optional<Geometry> geometry{};
};

/// For a kernel whose lanes take up to `most_per_lane` items each. Few items get small teams and
/// one item per lane, so as to occupy every multiprocessor.
Geometry team_geometry(KernelFamily family, int64_t items, int most_per_lane,
                       const DeviceProfile& device);

/// The team kernels that reduce groups, one run at a time. `many` is for wide rows when there
/// are at least threshold::many_indices indices, and `aligned` loads 16 bytes at a time.
enum class FoldKernel : std::uint8_t { scalars, narrow, wide, many, aligned };

/// How a lane reduces a run of rows: it handles `words` words of `word_elements` columns each, and
/// loads `depth` rows before it combines any.
struct RowMapping {
  int word_elements;
  int words;
  int depth;

  [[nodiscard]] STREW_INLINE int64_t lanes(int64_t width) const {
    return divide_up(width, int64_t{word_elements} * words);
  }

  /// Adjacent lanes take adjacent words. The last word of some lanes is beyond the row.
  [[nodiscard]] STREW_INLINE int64_t column(int64_t lane, int word, int64_t lanes) const {
    return (lane + word * lanes) * word_elements;
  }
};

STREW_INLINE constexpr RowMapping mapping_of(FoldKernel kernel, int64_t element_bytes) {
  switch (kernel) {
    case FoldKernel::wide: return {1, threshold::wide_lane_columns, threshold::fold_depth};
    case FoldKernel::many: return {1, threshold::many_lane_columns, threshold::many_fold_depth};
    case FoldKernel::aligned:
      return {static_cast<int>(max_word_bytes / element_bytes), 1, threshold::many_fold_depth};
    default: return {1, 1, threshold::fold_depth};
  }
}

/// For the kernels that reduce rows. An item is one lane's columns of one run. Runs are not aligned
/// to warps, so no row width leaves lanes idle.
Geometry row_fold_geometry(const RowMapping& mapping, int64_t runs, int64_t width,
                           const DeviceProfile& device);

inline int64_t team_scratch_room(const DeviceProfile& device) {
  return min(threshold::team_scratch_bytes, device.scratch_bytes);
}

/// The position of the `i`-th staged value in a team's scratch memory. The padding avoids bank
/// conflicts between lanes that read runs of equal length.
STREW_INLINE int padded_scratch_index(int i) {
  constexpr int banks = 32;
  return i + i / banks;
}

/// For the kernel that reduces scalars. Each slice has `places` items, one per group and one per
/// member (a merge path), and a tile stays within one slice. The scratch has room for the members
/// of a tile, and for `overhang` more to finish a run that starts in it.
Geometry scalar_fold_geometry(int64_t slices, int64_t places, int64_t overhang,
                              int64_t accumulator_bytes, const DeviceProfile& device);

/// For a kernel whose teams each stage `rows_per_tile` rows of `row_bytes` in scratch, and then
/// give one lane to each.
struct RowStaging {
  Geometry geometry;
  int rows_per_tile;
};
RowStaging row_staging(int64_t rows, int64_t row_bytes, const DeviceProfile& device);

}  // namespace strew::detail
