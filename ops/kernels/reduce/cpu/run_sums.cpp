// The operands are taken as matrices: the first dimension numbers the rows, and the others the
// columns. A run follows a row, and goes on in the next.

#include "ops/kernels/reduce/cpu/run_sums.hpp"

#include <algorithm>
#include <numeric>

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/map/transpose.hpp"
#include "ops/kernels/reduce/cpu/side_by_side.hpp"
#include "ops/kernels/reduce/cpu/sink/row_update.hpp"
#include "ops/kernels/reducers/reducers.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

constexpr const char* label = "strew::sum_runs";

/// A column-major matrix of at least this size is summed in tiles, and any other is packed first.
constexpr int64_t least_tiled_width = 128;
constexpr int64_t least_tiled_height = 8;
/// The bytes of a packed block; the bytes of a tile's column, and its most columns.
constexpr int64_t block_bytes = 32 << 10;
constexpr int64_t tile_bytes = 2048;
constexpr int64_t tile_columns = 16 * run_length;

/// In the steps, `dense` is for the values and `table` for the weights.
template <class Real>
struct Matrix {
  const Real* values;
  const Real* weights;
  Dim rows;
  StridedLoop columns;

  /// Prefetches adjacent rows of a column.
  STREW_INLINE void prefetch_rows(const Offsets& first, int64_t count) const {
    prefetch_bytes(values + first.dense, count * bytes_of<Real>);
    if (weights != nullptr) prefetch_bytes(weights + first.table, count * bytes_of<Real>);
  }
};

/// Copies these items of one operand into `buffer` in row-major order, and returns the first.
template <class Real>
Real* pack(const Matrix<Real>& matrix, const Real* operand, int64_t Offsets::*of, Range items,
           Real* buffer) {
  const int64_t width = matrix.columns.size();
  StridedLoop lines = matrix.columns;
  const Dim line = lines.remove_innermost();
  const int64_t per_row = lines.size();
  if (width < least_tiled_width) {
    const Range rows{items.first / width, divide_up(items.last, width)};
    const int64_t row_step = matrix.rows.step.*of;
    for (int64_t i = 0; i < per_row; ++i) {
      Real* const to = buffer + i * line.extent;
      const Real* const from = operand + rows.first * row_step + lines.locate(i).*of;
      if (row_step == 1) {
        transpose(to, width, from, line.step.*of, rows.size(), line.extent, sizeof(Real));
      } else {
        copy_rows({to, width, 1}, {const_cast<Real*>(from), row_step, line.step.*of}, rows.size(),
                  line.extent, sizeof(Real));
      }
    }
    return buffer + items.first % width;
  }
  Real* to = buffer;
  for_each_line(items, line.extent, [&](int64_t number, Range part) {
    const Offsets start = matrix.rows.step * (number / per_row) + lines.locate(number % per_row);
    const int64_t step = line.step.*of;
    const Real* const from = operand + start.*of + part.first * step;
    const int64_t count = part.size();
    STREW_UNROLL
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
    to += count;
  });
  return buffer;
}

/// For any strides. Each thread packs a block of items at a time, and sums it while it is in cache.
template <class Real>
void sum_packed(const Runtime& runtime, const Matrix<Real>& matrix, Real* sums) {
  constexpr int runs = threshold::runs_side_by_side;
  constexpr int64_t block = round_up(block_bytes / bytes_of<Real>, runs * run_length);
  const int64_t count = matrix.rows.extent * matrix.columns.size();
  const int64_t blocks = divide_up(count, block);
  const int64_t grain = task_grain(runtime.device, blocks, block_bytes, label);
  launch(runtime, label, divide_up(blocks, grain), [&](int64_t task) {
    // A narrow matrix is packed in whole rows, and so a little more at both ends.
    alignas(cache_line) Real buffers[2][block + 2 * least_tiled_width];
    const Range own = task_range(task, grain, blocks);
    for (int64_t number = own.first; number < own.last; ++number) {
      const Range range = task_range(number, block, count);
      Real* const items = pack(matrix, matrix.values, &Offsets::dense, range, buffers[0]);
      if (matrix.weights != nullptr) {
        const Real* const weights =
            pack(matrix, matrix.weights, &Offsets::table, range, buffers[1]);
        for (int64_t i = 0; i < range.size(); ++i) items[i] *= weights[i];
      }
      std::fill(items + range.size(), items + round_up(range.size(), runs * run_length), -Real{0});
      for (int64_t first = 0; first < range.size(); first += runs * run_length) {
        const Real* starts[runs];
        for (int run = 0; run < runs; ++run) starts[run] = items + first + run * run_length;
        Real results[runs];
        fold_side_by_side(RealSum<Real>{}, starts, results);
        std::copy_n(results, min(runs, divide_up(range.size() - first, run_length)),
                    sums + (range.first + first) / run_length);
      }
    }
  });
}

/// For a column-major matrix. Each row of a tile has a running sum, to which whole columns are
/// added with vector instructions. A row sums the runs that start in it within `starts`, and
/// follows the last of them to its end, which costs up to 255 columns more.
template <class Real>
void sum_tile(const Matrix<Real>& matrix, Range rows, Range starts, Real* sums) {
  const int64_t width = matrix.columns.size();
  // Runs start in every `spacing`-th column, and there in every `period`-th row.
  const int64_t spacing = std::gcd(width, run_length);
  const int64_t period = run_length / spacing;
  int64_t first_row_at[run_length];
  for (int64_t row = 0; row < period; ++row)
    first_row_at[-(rows.first + row) * width & (run_length - 1)] = row;
  const Offsets ahead = matrix.columns.innermost().step *
                        (1 + threshold::prefetch_bytes / (rows.size() * bytes_of<Real>));

  alignas(cache_line) Real running[tile_bytes / sizeof(Real)];
  std::fill_n(running, rows.size(), -Real{0});
  int64_t top = rows.first;  // the row that `running[0]` has reached
  int64_t column = starts.first;
  for (int64_t at = starts.first; at < starts.last - spacing + run_length;) {
    const int64_t live = min(rows.size(), matrix.rows.extent - top);
    for (const int64_t end = at + spacing; at < end; ++at, ++column) {
      const Offsets first = matrix.columns.locate(column) + Offsets{top, top};
      if (at < starts.last) matrix.prefetch_rows(first + ahead, rows.size());
      const Real* const values = matrix.values + first.dense;
      if (matrix.weights == nullptr) {
        STREW_SIMD
        for (int64_t row = 0; row < live; ++row) running[row] += values[row];
      } else {
        const Real* const weights = matrix.weights + first.table;
        STREW_SIMD
        for (int64_t row = 0; row < live; ++row) running[row] += weights[row] * values[row];
      }
    }
    if (column == width) {
      column = 0;
      ++top;
    }
    // The first sum that a row ends is the tail of a run that started before the tile.
    const bool is_whole = at - run_length >= starts.first;
    for (int64_t row = first_row_at[at % run_length]; row < rows.size(); row += period) {
      const Real sum = std::exchange(running[row], -Real{0});
      if (is_whole) sums[((rows.first + row) * width + at) / run_length - 1] = sum;
    }
  }
}

template <class Real>
void sum_by_tiles(const Runtime& runtime, const Matrix<Real>& matrix, Real* sums) {
  const int64_t height = matrix.rows.extent;
  const int64_t width = matrix.columns.size();
  const int64_t tile_rows = min(tile_bytes / bytes_of<Real>, height);
  const int64_t across = divide_up(width, tile_columns);
  const int64_t tiles = divide_up(height, tile_rows) * across;
  const int64_t grain = task_grain(runtime.device, tiles,
                                   tile_rows * min(tile_columns, width) * bytes_of<Real>, label);
  launch(runtime, label, divide_up(tiles, grain), [&](int64_t task) {
    const Range own = task_range(task, grain, tiles);
    for (int64_t tile = own.first; tile < own.last; ++tile) {
      sum_tile(matrix, task_range(tile / across, tile_rows, height),
               task_range(tile % across, tile_columns, width), sums);
    }
  });
}

}  // namespace

void sum_runs(const Runtime& runtime, const Tensor& sums, const ConstTensor& values,
              const ConstTensor* weights) {
  StridedLoop columns;
  for (int dim = 0; dim < values.rank(); ++dim) {
    columns.push(
        {values.shape()[dim],
         {(weights != nullptr ? *weights : values).strides()[dim], values.strides()[dim]}});
  }
  const Dim rows = columns.remove(0);
  const bool suits_tiles = rows.step == Offsets{1, 1} && columns.size() >= least_tiled_width &&
                           rows.extent >= least_tiled_height;
  const auto run = [&]<class Real>(Real* to) {
    const Matrix<Real> matrix{
        static_cast<const Real*>(values.data()),
        weights != nullptr ? static_cast<const Real*>(weights->data()) : nullptr, rows, columns};
    suits_tiles ? sum_by_tiles(runtime, matrix, to) : sum_packed(runtime, matrix, to);
  };
  if (values.dtype() == DType::float64) return run(static_cast<double*>(sums.data()));
  run(static_cast<float*>(sums.data()));
}

}  // namespace strew::detail
