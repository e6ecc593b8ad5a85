// The strategy `binned`. Its work does not grow with the number of threads. For each slice:
// 1. Partition the contributions into bins (bins.hpp).
// 2. Workers take bins from a shared counter. They reduce a bin of scalars with a streaming
//    accumulator, and a bin of rows as `direct` would, on a copy of its destinations.
// 3. Reduce the hot keys as groups, so that all threads share their long lists.

#include "ops/kernels/reduce/cpu/binned/reduce_binned.hpp"

#include <algorithm>

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/binned/bins.hpp"
#include "ops/kernels/reduce/cpu/direct/row_owner.hpp"
#include "ops/kernels/reduce/cpu/streaming/streaming_accumulator.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

/// Calls fold(worker, bin) for each bin of destinations.
template <class Fold>
void launch_bins(Runtime& runtime, const Bins& bins, const Fold& fold) {
  auto* const next_bin = runtime.scratch_zero<int64_t>();
  launch(runtime, "strew::fold_bins", bins.workers, [&](int64_t worker) {
    for (int64_t bin = 0; (bin = fetch_and_increment(next_bin)) < bins.ranges;) fold(worker, bin);
  });
}

template <class R>
struct FoldScalars {
  using Value = typename R::Value;

  const ScatterProblem& problem;
  const Bins& bins;
  AccumulatorPool<R> pool;

  STREW_NO_INLINE void operator()(int64_t worker, int64_t bin) const {
    const Range rows = bins.rows_of(bin);
    const int64_t first_key = bins.first_page_key(bin);
    StreamingAccumulator<R> accumulators =
        pool.open(worker, static_cast<Value*>(problem.table) + rows.first * problem.key_stride,
                  problem.key_stride, rows.size(), problem.own);
    bins.for_each_page(bin, {0, bins.workers}, [&](BinPage page, BinPage later) STREW_LAMBDA {
      const std::uint16_t* const keys = page.keys;
      const auto* const values = reinterpret_cast<const Value*>(page.rows);
      const auto add = [&](int64_t i)
                           STREW_LAMBDA { accumulators.add(keys[i] - first_key, values[i]); };
      if constexpr (R::has_fast_kernels) {
        for_each_reading_ahead(page.count, ReadAhead::of(later.keys, sizeof *keys, 0),
                               ReadAhead::of(later.rows, sizeof *values, 0), add);
      } else {
        prefetch(later.keys);
        prefetch(later.rows);
        for (int64_t i = 0; i < page.count; ++i) add(i);
      }
    });
    accumulators.commit();
  }
};

void fold_scalars(Runtime& runtime, const ScatterProblem& problem, const Bins& bins) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    launch_bins(
        runtime, bins,
        FoldScalars<decltype(reducer)>{
            problem, bins, {runtime.workspace, reducer, bins.workers, bins.rows_of(0).size()}});
  });
}

void fold_rows(Runtime& runtime, const ScatterProblem& problem, const Bins& bins, bool has_runs) {
  Workspace& workspace = runtime.workspace;
  const int64_t width = problem.columns.extent;
  const int64_t element_bytes = size_of(problem.dtype);
  OwnerSetup setup{row_update(problem.dtype, problem.reduce, {width, width, width}, 0),
                   element_bytes,
                   true,
                   {workspace, {}}};
  if (has_runs)
    setup.pool = LogPool(workspace, 1, bins.ranges, problem.list.extent, bins.row_bytes);
  const int64_t most_rows = bins.rows_of(0).size();
  const int64_t copy_size = round_up(most_rows * bins.row_bytes, cache_line);
  const int64_t scratch_bytes =
      private_stride<std::byte>(copy_size + most_rows * bytes_of<std::uint32_t>);
  auto* const scratch = workspace.take<std::byte>(bins.workers * scratch_bytes);

  launch_bins(runtime, bins, [&](int64_t worker, int64_t bin) {
    const Range rows = bins.rows_of(bin);
    std::byte* const copy = scratch + worker * scratch_bytes;
    const StridedRows own{copy, width, 1};
    const StridedRows table{
        static_cast<std::byte*>(problem.table) + rows.first * problem.key_stride * element_bytes,
        problem.key_stride, problem.columns.step.table};
    copy_rows(own, table, rows.size(), width, element_bytes);
    const RunCounters counters = has_runs ? RunCounters::at(copy + copy_size, true) : RunCounters{};
    counters.start({0, rows.size()}, 1);

    const auto first_key = static_cast<NarrowKey>(bins.first_page_key(bin));
    JointSlices slices{1, {copy}, {}};
    RowOwner owner(setup, slices, counters);
    bins.for_each_page(bin, {0, bins.workers}, [&](BinPage page, BinPage later) {
      NarrowKey keys[threshold::max_bin_page];
      for (int64_t i = 0; i < page.count; ++i) keys[i] = page.keys[i] - first_key;
      slices.source[0] = page.rows;
      owner.add({0, keys, nullptr, page.count, ReadAhead::of(later.keys, sizeof *page.keys, 0),
                 later.rows - page.rows});
    });
    owner.finish();
    copy_rows(table, own, rows.size(), width, element_bytes);
  });
}

void reduce_hot_keys(Runtime& runtime, ScatterProblem problem, const HotValues& hot,
                     Choice choice) {
  problem.dense = hot.values;
  problem.list = {hot.groups.members, {.dense = 1}};
  choice.strategy = Strategy::scalar;
  choice.grain =
      task_grain(runtime.device, hot.groups.members,
                 size_of(problem.dtype) + threshold::row_overhead_bytes, "strew::fold_hot");
  reduce_groups(runtime, problem, hot.groups, {}, choice);
}

}  // namespace

void reduce_binned(Runtime& runtime, ScatterProblem problem, const StridedLoop& list,
                   const Sample& sample, const Choice& choice) {
  // Slices that share their indices are binned together, as the columns of a row.
  if (choice.joint_slices > 1 && problem.slices.rank == 1)
    problem.columns = problem.slices.remove_innermost();
  const bool is_scalar = problem.columns.extent == 1;
  for (int64_t number = 0; number < problem.slices.size(); ++number) {
    const Workspace::Scope scope(runtime.workspace);
    const Offsets at = problem.slices.locate(number);
    const Bins bins = fill_bins(runtime, problem, list, at, is_scalar ? sample : Sample{}, choice);
    if (problem.keys.fault != nullptr && runtime.fetch(problem.keys.fault) != 0) return;
    ScatterProblem slice = problem;
    slice.table = static_cast<std::byte*>(problem.table) + at.table * size_of(problem.dtype);
    slice.slices = {};
    if (is_scalar) {
      fold_scalars(runtime, slice, bins);
    } else {
      fold_rows(runtime, slice, bins, choice.has_runs);
    }
    if (bins.hot_count > 0)
      reduce_hot_keys(runtime, slice, collect_hot_values(runtime, bins, sample), choice);
  }
}

}  // namespace strew::detail
