#pragma once

// One thread's sums with a resolution, in fixed point: integers that count its multiples. They
// cover one interval of cells, the *window*, which grows once enough items have fallen outside it
// to pay for clearing the new cells. Whatever the integers cannot hold goes to the thread's exact
// sums.

#include "ops/kernels/exact/cpu/tiled_sums.hpp"

namespace strew::detail {

struct CountWindow {
  /// Counts are stored with this bias, and are non-negative between blocks. A count that grows too
  /// large in either direction then sets the sign bit, long before it could wrap around.
  static constexpr int64_t bias = int64_t{1} << 62;

  const int64_t* counts;  ///< by cell number
  Range cells;
};

class CountedSums {
 public:
  CountedSums(int64_t cells, double resolution);

  /// For at most `PendingItems::capacity` items. Returns false if a cell is outside the table.
  /// Throws std::bad_alloc.
  template <class Real>
  bool add_items(const CellNumber* cells, const Real* items, int64_t count, TiledSums& exact);
  /// Call this after adding and before reading.
  void flush(TiledSums& exact);
  /// Empties the window, and frees its memory unless most of that was in use.
  void clear();

  [[nodiscard]] CountWindow window() const { return {counts(), window_}; }
  /// The counts that the user's kernel may update inline; empty if it should buffer its items
  /// instead. Valid until `clear`.
  [[nodiscard]] InlineWindow inline_window() const;
  [[nodiscard]] int64_t bytes_held() const;

 private:
  [[nodiscard]] int64_t* counts() const { return static_cast<int64_t*>(memory_.get()); }

  void add_inside(const CellNumber* cells, const int64_t* steps, int64_t count, TiledSums& exact);
  void add_one(int64_t cell, double item, TiledSums& exact);
  void add_exactly(int64_t cell, double item, TiledSums& exact) const;
  void empty_if_full(int64_t cell, TiledSums& exact);
  void widen_window(TiledSums& exact);

  int64_t cells_;
  double resolution_;
  bool can_count_;
  bool are_cells_close_ = true;
  /// Allocated for all cells, but only the pages under `touched_` are ever touched and so resident.
  std::shared_ptr<void> memory_;
  Range touched_;
  Range window_;
  std::vector<Term> outside_;
  Range wanted_;  ///< spans the window and those terms
};

}  // namespace strew::detail
