#pragma once

// Reading the shared cells of a GPU (strew/detail/shared_cells.hpp) once the kernels have ended.

#include "ops/core/portable.hpp"
#include "strew/detail/shared_cells.hpp"

namespace strew::detail {

template <class Real>
struct CellTerms {
  using Slot = SharedCells::Slot<Real>;

  SharedCells cells;
  SharedCells* device_cells;  ///< the copy that kernels use, with the live flags

  [[nodiscard]] STREW_INLINE double side_of(int64_t cell) const {
    return device_cells->has_side != 0 ? cells.side()[cell] : 0;
  }
  [[nodiscard]] STREW_INLINE Slot& slot_at(double side) const {
    return cells.pool<Real>()[static_cast<int64_t>(-1 - side)];
  }
  /// The sum of the magnitudes of the terms that a cell has lost.
  [[nodiscard]] STREW_INLINE double dropped_by(double side) const {
    return side < 0 ? slot_at(side).dropped : side;
  }

  /// Calls sum.add(value) or sum.add(integer, scale) for each term that a cell has kept.
  template <class Sum>
  STREW_INLINE void add_cell_to(Sum& sum, int64_t cell, double side) const {
    const bool has_counts = cells.per_resolution != 0;
    if (has_counts) {
      const int64_t count = cells.counts()[cell];
      sum.add(static_cast<double>(count & ~digit_mask) * cells.resolution);
      sum.add(static_cast<double>(count & digit_mask) * cells.resolution);
    }
    for (int number = has_counts ? 1 : 0; number < cells.levels; ++number)
      sum.add(cells.level(number)[cell]);
    for (int i = 0; side < 0 && i < Slot::limb_count; ++i) {
      // Both halves keep the limb's sign, so that they do not cancel.
      constexpr int64_t base = digit_mask + 1;
      const int64_t limb = slot_at(side).limbs[i];
      const int64_t upper = limb / base;
      const int scale = FloatFormat<double>::least_exponent + (Slot::first_limb + i) * limb_bits;
      if (limb % base != 0) sum.add(static_cast<double>(limb % base), scale);
      if (upper != 0) sum.add(static_cast<double>(upper), scale + limb_bits);
    }
  }
};

}  // namespace strew::detail
