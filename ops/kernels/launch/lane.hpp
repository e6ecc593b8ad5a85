#pragma once

#include "ops/policy/geometry.hpp"

namespace strew::detail {

/// One lane of a team, working on one tile. On a GPU a lane is a thread; on a CPU one thread runs
/// several lanes one after another. A lane takes up to `per_lane` items, numbered by `turn`.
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

/// The register budget of a lane on a GPU: `Kernel::registers`, or else a default. Fewer registers
/// raise occupancy, which hides memory latency; with too few, the kernel spills.
template <class Kernel>
constexpr int registers_of() {
  if constexpr (requires { Kernel::registers; }) {
    return Kernel::registers;
  } else {
    return threshold::lane_registers;
  }
}

}  // namespace strew::detail
