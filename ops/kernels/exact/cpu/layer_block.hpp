#pragma once

// The inner loop of TiledSums.

#include <algorithm>

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/wide_doubles.hpp"
#include "ops/kernels/exact/cpu/tiled_sums.hpp"
#include "ops/kernels/problem/key_span.hpp"

namespace strew::detail {

/// Adds a multiple of `group_rows` rows to a layer with `Levels` doubles per cell. Two rows may hit
/// the same cell, so the additions are sequential. They save the cells' old values, from which the
/// rounding errors are then found with SIMD two-sums.
template <int Levels, int Width, class Key, class Real>
class TiledSums::Block {
 public:
  STREW_INLINE Block(TiledSums& sums, int layer, int64_t first_row, const Key* keys,
                     const Real* values)
      : sums_(sums), layer_(layer), first_row_(first_row), keys_(keys), values_(values) {}

  /// Returns false, and adds nothing, if a row is outside the table.
  __attribute__((noinline)) bool add(int64_t count, ReadAhead later) {
    assume(count > 0 && count % group_rows == 0);
    const int64_t size = count * width();
    if (unlikely(!prepare(count))) {
      if (!are_rows_inside(count)) return false;
      log_oversized(size);
    }
    const Origin* const origins = sums_.count_terms(layer_, size);
    if (!rows_look_close(keys_, count, width() * cell_size, far_bytes / width()))
      prefetch_rows(origins, count);
    for (auto rounded = add_rows(origins, count, later); rounded != 0; rounded &= rounded - 1)
      pass_errors_on(size - (std::countr_zero(rounded) + 1) * group_rows);
    return true;
  }

 private:
  using Cell = std::conditional_t<Levels == 2, TwoDoubles, double>;
  static constexpr int64_t cell_size = sizeof(Cell);
  static constexpr bool has_slices = std::is_same_v<Key, NarrowKey>;
  static constexpr int64_t lanes = wide_lanes;
  /// Values are taken in batches of `group_rows`, whose terms fill this many vectors.
  static constexpr int vectors = Levels * group_rows / lanes;
  static_assert(most_values / group_rows <= 64 && group_rows % lanes == 0);

  [[nodiscard]] STREW_INLINE int64_t width() const {
    return Width != dynamic_width ? Width : sums_.layout_.width;
  }
  /// The shift from an entry of `offsets_` to its tile. After the first layer, each cell is a row.
  [[nodiscard]] STREW_INLINE int tile_shift() const {
    return (Levels == 2 ? sums_.layout_.row_bits : sums_.layout_.cell_bits) + bits_for(cell_size);
  }
  /// The cell that the value at this position goes to.
  [[nodiscard]] STREW_INLINE int64_t cell_of(int64_t at) const {
    const int64_t row = first_row_ + keys_[at / width()];
    return Width == 1 ? row : sums_.layout_.cell_at(row, at % width());
  }

  /// Fills `offsets_`, and returns whether all rows are in bounds and all values are small enough
  /// for a cascade. Only an Accumulator's rows need the first check, and only the first layer's
  /// values the second.
  STREW_INLINE bool prepare(int64_t count) {
    // Adding this to a value's bits changes the sign if the magnitude is too large.
    constexpr auto to_sign = INT64_MAX - std::bit_cast<std::uint64_t>(cascade_limit);
    const Key* const keys = keys_;
    const Real* const values = values_;
    const int64_t width = this->width();
    const WideBits first_row =
        in_all_lanes(static_cast<std::uint64_t>(has_slices ? first_row_ : 0));
    const WideBits last_row = in_all_lanes(static_cast<std::uint64_t>(sums_.layout_.rows - 1));
    WideBits signs = in_all_lanes(0);
    for (int64_t i = 0; i < count; i += lanes) {
      const WideBits rows = load_wide(keys + i) + first_row;
      store_wide(offsets_ + i, hn::ShiftLeft<bits_for(cell_size)>(rows));
      if constexpr (!has_slices) signs |= rows | (last_row - rows);
      for (int64_t at = 0; at < lanes * width; at += lanes) {
        const WideBits bits = bits_of(load_wide(values + i * width + at));
        signs |= bits ^ (bits + in_all_lanes(to_sign));
      }
    }
    return Levels == 1 || hn::AllTrue(wide_words, hn::ShiftRight<63>(signs) == in_all_lanes(0));
  }

  [[nodiscard]] bool are_rows_inside(int64_t count) const {
    return has_slices || std::all_of(keys_, keys_ + count,
                                     [&](Key row) { return row >= 0 && row < sums_.layout_.rows; });
  }

  __attribute__((noinline, cold)) void log_oversized(int64_t size) {
    for (int64_t at = 0; at < size; ++at) {
      filtered_values_[at] = suits_cascade(values_[at]) ? values_[at] : 0;
      if (!suits_cascade(values_[at])) sums_.add_to_log(cell_of(at), values_[at]);
    }
    values_ = filtered_values_;
  }

  STREW_INLINE void prefetch_rows(const Origin* origins, int64_t count) const {
    const int shift = tile_shift();
    STREW_UNROLL
    for (int64_t i = 0; i < count; ++i) {
      const double* const row = cell_in(origins[offsets_[i] >> shift], offsets_[i] * width());
      for (int64_t c = Levels * (width() - 1); c >= 0; c -= cache_line / bytes_of<double>)
        prefetch(row + c);
      if (width() > 1) prefetch(row);
    }
  }

  /// Loads a batch of values. The first layer splits each into an upper and a lower half, of which
  /// the lower is never -0.
  STREW_INLINE static void load_terms(const Real* values, Wide* terms) {
    STREW_UNROLL_SHORT
    for (int i = 0; i < vectors; i += Levels) {
      terms[i] = load_wide(values + i / Levels * lanes);
      if constexpr (Levels == 2) {
        const auto [first, second] = split_into_pairs(terms[i], [](Wide items) STREW_LAMBDA {
          const Wide upper = with_bits(bits_of(items) & in_all_lanes(~lower_half_mask<Real>));
          return WidePair{upper, items - upper};
        });
        terms[i] = first;
        terms[i + 1] = second;
      }
    }
  }

  /// Returns a bit for each batch, set if any of its additions was inexact. The last batch is bit
  /// 0.
  STREW_INLINE std::uint64_t add_rows(const Origin* origins, int64_t count, ReadAhead later) {
    // Copied to locals, or possible aliasing would force a reload after each store.
    const int64_t width = this->width();
    const int shift = tile_shift();
    const Real* const values = values_;
    const ReadAhead more_keys = ReadAhead::of(keys_, sizeof(Key), threshold::read_ahead);
    std::uint64_t rounded = 0;
    for (int64_t first = 0; first < count; first += group_rows) {
      if constexpr (has_slices) {
        more_keys.fetch(first);
        for (int64_t j = 0; j < group_rows; j += max(cache_line / (width * bytes_of<Real>), 1))
          later.fetch(first + j);
      }
      int64_t row = first;
      int64_t column = width;
      double* sums = nullptr;
      const auto next_cell = [&]() STREW_LAMBDA {
        if (column == width) {
          const int64_t offset = offsets_[row];
          Origin origin = origins[offset >> shift];
          if (unlikely(origin == 0)) origin = origin_without_tile(row);
          sums = cell_in(origin, offset * width);
          ++row;
          column = 0;
        }
        return sums + Levels * column++;
      };
      const auto add_batch = [&](int64_t at) STREW_LAMBDA {
        Wide terms[vectors];
        load_terms(values + at, terms);
        Wide old[vectors];
        STREW_UNROLL_SHORT
        for (int v = 0; v < vectors; ++v) {
          Cell parts[lanes / Levels];
          STREW_UNROLL_SHORT
          for (int i = 0; i < lanes / Levels; ++i) {
            double* const sum = next_cell();
            if constexpr (Levels == 2) {
              parts[i] = hn::Load(two_doubles, sum);
              hn::Store(parts[i] + pair_of(terms[v], i), two_doubles, sum);
            } else {
              parts[i] = *sum;
              *sum = parts[i] + values[at + v * lanes + i];
            }
          }
          old[v] = joined(parts);
          hn::StoreU(old[v], wide_doubles, before_ + Levels * at + v * lanes);
        }
        rounded += rounded + any_sum_rounds<vectors>(old, terms);
      };
      if constexpr (Width != dynamic_width) {
        STREW_UNROLL_SHORT
        for (int batch = 0; batch < Width; ++batch) add_batch(first * Width + batch * group_rows);
      } else {
        for (int64_t batch = 0; batch < width; ++batch)
          add_batch(first * width + batch * group_rows);
      }
    }
    return rounded;
  }

  /// Allocates a row's tile. If that is refused, it logs the row's values, and returns zeroed dummy
  /// cells so that the caller's loop needs no special case.
  __attribute__((noinline)) Origin make_tile_or_log(int64_t i) {
    const int64_t row = first_row_ + keys_[i];
    if (const Origin made = sums_.make_tile(layer_, offsets_[i] >> tile_shift()); made != 0)
      return made;
    for (int64_t c = 0; c < width(); ++c) {
      sums_.add_to_log(cell_of(i * width() + c), values_[i * width() + c]);
    }
    std::fill_n(spare_, Levels * width(), 0.0);
    return origin_for(spare_, row * width() * cell_size);
  }
  /// Marked cold, so that the caller's loop does not spill its vectors for this call.
  __attribute__((noinline, cold)) Origin origin_without_tile(int64_t i) {
    return make_tile_or_log(i);
  }

  /// Queues the rounding errors of the batch that starts at `first` for the next layer.
  STREW_INLINE void pass_errors_on(int64_t first) {
    CellNumber found[group_rows];
    const CellNumber* cells = found;
    if constexpr (has_slices) {
      for (int64_t i = 0; i < group_rows; ++i) found[i] = cell_of(first + i);
    } else {
      cells = keys_ + first;
    }
    Queue& queue = sums_.queue_with_room(layer_ + 1);
    int64_t queued = sums_.layers_[layer_ + 1].queued;
    Wide terms[vectors];
    load_terms(values_ + first, terms);
    const auto errors_of = [&](int v) STREW_LAMBDA {
      Wide sum = load_wide(before_ + Levels * first + v * lanes);
      return add_and_find_error(sum, terms[v]);
    };
    STREW_UNROLL_SHORT
    for (int v = 0; v < vectors; v += Levels) {
      const auto enqueue = [&](Wide errors) STREW_LAMBDA {
        queued += keep_nonzeros(errors, cells + v / Levels * lanes, queue.terms + queued,
                                queue.cells + queued);
      };
      if constexpr (Levels == 2) {
        // The errors of an item's two halves nearly always sum exactly to one double.
        auto [errors, of_lower] = unzip(errors_of(v), errors_of(v + 1));
        const Wide rest = add_and_find_error(errors, of_lower);
        enqueue(errors);
        if (unlikely(nonzero_lanes(rest) != 0)) enqueue(rest);
      } else {
        enqueue(errors_of(v));
      }
    }
    sums_.layers_[layer_ + 1].queued = queued;
  }

  TiledSums& sums_;
  int layer_;
  int64_t first_row_;
  const Key* keys_;
  const Real* values_;
  alignas(cache_line) int64_t offsets_[most_values];  ///< in bytes, if rows had one cell
  double before_[Levels * most_values];               ///< the cells' levels before each addition
  alignas(cell_size) double spare_[Levels * most_values / group_rows];
  Real filtered_values_[most_values];
};

}  // namespace strew::detail
