#pragma once

// The CPU kernels that fold runs, one for each shape of row. All use the loops of fold.hpp.
// - narrow: rows of a few columns, with the width as a compile-time constant;
// - wide: longer rows that are contiguous in the source, in vectorised blocks of columns;
// - strided: any other rows, in smaller blocks.

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/reduce/cpu/grouped/fold.hpp"
#include "ops/kernels/reduce/cpu/side_by_side.hpp"

namespace strew::detail {

/// Collects full runs of adjacent scalars, to fold them side by side.
template <class R>
class InterleavedRuns {
 public:
  STREW_INLINE explicit InterleavedRuns(const Folder<R>& folder) : folder_(folder) {}

  /// Queues a run of 256 members, and folds any other run at once.
  STREW_INLINE void take(const Run<R>& run) {
    if (run.own != InitialValue::none || run.members.size() < run_length)
      return folder_.template fold<1, true>(run, 0);
    sources_[count_] = run.source + run.members.first;
    partials_[count_] = run.partial;
    rows_[count_] = run.row;
    if (++count_ == batch) flush();
  }

  STREW_INLINE void flush() {
    if (count_ == 0) return;
    // Pad the batch with its first run. The extra results are discarded.
    for (int r = count_; r < batch; ++r) sources_[r] = sources_[0];
    typename R::Acc sums[batch];
    fold_side_by_side(folder_.reducer, sources_, sums);
    for (int r = 0; r < count_; ++r) {
      if (partials_[r] != nullptr) {
        *partials_[r] = sums[r];
      } else {
        *rows_[r] = folder_.reducer.finish(sums[r], run_length);
      }
    }
    count_ = 0;
  }

 private:
  static constexpr int batch = threshold::runs_side_by_side;

  const Folder<R>& folder_;
  const typename R::Value* sources_[batch]{};
  typename R::Acc* partials_[batch]{};
  typename R::Value* rows_[batch]{};
  int count_ = 0;
};

template <class R>
struct FoldNarrow : Folder<R> {
  using Folder<R>::Folder;

  void operator()(const RunRange& runs) const {
    const ScatterProblem& problem = this->problem;
    if constexpr (R::order_matters && R::has_fast_kernels && !R::is_weighted) {
      if (problem.columns.extent == 1 && this->groups.order.data == nullptr &&
          problem.list.step.dense == 1) {
        InterleavedRuns<R> queue(*this);
        this->for_each_run(runs, [&](const Run<R>& run) STREW_LAMBDA { queue.take(run); });
        return queue.flush();
      }
    }
    with_constant_width<threshold::narrow_scatter_width>(
        problem.columns.extent,
        [&](auto width) STREW_LAMBDA { fold_runs<decltype(width)::value>(runs); });
  }

  template <int Width>
  STREW_NO_INLINE void fold_runs([[maybe_unused]] const RunRange& runs) const {
    if constexpr (Width != dynamic_width) {  // wider rows never get this kernel
      this->for_each_run(
          runs, [&](const Run<R>& run) STREW_LAMBDA { this->template fold<Width, true>(run, 0); });
    }
  }
};

template <class R>
void launch_narrow_fold(Runtime& runtime, const GroupedProblem& problem, const R& reducer,
                        const Choice& choice) {
  fold_by_tasks(runtime, "strew::fold_narrow", problem.lists(), choice.grain,
                FoldNarrow<R>(problem, reducer, choice));
}

/// Folds rows of any width, in blocks of at most `BlockBytes` of accumulators.
template <class R, int BlockBytes, bool UnitStride>
struct FoldBlocks : Folder<R> {
  using Folder<R>::Folder;

  void operator()(const RunRange& runs) const {
    constexpr int block = std::bit_floor(BlockBytes / sizeof(typename R::Acc));
    const Range columns = runs.columns;
    this->for_each_run(runs, [&](const Run<R>& run) STREW_LAMBDA {
      this->template fold_blocks<block, UnitStride>(run, columns);
    });
  }
};

template <int BlockBytes, bool UnitStride, class R>
void launch_block_fold(Runtime& runtime, const GroupedProblem& problem, const R& reducer,
                       const Choice& choice) {
  fold_by_tasks(runtime, UnitStride ? "strew::fold_wide" : "strew::fold_strided", problem.lists(),
                choice.grain, FoldBlocks<R, BlockBytes, UnitStride>(problem, reducer, choice));
}

}  // namespace strew::detail
