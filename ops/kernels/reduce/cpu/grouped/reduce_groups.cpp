// Reduces unweighted groups on a CPU: picks the kernel of fold_launches.hpp that suits the rows.

#include "ops/kernels/reduce/cpu/grouped/fold_launches.hpp"
#include "ops/kernels/reduce/cpu/grouped/join.hpp"

namespace strew::detail {
namespace {

void fold_runs(const Runtime& runtime, const FoldJob& job, const Choice& choice) {
  if (choice.strategy == Strategy::scalar || choice.strategy == Strategy::narrow) {
    return fold_narrow(runtime, job);
  }
  // Only the source's stride matters to the inner loop.
  if (job.problem.columns.step.dense == 1) return fold_wide(runtime, job);
  fold_strided(runtime, job);
}

}  // namespace

void reduce_groups_by_tasks(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                            const Choice& choice) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    fold_and_join(runtime, problem, groups, choice, reducer,
                  [&](const FoldJob& job) { fold_runs(runtime, job, choice); });
  });
}

}  // namespace strew::detail
