// Instantiates the wide kernel of fold_launches.hpp for the reducers without weights.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"

namespace strew::detail {

void fold_wide(const Runtime& runtime, const FoldJob& job) {
  with_reducer(job.problem.dtype, job.problem.reduce, [&](auto reducer) {
    launch_block_fold<threshold::wide_fold_bytes, true>(runtime, job, reducer);
  });
}

}  // namespace strew::detail
