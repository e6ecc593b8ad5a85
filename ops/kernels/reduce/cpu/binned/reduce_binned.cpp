// The strategy `binned`. Its work does not grow with the number of threads. For each slice:
// 1. Partition the contributions into bins (bins.hpp).
// 2. Workers take bins from a shared counter, and feed the pages of each to a sink.
// 3. Reduce the hot keys as groups, so that all threads share their long lists.

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/binned/bins.hpp"
#include "ops/kernels/reduce/cpu/sink/row_sink.hpp"
#include "ops/kernels/reduce/cpu/unsorted.hpp"

namespace strew::detail {
namespace {

void fold_bins(Runtime& runtime, ScatterProblem problem, const Bins& bins, const Choice& choice) {
  problem.list.step.dense = problem.columns.extent;
  const SinkSetup setup(problem, choice);
  const int64_t scratch_bytes = setup.scratch_bytes(bins.rows_of(0).size());
  auto* const scratch = runtime.workspace.take<std::byte>(bins.workers * scratch_bytes);
  LongListPool pool(runtime.workspace, setup.pool_bytes(problem.list.extent, bins.extent));
  auto* const next_bin = runtime.scratch_zero<int64_t>();
  launch(runtime, "strew::fold_bins", bins.workers, [&](int64_t worker) {
    RowSink sink(setup, pool);
    for (int64_t bin = 0; (bin = fetch_and_increment(next_bin)) < bins.ranges;) {
      const Range rows = bins.rows_of(bin);
      sink.open(problem.table, rows, scratch + worker * scratch_bytes);
      // A page has the low 16 bits of each key.
      const auto high_bits = static_cast<NarrowKey>(rows.first & ~int64_t{UINT16_MAX});
      bins.for_each_page(bin, {0, bins.workers}, [&](BinPage page, BinPage later) {
        sink.add(
            page.rows,
            PackedSegment{0, page.keys, nullptr, page.count,
                          ReadAhead::of(later.keys, sizeof *page.keys, 0), later.rows - page.rows},
            high_bits);
      });
      sink.close();
    }
  });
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
    GroupedProblem slice{problem};
    slice.table = static_cast<std::byte*>(problem.table) + at.table * size_of(problem.dtype);
    slice.slices = {};
    fold_bins(runtime, slice, bins, choice);
    if (bins.hot_count == 0) continue;
    const HotValues hot = collect_hot_values(runtime, bins, sample);
    slice.groups = hot.groups;
    slice.dense = hot.values;
    slice.list = {hot.groups.members, {.dense = 1}};
    reduce_packed_groups(runtime, slice, "strew::fold_hot");
  }
}

}  // namespace strew::detail
