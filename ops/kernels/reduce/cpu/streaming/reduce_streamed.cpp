// The strategy `streamed`: one pass over scalar contributions, into a streaming accumulator that
// keeps a running result for each destination. A thread takes slices one by one, or in
// bands of adjacent slices.

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/streaming/reduce_unsorted.hpp"
#include "ops/kernels/reduce/cpu/streaming/stream.hpp"
#include "ops/kernels/reduce/cpu/streaming/streaming_accumulator.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

/// Each worker reduces whole slices, one after another.
template <class R>
struct StreamSlices {
  ScatterProblem problem;
  AccumulatorPool<R> pool;
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t worker) const {
    const Range slices = task_range(worker, grain, problem.slices.size());
    for (int64_t slice = slices.first; slice < slices.last; ++slice) {
      stream(worker, problem.slices.locate(slice));
    }
  }

  STREW_INLINE void stream(int64_t worker, const Offsets& slice) const {
    using Value = typename R::Value;
    StreamingAccumulator<R> accumulators =
        pool.open(worker, problem, slice.table, problem.keys.extent);
    const bool is_valid = stream_list<Value>(problem, slice, {0, problem.list.extent},
                                             [&](int64_t key, Value value)
                                                 STREW_LAMBDA { accumulators.add(key, value); });
    if (is_valid) accumulators.commit();
  }
};

/// For slices that are interleaved in memory. A band of up to `band` adjacent slices is reduced
/// together, so that each cache line is fetched once, not once for each slice.
template <class R>
struct StreamBands {
  using Value = typename R::Value;

  ScatterProblem problem;
  AccumulatorPool<R> pool;
  Value* copies;  // for each worker, a contiguous copy of its band of the table
  int64_t grain;
  int64_t band;

  STREW_FUNCTION void operator()(int64_t worker) const {
    const int64_t length = problem.slices.innermost().extent;
    for_each_line(task_range(worker, grain, problem.slices.size()), length,
                  [&](int64_t line, Range part) STREW_LAMBDA {
                    const int64_t width = divide_up(part.size(), divide_up(part.size(), band));
                    for (int64_t first = part.first; first < part.last; first += width) {
                      stream(worker, problem.slices.locate(line * length + first),
                             min(width, part.last - first));
                    }
                  });
  }

  STREW_INLINE void stream(int64_t worker, const Offsets& first, int64_t width) const {
    const Offsets step = problem.slices.innermost().step;
    const int64_t ahead = divide_up(threshold::band_read_ahead, width);
    const int64_t extent = problem.keys.extent;
    const int64_t stride = problem.key_stride;
    Value* const table = static_cast<Value*>(problem.table) + first.table;
    Value* const copy = copies + worker * pool.capacity;
    for (int64_t key = 0; problem.own != InitialValue::zero && key < extent; ++key) {
      prefetch_bytes(table + (key + ahead) * stride, width * bytes_of<Value>);
      for (int64_t j = 0; j < width; ++j)
        copy[key * width + j] = table[key * stride + j * step.table];
    }

    StreamingAccumulator<R> accumulators = pool.open(worker, copy, 1, extent * width, problem.own);
    const int64_t index_bytes = size_of(problem.keys.dtype);
    const Offsets skip = problem.list.step * ahead;
    int64_t buffer[threshold::key_block];
    for (int64_t i = 0; i < problem.list.extent; ++i) {
      const Offsets at = first + problem.list.step * i;
      const Value* const values = static_cast<const Value*>(problem.dense) + at.dense;
      prefetch_bytes(
          static_cast<const char*>(problem.keys.data) + (at.index + skip.index) * index_bytes,
          width * index_bytes);
      prefetch_bytes(values + skip.dense, width * bytes_of<Value>);
      const int64_t* const keys = problem.keys.read(at.index, step.index, width, buffer).keys;
      for (int64_t j = 0; j < width; ++j) {
        if (!unlikely(keys[j] < 0)) {
          accumulators.add(keys[j] * width + j, values[j * step.dense]);
        } else if (keys[j] == bad_key) {
          return;
        }
      }
    }
    accumulators.commit();

    for (int64_t key = 0; key < extent; ++key) {
      prefetch_bytes(table + (key + ahead) * stride, width * bytes_of<Value>);
      for (int64_t j = 0; j < width; ++j)
        table[key * stride + j * step.table] = copy[key * width + j];
    }
  }
};

}  // namespace

void reduce_streamed(Runtime& runtime, const ScatterProblem& problem, const Choice& choice) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    using R = decltype(reducer);
    const AccumulatorPool<R> pool(runtime.workspace, reducer, choice.workers,
                                  problem.keys.extent * choice.band);
    const int64_t grain = divide_up(problem.slices.size(), choice.workers);
    if constexpr (R::has_fast_kernels) {
      if (choice.band > 1) {
        auto* const copies =
            runtime.workspace.take<typename R::Value>(choice.workers * pool.capacity);
        return launch(runtime, "strew::stream_bands", choice.workers,
                      StreamBands<R>{problem, pool, copies, grain, choice.band});
      }
    }
    launch(runtime, "strew::stream", choice.workers, StreamSlices<R>{problem, pool, grain});
  });
}

}  // namespace strew::detail
