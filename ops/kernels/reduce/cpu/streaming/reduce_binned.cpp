// The strategy `binned`, for scalars whose destination is too large for the cache. For each slice:
// 1. Partition the contributions into bins of consecutive destinations (bins.hpp).
// 2. Workers take bins from a shared counter, and reduce each with a streaming accumulator that
//    fits in cache.
// 3. Reduce the hot keys as groups, so that all threads share their long lists.

#include "framework/policy/tasks.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/streaming/bins.hpp"
#include "ops/kernels/reduce/cpu/streaming/streaming_accumulator.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

template <class R>
struct StreamBins {
  using Value = typename R::Value;
  using Entry = BinEntry<sizeof(Value)>;

  ScatterProblem problem;
  Bins bins;
  AccumulatorPool<R> pool;
  int64_t table_offset;
  int64_t* next_bin;

  STREW_FUNCTION void operator()(int64_t worker) const {
    for (int64_t bin = fetch_and_increment(next_bin); bin < bins.ranges;
         bin = fetch_and_increment(next_bin)) {
      stream(worker, bin);
    }
  }

  STREW_INLINE void stream(int64_t worker, int64_t bin) const {
    const auto* const entries = static_cast<const Entry*>(bins.entries);
    const Range keys = task_range(bin, int64_t{1} << bins.bits, problem.keys.extent);
    StreamingAccumulator<R> accumulators =
        pool.open(worker, problem, table_offset + keys.first * problem.key_stride, keys.size());
    for (int64_t tile = 0; tile < bins.tiles; ++tile) {
      if (tile + threshold::prefetch_tiles < bins.tiles) {
        const Range soon = bins.piece(tile + threshold::prefetch_tiles, bin);
        const int64_t bytes = min(soon.size() * bytes_of<Entry>, threshold::prefetch_bytes);
        prefetch_bytes(entries + soon.first, bytes);
      }
      const Range piece = bins.piece(tile, bin);
      // A pointer, because this loop is short of registers and GCC would spill a counter.
      for (const Entry* entry = entries + piece.first; entry < entries + piece.last; ++entry) {
        accumulators.add(entry->key, bits_as<Value>(entry->value));
      }
    }
    accumulators.commit();
  }
};

void reduce_hot_keys(Runtime& runtime, ScatterProblem problem, const Offsets& slice,
                     const Bins& bins, Choice choice) {
  const int64_t element_bytes = size_of(problem.dtype);
  const HotValues hot = collect_hot_values(runtime, bins, element_bytes);
  problem.table = static_cast<std::byte*>(problem.table) + slice.table * element_bytes;
  problem.dense = hot.values;
  problem.slices = {};
  problem.list = {hot.groups.members, {.dense = 1}};
  choice.strategy = Strategy::scalar;
  choice.grain = task_grain(runtime.device, hot.groups.members,
                            element_bytes + threshold::row_overhead_bytes, "strew::fold_hot");
  reduce_groups(runtime, problem, hot.groups, {}, choice);
}

}  // namespace

void reduce_binned(Runtime& runtime, const ScatterProblem& problem, const Sample& sample,
                   const Choice& choice) {
  for (int64_t number = 0; number < problem.slices.size(); ++number) {
    const Workspace::Scope scope(runtime.workspace);
    const Offsets slice = problem.slices.locate(number);
    const Bins bins = fill_bins(runtime, problem, slice, sample, choice);
    if (problem.keys.fault != nullptr && runtime.fetch(problem.keys.fault) != 0) return;
    with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
      using R = decltype(reducer);
      const AccumulatorPool<R> pool(runtime.workspace, reducer, choice.workers,
                                    int64_t{1} << bins.bits);
      launch(runtime, "strew::stream_bins", choice.workers,
             StreamBins<R>{problem, bins, pool, slice.table, runtime.scratch_zero<int64_t>()});
    });
    if (sample.hot_count > 0) reduce_hot_keys(runtime, problem, slice, bins, choice);
  }
}

}  // namespace strew::detail
