#pragma once

// The kernels that fold runs, by the shape of a row.

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/reduce/cpu/grouped/fold.hpp"

namespace strew::detail {

/// Whole runs of adjacent scalars, which are folded side by side: within one run, each addition
/// would wait for the last.
template <class R>
class SideBySide {
 public:
  STREW_INLINE explicit SideBySide(const Folder<R>& folder) : folder_(folder) {}

  STREW_INLINE void take(const Run<R>& run) {
    if (run.partial == nullptr || run.own != InitialValue::none || run.members.size() < run_length)
      return folder_.template fold<1, true>(run, 0);
    sources_[count_] = run.source + run.members.first;
    results_[count_] = run.partial;
    if (++count_ == most) flush();
  }

  STREW_INLINE void flush() {
    if (count_ == 0) return;
    for (int r = count_; r < most; ++r) sources_[r] = sources_[0];
    typename R::Acc sums[most];
    for (auto& sum : sums) sum = R::identity();
    const auto next =
        ReadAhead::of(sources_[most - 1] + run_length, most * bytes_of<typename R::Value>, 0);
    for (int64_t i = 0; i < run_length; ++i) {
      next.fetch(i);
      STREW_UNROLL
      for (int r = 0; r < most; ++r) sums[r] = R::combine(sums[r], R::load(sources_[r][i]));
    }
    for (int r = 0; r < count_; ++r) *results_[r] = sums[r];
    count_ = 0;
  }

 private:
  static constexpr int most = threshold::runs_side_by_side;

  const Folder<R>& folder_;
  const typename R::Value* sources_[most]{};
  typename R::Acc* results_[most]{};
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
        SideBySide<R> runs(folder);
        folder.for_each_run(task, true, [&](const Run<R>& run) STREW_LAMBDA { runs.take(run); });
        return runs.flush();
      }
    }
    with_constant_width<threshold::narrow_scatter_width>(
        folder.job.problem.columns.extent,
        [&](auto width) STREW_LAMBDA { fold_runs<decltype(width)::value>(task); });
  }

  template <int Width>
  STREW_INLINE void fold_runs([[maybe_unused]] int64_t task) const {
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

/// Rows of any width, in blocks of at most `BlockBytes` of accumulators. Very wide rows are also
/// cut across, so that a few of them still occupy every thread.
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

// For the reducers without weights. Each has a file of its own, so that they compile in parallel.
void fold_narrow(const Runtime& runtime, const FoldJob& job);
void fold_wide(const Runtime& runtime, const FoldJob& job);
void fold_strided(const Runtime& runtime, const FoldJob& job);

}  // namespace strew::detail
