// The strategy `direct`: `table[key] = combine(table[key], value)`, in source order. Each
// destination row belongs to one task, so no atomics are needed. If several tasks share a slice,
// each reads its indices and keeps those in its own range of rows, with a SIMD filter.

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/simd_filter.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/problem/short_lists.hpp"
#include "ops/kernels/reduce/cpu/streaming/reduce_unsorted.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

/// A task takes some slices and, in each of them, one of `owners` ranges of rows.
template <class R>
struct UpdateInPlace {
  using Value = typename R::Value;
  // Only the common reducers get a loop for each small width, which keeps the build short.
  static constexpr int max_constant_width =
      R::has_fast_kernels ? threshold::narrow_scatter_width : 1;

  ScatterProblem problem;
  R reducer;
  KeySpans spans;
  int64_t slices_per_task;
  int64_t owners;
  int64_t lookahead;

  STREW_FUNCTION void operator()(int64_t task) const {
    const Range slices = task_range(task / owners, slices_per_task, problem.slices.size());
    const int64_t extent = problem.keys.extent;
    if (owners == 1 && problem.columns.extent == 1 && has_short_lists(problem)) {
      return update_short_lists(slices);
    }
    const Range rows = task_range(task % owners, divide_up(extent, owners), extent);
    for (int64_t slice = slices.first; slice < slices.last; ++slice) {
      const Offsets at = problem.slices.locate(slice);
      spans.for_each_candidate_range(problem.list.extent, rows, [&](Range positions) STREW_LAMBDA {
        with_constant_width<max_constant_width>(
            problem.columns.extent, [&](auto width) STREW_LAMBDA {
              update_slice<decltype(width)::value>(at, positions, rows);
            });
      });
    }
  }

  STREW_INLINE static void update(const R& op, Value& element, Value value) {
    element = op.finish(R::combine(op.load(element), op.load(value)), 1);
  }

  STREW_INLINE void update_short_lists(Range slices) const {
    const R op = reducer;
    const Dim list = problem.list;
    const int64_t stride = problem.key_stride;
    auto* const table = static_cast<Value*>(problem.table);
    const auto* const source = static_cast<const Value*>(problem.dense);
    for_each_short_list(problem, slices,
                        [=](const Offsets& slice, const KeyBlock& block) STREW_LAMBDA {
                          for (int64_t i = 0; i < list.extent; ++i) {
                            if (unlikely(block.keys[i] < 0)) continue;
                            update(op, table[slice.table + block.keys[i] * stride],
                                   source[slice.dense + i * list.step.dense]);
                          }
                        });
  }

  /// Guesses from three keys whether a block's rows are close together, as in a mesh. Such rows are
  /// probably in cache, and need no prefetch.
  [[nodiscard]] STREW_INLINE bool rows_look_close(const int64_t* keys, int64_t count) const {
    const int64_t middle = keys[count / 2];
    const int64_t rows = std::abs(keys[0] - middle) + std::abs(keys[count - 1] - middle);
    return rows * std::abs(problem.key_stride) <= threshold::close_bytes / bytes_of<Value>;
  }

  template <int Width>
  STREW_NO_INLINE void update_slice(const Offsets& slice, Range positions, Range rows) const {
    const R op = reducer;
    const int64_t width = Width != dynamic_width ? Width : problem.columns.extent;
    const int64_t stride = problem.key_stride;
    const int64_t step = problem.list.step.dense;
    const int64_t ahead = lookahead;
    const int64_t ahead_bytes = min(width * bytes_of<Value>, threshold::prefetch_row_bytes);
    Value* const table = static_cast<Value*>(problem.table) + slice.table;
    const KeyList list = problem.keys_of(slice);

    list.for_each_block(positions, [&](Range part, const KeyBlock& block) STREW_LAMBDA {
      const int64_t* const keys = block.keys;
      const Value* const source =
          static_cast<const Value*>(problem.dense) + slice.dense + part.first * step;
      const auto add_row = [&](int64_t i) STREW_LAMBDA {
        Value* const row = table + keys[i] * stride;
        const Value* const values = source + i * step;
        if constexpr (Width != dynamic_width) {
          for (int c = 0; c < Width; ++c) update(op, row[c], values[c]);
        } else {
          STREW_SIMD
          for (int64_t c = 0; c < width; ++c) update(op, row[c], values[c]);
        }
      };
      const ReadAhead more_keys = list.read_ahead_from(part.first);
      const auto more_values = ReadAhead::of(
          source, Width != dynamic_width ? step * bytes_of<Value> : 0, threshold::read_ahead);
      const bool owns_all = owners == 1 && !block.has_skipped;
      std::int32_t owned[threshold::key_block + filter_padding];
      const int64_t count = owns_all && ahead == 0
                                ? part.size()
                                : filter_in_range(keys, part.size(), rows.first, rows.last, owned);
      if (count == part.size() &&
          (ahead == 0 || (Width != dynamic_width && rows_look_close(keys, count)))) {
        if constexpr (Width == 1) {
          for_each_reading_ahead(count, more_keys, more_values, add_row);
        } else {
          for (int64_t i = 0; i < count; ++i) add_row(i);
        }
        return true;
      }
      const auto prefetch_row = [&](int64_t i) STREW_LAMBDA {
        if constexpr (Width == 1) {
          prefetch(table + keys[i] * stride);
        } else {
          prefetch_bytes(table + keys[i] * stride, ahead_bytes);
        }
        if (Width == dynamic_width) prefetch_bytes(source + i * step, ahead_bytes);
      };
      for (int64_t j = 0; j < min(ahead, count); ++j) prefetch_row(owned[j]);
      for (int64_t j = 0; j < count; ++j) {
        if (ahead > 0 && j + ahead < count) prefetch_row(owned[j + ahead]);
        more_keys.fetch(owned[j]);
        more_values.fetch(owned[j]);
        add_row(owned[j]);
      }
      return true;
    });
  }
};

}  // namespace

void reduce_direct(const Runtime& runtime, const ScatterProblem& problem, KeySpans spans,
                   const Choice& choice) {
  const int64_t slices_per_task = divide_up(choice.grain, problem.list.extent);
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    launch(runtime, "strew::update_in_place",
           divide_up(problem.slices.size(), slices_per_task) * choice.owners,
           UpdateInPlace<decltype(reducer)>{problem, reducer, spans, slices_per_task, choice.owners,
                                            choice.lookahead});
  });
}

}  // namespace strew::detail
