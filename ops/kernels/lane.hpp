#pragma once

#include "framework/policy/geometry.hpp"

namespace strew::detail {

/// One lane of a team, at work on one tile. On a GPU it is a thread; on a CPU, a thread plays
/// several lanes in turn.
struct Lane {
  Tiling tiling;
  int64_t tile;
  int rank;
  void* scratch;

  [[nodiscard]] STREW_INLINE int64_t item(int turn) const { return tiling.item(tile, rank, turn); }
  [[nodiscard]] STREW_INLINE bool has_item(int turn) const {
    return turn < tiling.per_lane && item(turn) < tiling.items;
  }
};

template <class Kernel>
inline constexpr bool has_stage = requires {
  &Kernel::stage;
};

}  // namespace strew::detail
