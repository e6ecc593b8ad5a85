#pragma once

// Alternatives to CellsHandle::add, by which GPU threads add to an Accumulator's cells. The deposit
// benchmarks time them all on a GPU. Each gives the same bits for those jobs, but only
// `LanesAlone` checks its cell index and handles the whole range of values.

#include "ops/kernels/common/atomics.hpp"
#include "strew/detail/shared_cells.hpp"

namespace strew::bench {

using detail::CellsHandle;

template <class Real>
__attribute__((noinline)) STREW_FUNCTION void pass_down(detail::SharedCells* cells,
                                                        std::int64_t cell, int level,
                                                        double error) {
  cells->pass_down<Real>(cell, level, error);
}

template <class Real>
STREW_INLINE void pass_on(const CellsHandle& cells, std::int64_t cell, int level, double error) {
  if (error != 0) pass_down<Real>(cells.cells, cell, level, error);
}

STREW_INLINE double add_to_level(const CellsHandle& cells, std::int64_t cell, int level,
                                 double term) {
  return detail::add_atomically_and_find_error(cells.words + level * cells.count + cell, term);
}

/// Adds the whole item, and then its rounding error. The second atomic waits for the first, but
/// errors reach lower levels less often than when the item is split into halves.
struct Chained {
  template <class Real>
  STREW_INLINE void add(const CellsHandle& cells, std::int64_t cell, Real item) const {
    const double error = add_to_level(cells, cell, 0, item);
    if (error != 0) pass_on<Real>(cells, cell, 2, add_to_level(cells, cell, 1, error));
  }
};

/// Splits an item into two fixed-point parts, whose sums cannot round, so the atomics need no
/// return value. It needs a bound on the cells' sums, and is slow for items far below that.
struct FixedScale {
  /// Adding and subtracting a bias rounds a value to that part's precision.
  double upper_bias;
  double lower_bias;

  /// For up to 2^16 items in a cell.
  static FixedScale for_sums_below(double bound) { return {3 * bound, 3 * bound * 0x1p-36}; }

  template <class Real>
  STREW_INLINE void add(const CellsHandle& cells, std::int64_t cell, Real item) const {
    const double upper = (item + upper_bias) - upper_bias;
    const double lower = ((item - upper) + lower_bias) - lower_bias;
    detail::add_relaxed(cells.words + cell, upper);
    if (lower != 0) detail::add_relaxed(cells.words + cells.count + cell, lower);
    pass_on<Real>(cells, cell, 2, (item - upper) - lower);
  }
};

/// The Accumulator's own code, except that lanes which share a cell do not sum their items first.
struct LanesAlone {
  template <class Real>
  STREW_INLINE void add(const CellsHandle& cells, std::int64_t cell, Real item) const {
    cells.add<Real, detail::LoneLane>(cell, item);
  }
};

/// With a resolution: an integer atomic that returns nothing, and so cannot see an overflow.
struct UncheckedCounts {
  template <class Real>
  STREW_INLINE void add(const CellsHandle& cells, std::int64_t cell, Real item) const {
    detail::add_relaxed(reinterpret_cast<std::int64_t*>(cells.words) + cell,
                        detail::nearest_integer(item * cells.per_resolution));
  }
};

/// Gives a design the interface of an Accumulator, for a contiguous View.
template <class Real, class Design>
struct DesignedSums {
  struct Element {
    const DesignedSums& sums;
    std::int64_t cell;

    STREW_INLINE void operator+=(Real item) const { sums.design.add(sums.cells, cell, item); }
  };

  CellsHandle cells;
  Design design;
  std::int64_t strides[3];

  [[nodiscard]] STREW_INLINE const DesignedSums& access() const { return *this; }
  STREW_INLINE Element operator()(int i) const { return {*this, i}; }
  STREW_INLINE Element operator()(int i, int j, int k) const {
    return {*this, i * strides[0] + j * strides[1] + k * strides[2]};
  }
};

}  // namespace strew::bench
