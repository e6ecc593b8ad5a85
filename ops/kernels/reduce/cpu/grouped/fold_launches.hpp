#pragma once

// The CPU kernels that fold runs, one for each shape of row. All use the loops of fold.hpp.
// - narrow: rows of a few columns, with the width as a compile-time constant;
// - wide: longer rows that are contiguous in the source, in vectorised blocks of columns;
// - strided: any other rows, in smaller blocks.

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/reduce/cpu/grouped/fold.hpp"

namespace strew::detail {

/// Folds several full runs of contiguous scalars in one loop. Within a run each addition depends on
/// the one before, so interleaving independent runs hides that latency and keeps the order.
template <class R>
class InterleavedRuns {
 public:
  STREW_INLINE explicit InterleavedRuns(const Folder<R>& folder) : folder_(folder) {}

  /// Queues a run of 256 members that is part of a long list, and folds any other run at once.
  STREW_INLINE void take(const Run<R>& run) {
    if (run.partial == nullptr || run.own != InitialValue::none || run.members.size() < run_length)
      return folder_.template fold<1, true>(run, 0);
    sources_[count_] = run.source + run.members.first;
    results_[count_] = run.partial;
    if (++count_ == batch) flush();
  }

  STREW_INLINE void flush() {
    if (count_ == 0) return;
    // Pad the batch with its first run. The extra results are discarded.
    for (int r = count_; r < batch; ++r) sources_[r] = sources_[0];
    typename R::Acc sums[batch];
    for (auto& sum : sums) sum = R::identity();
    const auto next =
        ReadAhead::of(sources_[batch - 1] + run_length, batch * bytes_of<typename R::Value>, 0);
    for (int64_t i = 0; i < run_length; ++i) {
      next.fetch(i);
      STREW_UNROLL
      for (int r = 0; r < batch; ++r) sums[r] = R::combine(sums[r], R::load(sources_[r][i]));
    }
    for (int r = 0; r < count_; ++r) *results_[r] = sums[r];
    count_ = 0;
  }

 private:
  static constexpr int batch = threshold::runs_side_by_side;

  const Folder<R>& folder_;
  const typename R::Value* sources_[batch]{};
  typename R::Acc* results_[batch]{};
  int count_ = 0;
};

template <class R>
struct FoldNarrow {
  Folder<R> folder;

  STREW_FUNCTION void operator()(int64_t task) const {
    if constexpr (R::order_matters && R::has_fast_kernels && !R::is_weighted) {
      const FoldJob& job = folder.job;
      if (job.problem.columns.extent == 1 && job.groups.order.data == nullptr &&
          job.problem.list.step.dense == 1) {
        InterleavedRuns<R> runs(folder);
        folder.for_each_run(task, true, [&](const Run<R>& run) STREW_LAMBDA { runs.take(run); });
        return runs.flush();
      }
    }
    with_constant_width<threshold::narrow_scatter_width>(
        folder.job.problem.columns.extent,
        [&](auto width) STREW_LAMBDA { fold_runs<decltype(width)::value>(task); });
  }

  template <int Width>
  STREW_NO_INLINE void fold_runs([[maybe_unused]] int64_t task) const {
    if constexpr (Width != dynamic_width) {  // wider rows never get this kernel
      folder.for_each_run(task, true, [&](const Run<R>& run) STREW_LAMBDA {
        folder.template fold<Width, true>(run, 0);
      });
    }
  }
};

template <class R>
void launch_narrow_fold(const Runtime& runtime, const FoldJob& job, const R& reducer) {
  launch(runtime, "strew::fold_narrow", job.tasks(), FoldNarrow<R>{{job, reducer}});
}

/// Folds rows of any width, in blocks of at most `BlockBytes` of accumulators. The columns of very
/// wide rows are split among `column_tasks` tasks, so that a few rows still keep all threads busy.
template <class R, int BlockBytes, bool UnitStride>
struct FoldBlocks {
  Folder<R> folder;
  int64_t column_tasks;

  STREW_FUNCTION void operator()(int64_t task) const {
    constexpr int block = BlockBytes / sizeof(typename R::Acc);
    const Range columns = task_range(task % column_tasks, threshold::fold_task_columns,
                                     folder.job.problem.columns.extent);
    folder.for_each_run(task / column_tasks, columns.first == 0,
                        [&](const Run<R>& run) STREW_LAMBDA {
                          folder.template fold_blocks<block, UnitStride>(run, columns);
                        });
  }
};

template <int BlockBytes, bool UnitStride, class R>
void launch_block_fold(const Runtime& runtime, const FoldJob& job, const R& reducer) {
  const int64_t column_tasks = divide_up(job.problem.columns.extent, threshold::fold_task_columns);
  launch(runtime, UnitStride ? "strew::fold_wide" : "strew::fold_strided",
         job.tasks() * column_tasks,
         FoldBlocks<R, BlockBytes, UnitStride>{{job, reducer}, column_tasks});
}

// These launch the kernels for the reducers without weights. Each is in its own file, so that they
// compile in parallel.
void fold_narrow(const Runtime& runtime, const FoldJob& job);
void fold_wide(const Runtime& runtime, const FoldJob& job);
void fold_strided(const Runtime& runtime, const FoldJob& job);

}  // namespace strew::detail
