#include "ops/kernels/reduce/cpu/direct/row_update.hpp"

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/vectors.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

template <class R>
STREW_INLINE typename R::Value combined(R op, typename R::Value own, typename R::Value value) {
  if constexpr (requires { op.is_mean; }) op.is_mean = false;  // spares the loops a test
  return op.finish(R::combine(op.load(own), op.load(value)), 1);
}

template <int Width, class R>
STREW_INLINE void update_short_row(R op, typename R::Value* row, const typename R::Value* values) {
  // All loads come before the stores, so that the compiler may use vectors.
  typename R::Value results[static_cast<unsigned>(Width)];
  for (int c = 0; c < Width; ++c) results[c] = combined(op, row[c], values[c]);
  for (int c = 0; c < Width; ++c) row[c] = results[c];
}

/// Comparing floats takes a third of the instructions of ranking their bits. Equal values are
/// ANDed, so +0 beats -0. If either is a NaN all bits are set, and that is a NaN too.
template <int Width, class U>
STREW_INLINE void update_short_row(FloatExtreme<U> op, U* row,
                                   const U* values) requires(sizeof(U) >= 4) {
  using Words = Vector<U, 16>;
  using Bits = typename Words::Type;
  using Reals = typename Vector<std::conditional_t<sizeof(U) == 4, float, double>, 16>::Type;
  const auto extreme = [flip = op.flip](Bits a, Bits b) STREW_LAMBDA {
    a ^= flip;
    b ^= flip;
    const auto a_holds = bits_as<Bits>(bits_as<Reals>(a) >= bits_as<Reals>(b));
    const auto b_holds = bits_as<Bits>(bits_as<Reals>(b) >= bits_as<Reals>(a));
    return ((a | ~a_holds) & (b | ~b_holds)) ^ flip;
  };
  constexpr int whole = Width / Words::lanes * Words::lanes;
  for (int c = 0; c < whole; c += Words::lanes)
    Words::store(row + c, extreme(Words::load(row + c), Words::load(values + c)));
  for (int c = whole; c < Width; ++c) row[c] = extreme(Bits{row[c]}, Bits{values[c]})[0];
}

/// The element that changes no result.
template <class R>
typename R::Value identity_element(R op) {
  return op.finish(R::identity(), 1);
}

/// The lowest rank belongs to no number.
template <class U>
U identity_element(FloatExtreme<U> op) {
  return static_cast<U>((op.infinity | top_bit<U>)^op.flip);
}

/// Calls visit(reducer), unless the destination cannot hold the reducer's running result.
template <class Visit>
void with_in_place_reducer(DType dtype, Reduce reduce, const Visit& visit) {
  with_reducer(dtype, reduce, [&](auto reducer) {
    using R = decltype(reducer);
    if constexpr (std::is_same_v<typename R::Value, typename R::Acc>) visit(reducer);
  });
}

template <class R, int Width>
struct RowLoops {
  using Value = typename R::Value;

  STREW_INLINE static R reducer_of(const RowUpdate& update) {
    R op;
    copy_bytes(&op, update.reducer, sizeof op);
    return op;
  }

  STREW_INLINE static void update_row(const R& op, Value* row, const Value* values,
                                      [[maybe_unused]] int64_t width) {
    if constexpr (Width == dynamic_width) {
      STREW_SIMD
      for (int64_t c = 0; c < width; ++c) row[c] = combined(op, row[c], values[c]);
    } else {
      update_short_row<Width>(op, row, values);
    }
  }

  template <bool Picks, class Number, class Counters>
  STREW_INLINE static int64_t stream_rows(const R op, Value* table, const Value* source,
                                          const SegmentOf<Number> segment, int64_t rows_ahead,
                                          [[maybe_unused]] Counters counters) {
    const auto row_of = [&](int64_t i) STREW_LAMBDA {
      return source + (Picks ? segment.picks[i] : i) * int64_t{Width};
    };
    const auto fills_run = [&](int64_t i) STREW_LAMBDA {
      const int64_t key = segment.keys[i];
      update_row(op, table + key * Width, row_of(i), Width);
      if constexpr (std::is_pointer_v<Counters>) return unlikely(--counters[key] == 0);
      return false;
    };
    constexpr int64_t group = 8;
    constexpr int64_t per_line = max(cache_line / (Width * bytes_of<Value>), 1);
    // Where most cache lines of the source are needed in order, a few prefetches reach them all.
    // Otherwise each pick has its own: of a later pick, or farther along its own stream.
    const bool is_sparse = segment.reading == SourceReading::sparse;
    const int64_t picks_ahead = is_sparse ? threshold::prefetch_rows : 0;
    const int64_t bytes_beyond = is_sparse ? 0 : threshold::stream_ahead_bytes;
    const int64_t each_until =
        segment.reading != SourceReading::in_order ? segment.count - group - picks_ahead + 1 : 0;
    const auto prefetch_row = [&](int64_t i) STREW_LAMBDA {
      const int64_t key = segment.keys[i];
      prefetch(table + key * Width);
      if constexpr (Width > 1) {
        prefetch(table + key * Width + Width - 1);
      } else if constexpr (std::is_pointer_v<Counters>) {
        prefetch(counters + key);
      }
    };
    const int64_t rows_until = rows_ahead > 0 ? segment.count - group - rows_ahead + 1 : 0;
    const int64_t first_rows = min(rows_ahead, segment.count);
    STREW_NO_UNROLL
    for (int64_t i = 0; i < first_rows; ++i) prefetch_row(i);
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
        for (int64_t j = 0; j < group; ++j)
          ReadAhead::of(row_of(i + j + picks_ahead), 1, bytes_beyond).fetch(0);
      }
      STREW_UNROLL
      for (int64_t j = 0; j < group; ++j) {
        if (j % max(per_line / (Picks ? 2 : 1), 1) == 0 && !prefetches_each)
          ReadAhead::of(row_of(i + j), 1, segment.bytes_ahead).fetch(0);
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
  STREW_INLINE static int64_t stream(const RowUpdate& update, void* table, const void* source,
                                     const SegmentOf<Number>& segment, Counters counters) {
    auto* const to = static_cast<Value*>(table);
    const auto* const from = static_cast<const Value*>(source);
    // This loop takes rows about twice as fast as `prefetching`, so it must look twice as far.
    const int64_t ahead = segment.has_far_rows ? 2 * update.lookahead : 0;
    return segment.picks != nullptr
               ? stream_rows<true>(reducer_of(update), to, from, segment, ahead, counters)
               : stream_rows<false>(reducer_of(update), to, from, segment, ahead, counters);
  }

  static int64_t streaming(const RowUpdate& update, void* table, const void* source,
                           const Segment& segment, RunCounters counters) {
    if constexpr (R::order_matters) {
      if (counters.words != nullptr) return stream(update, table, source, segment, counters.words);
      if (counters.bytes != nullptr) return stream(update, table, source, segment, counters.bytes);
    }
    return stream(update, table, source, segment, nullptr);
  }

  static void packed(const RowUpdate& update, void* table, const void* source,
                     const PackedSegment& segment) {
    stream(update, table, source, segment, nullptr);
  }

  static int64_t prefetching(const RowUpdate& update, void* table, const void* source,
                             const Segment& given, RunCounters counters) {
    const R op = reducer_of(update);
    const Segment segment = given;
    const RowShape rows = update.rows;
    const int64_t ahead = update.lookahead;
    const int64_t width = Width != dynamic_width ? Width : rows.width;
    const int64_t bytes = min(width * bytes_of<Value>, threshold::prefetch_row_bytes);
    const auto row_of = [&](int64_t i) STREW_LAMBDA {
      return static_cast<Value*>(table) + segment.keys[i] * rows.table_step;
    };
    const auto values_of = [&](int64_t i) STREW_LAMBDA {
      return static_cast<const Value*>(source) + segment.picks[i] * rows.source_step;
    };
    const auto prefetch_rows = [&](int64_t i) STREW_LAMBDA {
      if constexpr (Width == 1) {
        prefetch(row_of(i));
        prefetch(values_of(i));
        if (R::order_matters && counters.bytes != nullptr)
          prefetch(counters.bytes + segment.keys[i]);
      } else {
        prefetch_bytes(row_of(i), bytes);
        prefetch_bytes(values_of(i), bytes);
      }
    };
    const int64_t prefetched = ahead > 0 ? segment.count - ahead : 0;
    for (int64_t i = 0; i < min(ahead, segment.count); ++i) prefetch_rows(i);
    for (int64_t i = 0; i < segment.count; ++i) {
      if (i < prefetched) prefetch_rows(i + ahead);
      segment.more_keys.fetch(i);
      const int64_t key = segment.keys[i];
      update_row(op, row_of(i), values_of(i), width);
      if (!R::order_matters || !counters.exist()) continue;
      if (unlikely(counters.bytes != nullptr ? --counters.bytes[key] == 0
                                             : --counters.words[key] == 0))
        return i + 1;
    }
    return segment.count;
  }

  static void divide(const RowUpdate& update, void* table, Range keys, const std::uint32_t* lengths,
                     int64_t own_items) {
    const R op = reducer_of(update);
    const int64_t width = Width != dynamic_width ? Width : update.rows.width;
    const int64_t step = update.rows.table_step;
    for (int64_t key = keys.first; key < keys.last; ++key) {
      if (lengths[key] == 0) continue;
      Value* const row = static_cast<Value*>(table) + key * step;
      for (int64_t c = 0; c < width; ++c) row[c] = op.finish(row[c], lengths[key] + own_items);
    }
  }
};

/// Only the common reducers get a loop for each small width, which keeps the build short.
template <class R>
constexpr int max_constant_width = R::has_fast_kernels && sizeof(typename R::Value) >= 4
                                       ? threshold::narrow_sum_width
                                       : 1;

}  // namespace

RowUpdate row_update(DType dtype, Reduce reduce, RowShape rows, int64_t lookahead) {
  RowUpdate update{rows, lookahead, nullptr, nullptr, nullptr, nullptr, {}, {}};
  with_in_place_reducer(dtype, reduce, [&](auto reducer) {
    using R = decltype(reducer);
    static_assert(sizeof reducer <= sizeof update.reducer);
    copy_bytes(update.reducer, &reducer, sizeof reducer);
    const auto identity = identity_element(reducer);
    copy_bytes(update.identity.bytes, &identity, sizeof identity);
    with_constant_width<max_constant_width<R>>(rows.width, [&](auto width) {
      constexpr int constant = decltype(width)::value;
      update.prefetching = RowLoops<R, constant>::prefetching;
      if constexpr (requires { reducer.is_mean; }) update.divide = RowLoops<R, constant>::divide;
      if constexpr (constant != dynamic_width && sizeof(typename R::Value) >= 4)
        update.streaming = RowLoops<R, constant>::streaming;
      if constexpr (constant != dynamic_width && R::has_fast_kernels && R::order_matters)
        update.packed = RowLoops<R, constant>::packed;
    });
  });
  return update;
}

}  // namespace strew::detail
