#pragma once

// The kernels that fold runs, by the shape of a row.

#include "ops/kernels/fold.hpp"

namespace strew::detail {

template <class R>
struct FoldNarrow {
  Folder<R> folder;

  KOKKOS_FUNCTION void operator()(int64_t task) const { fold_from_width<1>(task); }

  template <int Width>
  STREW_INLINE void fold_from_width(int64_t task) const {
    if (folder.job.problem.columns.extent == Width) {
      folder.for_each_run(task, true, [&](const Run<R>& run) STREW_LAMBDA {
        folder.template fold<Width, true>(run, 0);
      });
    } else if constexpr (Width < threshold::narrow_scatter_width) {
      fold_from_width<Width + 1>(task);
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

  KOKKOS_FUNCTION void operator()(int64_t task) const {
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
