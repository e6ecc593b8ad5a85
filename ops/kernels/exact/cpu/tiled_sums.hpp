#pragma once

// One thread's exact sums for the cells of a table, as cascades (strew/detail/cascade.hpp).
//
// The first *layer* has a cell's first two levels, which one vector addition updates. Each further
// layer has one more level, and takes the rounding errors of the layer before. A layer's tiles are
// allocated on first touch, within a budget proportional to its number of terms. What no tile holds
// goes to a log.

#include "ops/kernels/exact/cpu/arena.hpp"
#include "ops/kernels/exact/cpu/long_tiles.hpp"
#include "ops/kernels/problem/key_list.hpp"
#include "ops/policy/thresholds.hpp"
#include "strew/detail/cascade.hpp"
#include "strew/detail/item_writer.hpp"

namespace strew::detail {

/// Cells are prefetched if they are spread over more than this, divided by the row width.
inline constexpr int64_t far_bytes = 16 * threshold::close_bytes;

class alignas(cache_line) TiledSums {
 public:
  /// The most rows, and the most values, that one call adds.
  static constexpr int64_t most_rows = 256;
  static constexpr int64_t most_values = 2 * most_rows;
  static_assert(PendingItems::capacity <= most_values);
  static constexpr int layer_count = 5;
  /// The bytes of a cell in the first layer, and in all of them.
  static constexpr int64_t pair_bytes = 2 * bytes_of<double>;
  static constexpr int64_t cell_bytes = (layer_count + 1) * bytes_of<double>;

  /// For an Accumulator. A full log moves to `overflow`.
  TiledSums(const TileLayout& layout, LongTiles& overflow);
  /// For an operator, in these bytes. A full log throws std::bad_alloc.
  TiledSums(const TileLayout& layout, std::byte* memory, int64_t bytes);

  // After std::bad_alloc from any of these, the sums are useless.

  /// Adds row i of `values`, which are packed, to row `first_row + keys[i]`. `later` is prefetched
  /// on the way.
  template <class Real>
  void add_rows(int64_t first_row, const NarrowKey* keys, const Real* values, int64_t count,
                ReadAhead later);
  /// Pads both arrays to a multiple of `group_rows`, so they need room for that.
  /// Returns false if a cell is outside the table.
  template <class Real>
  bool add_items(CellNumber* cells, Real* items, int64_t count);
  void add_term(int64_t cell, double term);
  /// Adds each sum to its cell, in a table of one column.
  void add_sums(const CellNumber* cells, const double* highs, const double* lows, int64_t count);
  /// Call this after adding and before reading.
  void flush();

  /// Keeps as much memory as was in use.
  void clear();

  /// Null if there is no such tile. Every double starts as -0. In the first layer, a cell's second
  /// double is -0 only while the cell is untouched, and its first while all its items are -0.
  [[nodiscard]] const double* find_tile(int layer, int64_t tile) const;
  [[nodiscard]] const TermLog& log() const { return log_; }
  [[nodiscard]] int64_t bytes_held() const;

 private:
  /// A tile's address minus the offset of its first cell, so that finding a cell takes one
  /// addition. It is biased by 1, so that 0 can mean no tile.
  using Origin = std::uintptr_t;

  STREW_INLINE static Origin origin_for(const void* address, int64_t offset_bytes) {
    return reinterpret_cast<Origin>(address) - static_cast<Origin>(offset_bytes) + 1;
  }
  STREW_INLINE static double* cell_in(Origin origin, int64_t offset_bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<double*>(origin - 1 + static_cast<Origin>(offset_bytes));
  }

  /// Rows are added this many at a time.
  static constexpr int64_t group_rows = 8;

  /// Terms are buffered here, and added to their layer a block at a time.
  struct Queue {
    alignas(cache_line) CellNumber cells[most_rows];
    double terms[most_rows];
  };

  struct Layer {
    std::vector<Origin> origins;
    std::unique_ptr<Queue> queue;
    int64_t queued = 0;
    int64_t tiles_made = 0;
    int64_t terms_added = 0;
    int64_t terms_expected = 0;
  };

  template <int Levels, int Width, class Key, class Real>
  class Block;

  /// The queue, with room for two more groups.
  STREW_INLINE Queue& queue_with_room(int layer) {
    Layer& own = layers_[layer];
    if (unlikely(!own.queue)) own.queue = std::make_unique<Queue>();
    if (unlikely(own.queued > most_rows - 2 * group_rows)) add_queue(layer);
    return *own.queue;
  }
  void add_queue(int layer);
  void add_to_log(int64_t cell, double term);

  const Origin* count_terms(int layer, int64_t terms);
  [[nodiscard]] int64_t tile_bytes(int layer) const;
  /// Returns 0 if the tile would exceed the layer's budget or the arena.
  Origin make_tile(int layer, int64_t tile);

  TileLayout layout_;
  Arena arena_;
  Layer layers_[layer_count + 1];  ///< the last is only a queue for the log
  TermLog log_;
  int64_t log_capacity_;
  LongTiles* overflow_ = nullptr;
};

}  // namespace strew::detail
