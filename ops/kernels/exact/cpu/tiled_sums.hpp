#pragma once

// One thread's exact sums for the cells of a table.
//
// A *plane* serves values up to some power of two. It cuts each into a high and a low part, which
// lie on fixed grids and so add up without error (Demmel and Nguyen's pre-rounding). A cell is one
// pair of such sums, updated by one vector addition. The few values with bits below the low grid
// pass those on to a lower plane, so nothing is ever dropped.
//
// A plane's cells are kept in *tiles*, which are made when first touched.

#include "ops/kernels/exact/cpu/arena.hpp"
#include "ops/kernels/problem/key_list.hpp"
#include "strew/detail/accumulator_handle.hpp"

namespace strew::detail {

/// Both start as -0. `high` stays so until the cell is touched, and `low` while all items are -0.
struct alignas(16) SumPair {
  double high;
  double low;
};

struct TileLayout {
  TileLayout(int64_t row_count, int64_t row_width);

  [[nodiscard]] int64_t tile_rows() const { return int64_t{1} << row_bits; }
  [[nodiscard]] int64_t tiles() const { return divide_up(rows, tile_rows()); }
  [[nodiscard]] int64_t tile_cells() const { return tile_rows() * width; }
  [[nodiscard]] int64_t tile_bytes() const { return tile_cells() * bytes_of<SumPair>; }

  int64_t rows;
  int64_t width;
  int row_bits;
};

struct Plane {
  /// A cell stands for (high + low / 2^low_bits) * 2^exponent.
  static constexpr int low_bits = 45;

  /// The address that cell 0 would have if the tile began there, so that finding a cell takes one
  /// addition. 0 stands for no tile.
  using Origin = std::uintptr_t;

  STREW_INLINE static SumPair* cell_at(Origin origin, int64_t byte) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<SumPair*>(origin + static_cast<Origin>(byte));
  }

  int exponent;
  Origin* tiles;
  Plane* next;
};

class alignas(cache_line) TiledSums {
 public:
  /// The most rows, and the most values, that one call adds.
  static constexpr int64_t most_rows = 256;
  static constexpr int64_t most_values = 2 * most_rows;

  TiledSums(const TileLayout& layout, Arena arena) : layout_(layout), arena_(std::move(arena)) {}

  /// Adds row i of `values`, which are packed, to row `first_row + keys[i]`. `later` is prefetched
  /// on the way. A key may also be a CellOffset, for rows of one. After std::bad_alloc, the sums
  /// are useless until they are cleared.
  template <class Key, class Real>
  void add(int64_t first_row, const Key* keys, const Real* values, int64_t count,
           ReadAhead later = {});

  void clear();

  [[nodiscard]] const TileLayout& layout() const { return layout_; }
  [[nodiscard]] const Plane* planes() const { return planes_; }
  [[nodiscard]] int64_t bytes_held() const { return arena_.bytes_held(); }

 private:
  template <class Key, class Real>
  void add_with_care(int64_t first_row, const Key* keys, const Real* values, int64_t count,
                     ReadAhead later);
  template <int Width, class Key, class Real>
  void add_on_grid(Plane& plane, int64_t first_row, const Key* keys, const Real* values,
                   double scale, int64_t count, ReadAhead later);
  void add_leftover(int64_t row, int64_t column, double value);
  void make_room(Plane& plane, int64_t row, int64_t column);

  Plane& plane_at(int exponent);
  __attribute__((cold)) Plane::Origin new_tile(Plane& plane, int64_t tile);
  SumPair& cell(Plane& plane, int64_t row, int64_t column);

  TileLayout layout_;
  Arena arena_;
  Plane* planes_ = nullptr;
  Plane* usual_ = nullptr;  ///< the one that suited the last values
};

/// For an Accumulator, whose cells are rows of one and have not been checked. Returns a `trouble`,
/// or 0.
template <class Real>
int add_if_possible(TiledSums& sums, const CellOffset* cells, const Real* items, int64_t count);

}  // namespace strew::detail
