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

/// How many registers a lane may use on a GPU: the kernel's own `registers`, if it says so. With
/// fewer, more lanes wait for memory at once; with too few, the kernel spills.
template <class Kernel>
constexpr int registers_of() {
  if constexpr (requires { Kernel::registers; }) {
    return Kernel::registers;
  } else {
    return threshold::lane_registers;
  }
}

}  // namespace strew::detail
