// The strategy `streamed`, for slices that are interleaved in memory or very short. A *band* is a
// range of adjacent slices, and has nothing to do with banded indices. It is restated as one
// scatter into a packed copy of its part of the table, so that each cache line is fetched once, and
// not once for each slice.

#include <numeric>

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/sink/row_sink.hpp"
#include "ops/kernels/reduce/cpu/unsorted.hpp"

namespace strew::detail {
namespace {

/// Feeds the band that starts at `first` to the sink, a block of its rows at a time. Key k of slice
/// j becomes k * width + j, and a skipped index the spare element after them all.
void add_band(RowSink& sink, const ScatterProblem& problem, const Offsets& first, int64_t width) {
  constexpr int64_t block = threshold::key_block;
  const Offsets across = problem.slices.innermost().step;
  const Offsets down = problem.list.step;
  const int64_t rows = block / width;
  const auto count = static_cast<NarrowKey>(width);
  const auto spare = static_cast<NarrowKey>(problem.keys.extent * width);
  NarrowKey slices[block];
  for (int64_t row = 0; row < min(rows, problem.list.extent); ++row)
    std::iota(slices + row * width, slices + (row + 1) * width, 0);

  alignas(cache_line) std::byte indices[block * sizeof(int64_t)];
  alignas(cache_line) std::byte values[block * max_word_bytes];
  KeyReader reader = problem.keys;
  reader.data = indices;
  for (int64_t row = 0; row < problem.list.extent; row += rows) {
    const int64_t taken = min(rows, problem.list.extent - row);
    const auto pack = [&](std::byte* to, const void* operand, DType dtype, int64_t Offsets::*of) {
      const int64_t bytes = size_of(dtype);
      auto* const from = static_cast<std::byte*>(const_cast<void*>(operand)) +
                         (first.*of + row * down.*of) * bytes;
      copy_rows({to, width, 1}, {from, down.*of, across.*of}, taken, width, bytes);
    };
    pack(indices, problem.keys.data, reader.dtype, &Offsets::index);
    pack(values, problem.dense, problem.dtype, &Offsets::dense);
    NarrowKey keys[block];
    const NarrowKey* const read = reader.read(0, 1, taken * width, keys).keys;
    STREW_SIMD
    for (int64_t i = 0; i < taken * width; ++i)
      keys[i] = read[i] < 0 ? spare : read[i] * count + slices[i];
    sink.add(values, {0, keys, nullptr, taken * width, ReadAhead::of(keys, 0, 0), 0});
  }
}

}  // namespace

void reduce_bands(Runtime& runtime, const ScatterProblem& problem, const Choice& choice) {
  const int64_t bytes = size_of(problem.dtype);
  const int64_t extent = problem.keys.extent;
  const int64_t elements = extent * choice.band + 1;
  ScatterProblem packed = problem;
  packed.key_stride = packed.list.step.dense = 1;
  const SinkSetup setup(packed, choice);
  const int64_t band_bytes = round_up(elements * bytes, cache_line);
  const int64_t worker_bytes = band_bytes + setup.scratch_bytes(elements);
  auto* const scratch = runtime.workspace.take<std::byte>(choice.workers * worker_bytes);
  LongListPool pool(runtime.workspace,
                    choice.workers * setup.pool_bytes(problem.list.extent * choice.band, elements));

  const Dim line = problem.slices.innermost();
  const int64_t grain = divide_up(problem.slices.size(), choice.workers);
  launch(runtime, "strew::stream_bands", choice.workers, [&](int64_t worker) {
    std::byte* const copy = scratch + worker * worker_bytes;
    RowSink sink(setup, pool);
    const auto reduce = [&](const Offsets& first, int64_t width) {
      const StridedRows table{static_cast<std::byte*>(problem.table) + first.table * bytes,
                              problem.key_stride, line.step.table};
      const bool is_zero = problem.own == InitialValue::zero;
      std::fill(copy + (is_zero ? 0 : extent * width * bytes), copy + (extent * width + 1) * bytes,
                std::byte{});
      if (!is_zero) copy_rows({copy, width, 1}, table, extent, width, bytes);
      sink.open(copy, {0, extent * width + 1}, copy + band_bytes);
      add_band(sink, problem, first, width);
      sink.close();
      copy_rows(table, {copy, width, 1}, extent, width, bytes);
    };
    for_each_line(task_range(worker, grain, problem.slices.size()), line.extent,
                  [&](int64_t number, Range part) {
                    const int64_t width =
                        divide_up(part.size(), divide_up(part.size(), choice.band));
                    for (int64_t first = part.first; first < part.last; first += width)
                      reduce(problem.slices.locate(number * line.extent + first),
                             min(width, part.last - first));
                  });
  });
}

}  // namespace strew::detail
