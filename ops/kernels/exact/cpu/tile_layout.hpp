#pragma once

#include <algorithm>

#include "ops/core/portable.hpp"

namespace strew::detail {

/// A table that is cut into *tiles* of whole rows. Cells are numbered tile by tile, and each tile's
/// numbers are padded to a power of two; in a table of one column, a cell's number is that of its
/// row.
struct TileLayout {
  static constexpr int most_cell_bits = 11;

  /// A tile has about the square root of the table's size, which balances the memory of one tile
  /// against that of the array of tile pointers.
  TileLayout(int64_t row_count, int64_t row_width)
      : rows(row_count),
        width(row_width),
        cell_bits(std::clamp(bits_for(rows * width) / 2, 6, most_cell_bits)),
        row_bits(cell_bits - bits_for(width)) {}

  [[nodiscard]] int64_t tile_rows() const { return int64_t{1} << row_bits; }
  [[nodiscard]] int64_t tiles() const { return divide_up(rows, tile_rows()); }
  [[nodiscard]] int64_t tile_cells() const { return tile_rows() * width; }

  [[nodiscard]] int64_t cell_at(int64_t row, int64_t column) const {
    return (row >> row_bits << cell_bits) + (row & (tile_rows() - 1)) * width + column;
  }
  [[nodiscard]] int64_t tile_of(int64_t cell) const { return cell >> cell_bits; }
  [[nodiscard]] int64_t place_in_tile(int64_t cell) const {
    return cell & ((int64_t{1} << cell_bits) - 1);
  }

  int64_t rows;
  int64_t width;  ///< at most 64
  int cell_bits;
  int row_bits;
};

}  // namespace strew::detail
