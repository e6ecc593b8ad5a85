// Instantiates the team kernels of fold_teams.hpp for the reducers without weights.

#include "ops/kernels/reduce/team/fold_teams.hpp"

#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {

void reduce_groups_by_teams(Runtime& runtime, const GroupedProblem& problem, FoldKernel kernel) {
  with_reducer(problem.dtype, problem.reduce,
               [&](auto reducer) { reduce_by_teams(runtime, problem, kernel, reducer); });
}

}  // namespace strew::detail
