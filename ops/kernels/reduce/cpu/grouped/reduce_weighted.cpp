// Reduces weighted groups on a CPU: picks the kernel of fold_launches.hpp that suits the rows.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"
#include "ops/kernels/reducers/with_weighted_reducer.hpp"

namespace strew::detail {

/// Only real sums have all three kernels. The other weighted reductions are rare, so to keep the
/// build short they use the strided kernel, one column at a time.
void fold_weighted(Runtime& runtime, const GroupedProblem& problem, const Choice& choice) {
  with_weighted_reducer(problem.dtype, problem.reduce, problem.weights, [&](auto reducer) {
    using R = decltype(reducer);
    if constexpr (R::has_fast_kernels) {
      if (is_narrow(choice)) return launch_narrow_fold(runtime, problem, reducer, choice);
      if (problem.columns.step.dense == 1)
        return launch_block_fold<threshold::wide_fold_bytes, true>(runtime, problem, reducer,
                                                                   choice);
    }
    constexpr int block_bytes = R::has_fast_kernels ? cache_line : sizeof(typename R::Acc);
    launch_block_fold<block_bytes, false>(runtime, problem, reducer, choice);
  });
}

}  // namespace strew::detail
