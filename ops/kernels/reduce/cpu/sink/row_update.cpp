#include "ops/kernels/reduce/cpu/sink/row_update.hpp"

#include <array>
#include <numeric>

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/reduce/cpu/sink/row_arithmetic.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

constexpr auto every_position = [] {
  std::array<std::int32_t, segment_capacity> positions{};
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}();

/// Only the common reducers get a loop for each small width, which keeps the build short.
template <class R>
constexpr int max_constant_width = R::has_fast_kernels && sizeof(typename R::Value) >= 4
                                       ? threshold::narrow_sum_width
                                       : 1;

/// Up to this width, several passes of the constant-width loops beat a vector loop, whose prologue
/// would take most of the time.
template <class R>
constexpr int most_in_passes = max_constant_width<R> + threshold::extra_pass_columns;

template <class R, int Width>
struct RowLoops {
  using Value = typename R::Value;
  using Cell = typename R::Acc;

  STREW_INLINE static void update_row(const R& op, Cell* row, const Value* values,
                                      [[maybe_unused]] int64_t width) {
    if constexpr (Width != dynamic_width) {
      update_short_row<Width>(op, row, values);
    } else {
      STREW_SIMD
      for (int64_t c = 0; c < width; ++c) row[c] = combined(op, row[c], values[c]);
    }
  }

  /// With `Adjacent`, both operands are arrays of rows, and all steps are constants.
  /// Deducing `Number` from a `SegmentOf<Number>` here can crash g++ 12.2.
  template <bool Adjacent, bool Picks, class AnySegment, class Counters>
  STREW_INLINE static int64_t add_rows(const RowUpdate& update, void* table, const void* source,
                                       const AnySegment segment, Counters counters) {
    const R op = reducer_of<R>(update);
    constexpr bool is_counted = std::is_same_v<Counters, CountedCell<Cell>*>;
    const RowShape rows =
        Adjacent ? RowShape{Width, Width + (is_counted ? 1 : 0), Width} : update.rows;
    const int64_t width = Width != dynamic_width ? Width : rows.width;
    const int64_t bytes = min(width * bytes_of<Value>, threshold::prefetch_row_bytes);
    const auto row_of = [&](int64_t i) STREW_LAMBDA {
      return static_cast<Cell*>(table) + segment.keys[i] * rows.table_step;
    };
    const auto values_of = [&](int64_t i) STREW_LAMBDA {
      return static_cast<const Value*>(source) + (Picks ? segment.picks[i] : i) * rows.source_step;
    };
    const auto fills_run = [&](int64_t i) STREW_LAMBDA {
      const int64_t key = segment.keys[i];
      update_row(op, row_of(i), values_of(i), width);
      return unlikely(count_item(counters, key));
    };
    const auto prefetch_row = [&](int64_t i) STREW_LAMBDA {
      if constexpr (Width == 1) {
        prefetch(row_of(i));
        prefetch_counter(counters, segment.keys[i]);
      } else {
        prefetch_bytes(row_of(i), bytes * (bytes_of<Cell> / bytes_of<Value>));
      }
    };

    // Where most cache lines of the source are needed in order, a few prefetches reach them all.
    // Otherwise each pick has its own: of a later pick, or farther along its own stream.
    const bool is_sparse = segment.reading == SourceReading::sparse || rows.source_step < 0 ||
                           max(rows.source_step * bytes_of<Value>, bytes) > cache_line;
    const int64_t picks_ahead =
        is_sparse ? (Adjacent ? threshold::prefetch_rows : update.lookahead) : 0;
    const int64_t bytes_beyond = is_sparse ? 0 : threshold::stream_ahead_bytes;
    const auto prefetch_values = [&](int64_t i) STREW_LAMBDA {
      if constexpr (!Adjacent && Width != 1) {
        if (is_sparse) return prefetch_bytes(values_of(i), bytes);
      }
      ReadAhead::of(values_of(i), 1, bytes_beyond).fetch(0);
    };
    constexpr int64_t group = Width != dynamic_width ? 8 : 1;
    constexpr int64_t per_line = Adjacent ? max(cache_line / (Width * bytes_of<Value>), 1) : 1;
    const bool is_in_order = !is_sparse && segment.reading == SourceReading::in_order;
    const int64_t each_until = is_in_order ? 0 : segment.count - group - picks_ahead + 1;
    // Short rows are taken so fast that prefetches must look twice as far. Long ones need them even
    // within a band.
    const int64_t rows_ahead = update.lookahead * (group == 1 ? 1 : segment.has_far_rows ? 2 : 0);
    const int64_t rows_until = rows_ahead > 0 ? segment.count - group - rows_ahead + 1 : 0;
    const int64_t first_rows = min(rows_ahead, segment.count);
    const int64_t first_picks = Adjacent ? 0 : min(picks_ahead, segment.count);
    STREW_NO_UNROLL
    for (int64_t i = 0; i < first_rows; ++i) prefetch_row(i);
    STREW_NO_UNROLL
    for (int64_t i = 0; i < first_picks; ++i) prefetch_values(i);

    int64_t i = 0;
    for (; i + group <= segment.count; i += group) {
      segment.more_keys.fetch(i);
      if (i < rows_until) {
        STREW_UNROLL
        for (int64_t j = 0; j < group; ++j) prefetch_row(i + j + rows_ahead);
      }
      const bool prefetches_each = Picks && unlikely(i < each_until);
      if (prefetches_each) {
        STREW_UNROLL
        for (int64_t j = 0; j < group; ++j) prefetch_values(i + j + picks_ahead);
      }
      STREW_UNROLL
      for (int64_t j = 0; j < group; ++j) {
        if (j % max(per_line / (Picks ? 2 : 1), 1) == 0 &&
            (Adjacent ? !prefetches_each : is_in_order))
          ReadAhead::of(values_of(i + j), 1, segment.bytes_ahead).fetch(0);
        if (fills_run(i + j)) return i + j + 1;
      }
    }
    STREW_NO_UNROLL
    for (; i < segment.count; ++i) {
      if (fills_run(i)) return i + 1;
    }
    return i;
  }

  template <class Number, class Counters>
  STREW_INLINE static int64_t add_adjacent(const RowUpdate& update, void* table, const void* source,
                                           const SegmentOf<Number>& segment, Counters counters) {
    return segment.picks != nullptr
               ? add_rows<true, true>(update, table, source, segment, counters)
               : add_rows<true, false>(update, table, source, segment, counters);
  }

  static int64_t add(const RowUpdate& update, void* table, const void* source,
                     const Segment& segment, const RunCounters& counters) {
    if constexpr (Width == 1 && has_counted_cells<R>) {
      if (counters.word_step > 1 && update.rows.source_step == 1)
        return add_adjacent(update, table, source, segment, static_cast<CountedCell<Cell>*>(table));
    }
    if constexpr (Width != dynamic_width && sizeof(Value) >= 4) {
      if (update.rows.are_adjacent()) {
        if constexpr (R::order_matters || (R::has_fast_kernels && !R::keeps_last)) {
          if (counters.words != nullptr)
            return add_adjacent(update, table, source, segment, counters.words);
        }
        if constexpr (!has_wider_cells<R>) {
          if (R::order_matters && counters.bytes != nullptr)
            return add_adjacent(update, table, source, segment, counters.bytes);
          if (!counters.exist()) return add_adjacent(update, table, source, segment, nullptr);
        }
      }
    }
    if constexpr (Width == dynamic_width) {
      if (update.rows.width <= most_in_passes<R> &&
          update.rows.width * bytes_of<Value> < cache_line)
        return add_in_passes(update, static_cast<Cell*>(table), static_cast<const Value*>(source),
                             segment, counters);
    }
    return add_spaced(update, table, source, segment, counters);
  }

  /// Takes a few columns at a time, while the segment is in cache. The first pass finds where a run
  /// ends.
  static int64_t add_in_passes(const RowUpdate& update, Cell* table, const Value* source,
                               Segment segment, RunCounters counters) {
    constexpr int most = max_constant_width<R>;
    for (int64_t c = 0; c < update.rows.width; c += most, counters = {}) {
      with_constant_width<most>(min(update.rows.width - c, most), [&](auto width) {
        segment.count = RowLoops<R, decltype(width)::value>::add_spaced(
            update, table + c, source + c, segment, counters);
      });
    }
    return segment.count;
  }

  STREW_NO_INLINE static int64_t add_spaced(const RowUpdate& update, void* table,
                                            const void* source, Segment segment,
                                            RunCounters counters) {
    if (segment.picks == nullptr) segment.picks = every_position.data();
    if constexpr (!R::keeps_last) {
      if (counters.exist()) return add_rows<false, true>(update, table, source, segment, counters);
    }
    return add_rows<false, true>(update, table, source, segment, nullptr);
  }

  static int64_t add_packed(const RowUpdate& update, void* table, const void* source,
                            const PackedSegment& segment,
                            [[maybe_unused]] const RunCounters& counters) {
    if constexpr (Width == 1) {
      if (counters.exist())
        return add_adjacent(update, table, source, segment, static_cast<CountedCell<Cell>*>(table));
    }
    return add_adjacent(update, table, source, segment, nullptr);
  }
};

}  // namespace

void set_row_loops(RowUpdate& update, DType dtype, Reduce reduce) {
  with_reducer(dtype, reduce, [&](auto reducer) {
    using R = decltype(reducer);
    with_constant_width<max_constant_width<R>>(update.rows.width, [&](auto width) {
      constexpr int constant = decltype(width)::value;
      using Loops = RowLoops<R, constant>;
      update.add = Loops::add;
      if constexpr (has_counted_cells<R> && (constant == 1 || (constant > 1 && R::order_matters)))
        update.add_packed = Loops::add_packed;
    });
  });
}

}  // namespace strew::detail
