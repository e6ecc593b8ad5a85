// Instantiates the wide kernel of fold_launches.hpp for the reducers without weights.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"

namespace strew::detail {

void fold_wide(Runtime& runtime, const GroupedProblem& problem, const Choice& choice) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    launch_block_fold<threshold::wide_fold_bytes, true>(runtime, problem, reducer, choice);
  });
}

}  // namespace strew::detail
