#include "ops/kernels/fold.hpp"

namespace strew::detail {
namespace {

/// Folds the partial results of each long list, level by level and in place.
template <class R>
struct JoinRuns {
  FoldJob job;
  R reducer;
  int64_t long_count;
  int64_t lists;  // one per slice, long group and column
  int64_t grain;

  KOKKOS_FUNCTION void operator()(int64_t task) const {
    for_each_line(task_range(task, grain, lists), job.problem.columns.extent,
                  [&](int64_t line, Range columns) {
                    join(line / long_count, job.long_groups[line % long_count], columns);
                  });
  }

  STREW_INLINE void join(int64_t slice, int64_t group, Range columns) const {
    using Acc = typename R::Acc;
    const ScatterProblem& problem = job.problem;
    const int64_t width = problem.columns.extent;
    const int64_t begin = job.groups.begin[group];
    const int64_t length = job.groups.begin[group + 1] - begin + job.own_items();
    Acc* const rows = static_cast<Acc*>(job.partials) +
                      (slice * job.slots() + FoldJob::first_slot(begin)) * width;
    for (int64_t count = divide_up(length, run_length); count > 1;
         count = divide_up(count, run_length)) {
      for (int64_t item = 0; item < count; ++item) {
        Acc* const to = rows + item / run_length * width;
        const Acc* const from = rows + item * width;
        const bool starts_run = item % run_length == 0;
        for (int64_t c = columns.first; c < columns.last; ++c) {
          to[c] = starts_run ? from[c] : R::combine(to[c], from[c]);
        }
      }
    }
    auto* const row = static_cast<typename R::Value*>(problem.table) +
                      problem.slices.locate(slice).table +
                      job.groups.key[group] * problem.key_stride;
    for (int64_t c = columns.first; c < columns.last; ++c) {
      row[c * problem.columns.step.table] = reducer.finish(rows[c], length);
    }
  }
};

void fold_runs(const Runtime& runtime, const FoldJob& job, const Choice& choice) {
  if (choice.strategy == Strategy::team) return fold_by_teams(runtime, job, choice.team_size);
  if (choice.strategy == Strategy::scalar || choice.strategy == Strategy::narrow) {
    return fold_narrow(runtime, job);
  }
  // Only the source's stride matters to the inner loop.
  if (job.problem.columns.step.dense == 1) return fold_wide(runtime, job);
  fold_strided(runtime, job);
}

}  // namespace

void reduce_groups(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                   const Choice& choice) {
  if (groups.count == 0) return;
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    using R = decltype(reducer);
    const int64_t lists_per_group = problem.slices.size() * problem.columns.extent;
    FoldJob job{problem, groups, choice.grain, choice.lookahead, nullptr, nullptr, nullptr};
    job.grain *= divide_up(job.places(), greater(groups.members, 1));
    const bool may_be_long = groups.members >= run_length;
    if (may_be_long) {
      job.partials = runtime.workspace.take<typename R::Acc>(lists_per_group * job.slots());
      job.long_groups = runtime.workspace.take<int64_t>(groups.members / run_length);
      job.long_count = runtime.scratch_value<int64_t>(0);
    }
    fold_runs(runtime, job, choice);

    const int64_t long_count = may_be_long ? runtime.fetch(job.long_count) : 0;
    if (long_count == 0) return;
    const int64_t lists = long_count * lists_per_group;
    const int64_t list_bytes = divide_up(job.slots(), long_count) * bytes_of<typename R::Acc>;
    // Threads that share a row would share its cache lines.
    const int64_t grain = round_up(task_grain(this_device(runtime.threads), lists, list_bytes),
                                   on_gpu ? 1 : lesser(problem.columns.extent, cache_line));
    launch(runtime, "strew::join_runs", divide_up(lists, grain),
           JoinRuns<R>{job, reducer, long_count, lists, grain});
  });
}

}  // namespace strew::detail
