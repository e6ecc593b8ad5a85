// Instantiates the team kernels of fold_teams.hpp for the weighted reducers.

#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/reduce/team/fold_teams.hpp"
#include "ops/kernels/reducers/with_weighted_reducer.hpp"

namespace strew::detail {

void reduce_weighted_by_teams(Runtime& runtime, const GroupedProblem& problem, FoldKernel kernel) {
  with_weighted_reducer(problem.dtype, problem.reduce, problem.weights,
                        [&](auto reducer) { reduce_by_teams(runtime, problem, kernel, reducer); });
}

}  // namespace strew::detail
