// Instantiates the strided kernel of fold_launches.hpp for the reducers without weights.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"

namespace strew::detail {

void fold_strided(Runtime& runtime, const GroupedProblem& problem, const Choice& choice) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    launch_block_fold<cache_line, false>(runtime, problem, reducer, choice);
  });
}

}  // namespace strew::detail
