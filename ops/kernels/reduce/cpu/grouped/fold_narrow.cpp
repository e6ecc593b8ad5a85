// Instantiates the narrow kernel of fold_launches.hpp for the reducers without weights.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"

namespace strew::detail {

void fold_narrow(const Runtime& runtime, const FoldJob& job) {
  with_reducer(job.problem.dtype, job.problem.reduce,
               [&](auto reducer) { launch_narrow_fold(runtime, job, reducer); });
}

}  // namespace strew::detail
