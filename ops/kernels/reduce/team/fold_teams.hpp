#pragma once

// Reduces groups with the team kernel that suits their rows.

#include "ops/kernels/fold/by_teams.hpp"
#include "ops/kernels/reduce/team/fold_rows.hpp"
#include "ops/kernels/reduce/team/fold_scalars.hpp"
#include "ops/kernels/reducers/reducers.hpp"

namespace strew::detail {

template <class R>
void launch_team_fold(Runtime& runtime, const TeamFolder<R>& folder, FoldKernel kernel) {
  if constexpr (has_staged_kernel<R>) {
    if (kernel == FoldKernel::scalars) return launch_scalar_fold(runtime, folder);
  }
  if constexpr (R::has_fast_kernels) {
    if (kernel == FoldKernel::wide)
      return launch_row_fold<FoldKernel::wide>(runtime, "strew::fold_team_wide", folder);
    if (kernel == FoldKernel::many)
      return launch_row_fold<FoldKernel::many>(runtime, "strew::fold_team_many", folder);
    if (kernel == FoldKernel::aligned) {
      return launch_row_fold<FoldKernel::aligned>(runtime, "strew::fold_team_many_aligned", folder);
    }
  }
  launch_row_fold<FoldKernel::narrow>(runtime, "strew::fold_team_narrow", folder);
}

template <class R>
void reduce_by_teams(Runtime& runtime, const GroupedProblem& problem, FoldKernel kernel,
                     const R& reducer) {
  const GroupResults<R> results{problem, problem.groups.key, reducer};
  const auto fold = [&](const RunMap& runs, typename R::Acc* partials) {
    launch_team_fold(runtime, TeamFolder<R>{results, runs, partials, problem.points()}, kernel);
  };
  if constexpr (R::keeps_last) {  // only the last member counts, so there is nothing to join
    if (problem.groups.count > 0) fold({problem.groups, problem.own_items()}, nullptr);
  } else {
    fold_by_teams(runtime, problem.lists(), results, fold);
  }
}

}  // namespace strew::detail
