#include "ops/kernels/fold.hpp"

namespace strew::detail {
namespace {

/// A team takes the runs of one task, and each lane one column of them.
template <class R>
struct FoldColumns {
  Folder<R> folder;

  [[nodiscard]] KOKKOS_FUNCTION int64_t lanes(int64_t /*task*/) const {
    return folder.job.problem.columns.extent;
  }

  KOKKOS_FUNCTION void operator()(int64_t task, int64_t column) const {
    folder.for_each_run(task, column == 0,
                        [&](const Run<R>& run) { folder.template fold<1, false>(run, column); });
  }
};

}  // namespace

void fold_by_teams(const Runtime& runtime, const FoldJob& job, int team_size) {
  with_reducer(job.problem.dtype, job.problem.reduce, [&](auto reducer) {
    launch_teams(runtime, "strew::fold_team", divide_up(job.all_places(), job.grain), team_size,
                 FoldColumns<decltype(reducer)>{{job, reducer}});
  });
}

}  // namespace strew::detail
