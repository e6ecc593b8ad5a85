// Reduces weighted groups on a CPU: picks the kernel of fold_launches.hpp that suits the rows.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"
#include "ops/kernels/reduce/cpu/grouped/join.hpp"
#include "ops/kernels/reducers/with_weighted_reducer.hpp"

namespace strew::detail {
namespace {

/// Only real sums have all three kernels. The other weighted reductions are rare, so to keep the
/// build short they use the strided kernel, one column at a time.
template <class R>
void fold_runs(const Runtime& runtime, const FoldJob& job, const R& reducer, Strategy strategy) {
  if constexpr (R::has_fast_kernels) {
    if (strategy == Strategy::scalar || strategy == Strategy::narrow) {
      return launch_narrow_fold(runtime, job, reducer);
    }
    if (job.problem.columns.step.dense == 1) {
      return launch_block_fold<threshold::wide_fold_bytes, true>(runtime, job, reducer);
    }
  }
  constexpr int block_bytes =
      R::has_fast_kernels ? threshold::strided_fold_bytes : sizeof(typename R::Acc);
  launch_block_fold<block_bytes, false>(runtime, job, reducer);
}

}  // namespace

void reduce_weighted_by_tasks(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                              const Weights& weights, const Choice& choice) {
  with_weighted_reducer(problem.dtype, problem.reduce, weights, [&](auto reducer) {
    fold_and_join(runtime, problem, groups, choice, reducer,
                  [&](const FoldJob& job) { fold_runs(runtime, job, reducer, choice.strategy); });
  });
}

}  // namespace strew::detail
