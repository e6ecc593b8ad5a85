#include "ops/kernels/fold_launches.hpp"

namespace strew::detail {

void fold_by_teams(const Runtime& runtime, const FoldJob& job, int team_size) {
  with_reducer(job.problem.dtype, job.problem.reduce,
               [&](auto reducer) { launch_team_fold(runtime, job, reducer, team_size); });
}

}  // namespace strew::detail
