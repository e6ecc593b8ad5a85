#include "ops/kernels/map/transpose.hpp"

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/highway.hpp"
#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

/// Transposes a square whose sides are 16 bytes long, in registers. Each round is a perfect
/// shuffle.
template <class U>
STREW_INLINE void transpose_square(U* to, int64_t to_step, const U* from, int64_t from_step) {
  constexpr hn::Full128<U> tag;
  constexpr int side = 16 / sizeof(U);
  hn::Vec<decltype(tag)> rows[side];
  for (int i = 0; i < side; ++i) rows[i] = hn::LoadU(tag, from + i * from_step);
  for (int round = 1; round < side; round *= 2) {
    hn::Vec<decltype(tag)> mixed[side];
    for (int i = 0; i < side / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(tag, rows[i], rows[i + side / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(tag, rows[i], rows[i + side / 2]);
    }
    std::copy_n(mixed, side, rows);
  }
  for (int i = 0; i < side; ++i) hn::StoreU(rows[i], tag, to + i * to_step);
}

/// A tile is one cache line wide in the destination, and takes each line of the source once.
template <class U>
void transpose_rows(U* to, int64_t to_step, const U* from, int64_t from_step, int64_t rows,
                    int64_t columns) {
  constexpr int64_t side = 16 / sizeof(U);
  constexpr int64_t per_line = cache_line / sizeof(U);
  const int64_t whole_rows = rows / side * side;
  const int64_t whole_columns = columns <= 3 ? 0 : columns / side * side;
  for (int64_t first = 0; first < whole_columns; first += per_line) {
    const int64_t last = min(first + per_line, whole_columns);
    // After the last tile comes the first of the next rows.
    const int64_t ahead = last < whole_columns ? per_line * from_step : rows - first * from_step;
    for (int64_t r = 0; r < whole_rows; r += side) {
      for (int64_t c = first; r % per_line == 0 && c < last; ++c)
        prefetch(from + c * from_step + r + ahead);
      for (int64_t c = first; c < last; c += side)
        transpose_square(to + r * to_step + c, to_step, from + c * from_step + r, from_step);
    }
  }
  for (int64_t r = whole_rows; r < rows; ++r) {
    for (int64_t c = 0; c < whole_columns; ++c) to[r * to_step + c] = from[c * from_step + r];
  }
  // With all steps constant, as for the coordinates of particles, the compiler uses shuffles.
  with_constant_width<3>(whole_columns == 0 && to_step == columns ? columns : 0, [&](auto width) {
    constexpr int constant = decltype(width)::value;
    if constexpr (constant != dynamic_width) {
      STREW_SIMD
      for (int64_t r = 0; r < rows; ++r) {
        for (int c = 0; c < constant; ++c) to[r * constant + c] = from[c * from_step + r];
      }
    } else {
      for (int64_t c = whole_columns; c < columns; ++c) {
        for (int64_t r = 0; r < rows; ++r) to[r * to_step + c] = from[c * from_step + r];
      }
    }
  });
}

}  // namespace

void transpose(void* to, int64_t to_step, const void* from, int64_t from_step, int64_t rows,
               int64_t columns, int64_t element_bytes) {
  with_unsigned(element_bytes, [&](auto word) {
    using U = decltype(word);
    transpose_rows(static_cast<U*>(to), to_step, static_cast<const U*>(from), from_step, rows,
                   columns);
  });
}

void copy_transposed(const Runtime& runtime, const GatherProblem& problem) {
  const char* const label = "strew::transpose";
  const int64_t bytes = size_of(problem.dtype);
  const int64_t width = min(threshold::prefetch_bytes / bytes, problem.columns.extent);
  const int64_t height = max(threshold::stream_ahead_bytes,
                             2 * threshold::prefetch_bytes / width / cache_line * cache_line) /
                         bytes;
  const int64_t across = divide_up(problem.columns.extent, width);
  const int64_t per_slice = divide_up(problem.list.extent, height) * across;
  const int64_t blocks = problem.slices.size() * per_slice;
  const int64_t grain =
      task_grain(runtime.device, blocks, min(height, problem.list.extent) * width * bytes, label);
  with_unsigned(bytes, [&](auto word) {
    using U = decltype(word);
    launch(runtime, label, divide_up(blocks, grain), [&](int64_t task) {
      for_each_line(task_range(task, grain, blocks), per_slice, [&](int64_t slice, Range part) {
        const Offsets start = problem.slices.locate(slice);
        for (int64_t block = part.first; block < part.last; ++block) {
          const Range rows = task_range(block / across, height, problem.list.extent);
          const Range columns = task_range(block % across, width, problem.columns.extent);
          const Offsets at =
              start + problem.list.step * rows.first + problem.columns.step * columns.first;
          transpose_rows(static_cast<U*>(problem.dense) + at.dense, problem.list.step.dense,
                         static_cast<const U*>(problem.table) + at.table,
                         problem.columns.step.table, rows.size(), columns.size());
        }
      });
    });
  });
}

}  // namespace strew::detail
