#pragma once

// Reduces groups on a CPU, in two steps. One launch folds every run (fold.hpp), and records the
// groups that have several runs. If there are any, a second launch joins their partial results in
// the fixed order, and writes their destination rows.

#include "ops/kernels/reduce/cpu/grouped/fold.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {

template <class R>
struct JoinRuns {
  FoldJob job;
  R reducer;
  int64_t tasks;

  STREW_FUNCTION void operator()(int64_t task) const {
    const int64_t width = job.problem.columns.extent;
    const int64_t long_count = *job.long_count;
    const int64_t lists = long_count * job.problem.slices.size() * width;
    // Round the tasks' sizes, so that threads seldom write to the same cache line of a row.
    const int64_t grain = round_up(divide_up(lists, tasks), min(width, cache_line));
    const Range range = task_range(task, grain, lists);
    if (range.size() == 0) return;
    for_each_line(range, width, [&](int64_t line, Range columns) {
      join(line / long_count, job.long_groups[line % long_count], columns);
    });
  }

  STREW_INLINE void join(int64_t slice, int64_t group, Range columns) const {
    using Acc = typename R::Acc;
    const ScatterProblem& problem = job.problem;
    const int64_t begin = job.groups.begin[group];
    const int64_t length = job.groups.begin[group + 1] - begin + problem.own_items();
    Acc* const rows = job.partials_of<Acc>(slice, begin);
    join_partials(rows, length, problem.columns.extent, columns,
                  [](Acc a, Acc b) { return R::combine(a, b); });
    auto* const row = static_cast<typename R::Value*>(problem.table) +
                      problem.slices.locate(slice).table +
                      job.groups.key[group] * problem.key_stride;
    for (int64_t c = columns.first; c < columns.last; ++c) {
      row[c * problem.columns.step.table] = reducer.finish(rows[c], length);
    }
  }
};

/// `fold(job)` launches the kernel that folds the runs.
template <class R, class Fold>
void fold_and_join(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                   const Choice& choice, const R& reducer, const Fold& fold) {
  if (groups.count == 0) return;
  FoldJob job{problem, groups, grain_on_merge_path(groups, choice.grain), choice.lookahead, nullptr,
              nullptr, nullptr};
  if (!groups.may_have_group_of(run_length)) return fold(job);

  const int64_t accumulators =
      problem.slices.size() * problem.columns.extent * partial_slot_count(groups);
  job.partials = runtime.workspace.take<typename R::Acc>(accumulators);
  job.long_groups = runtime.workspace.take<int64_t>(groups.members / run_length);
  job.long_count = runtime.scratch_zero<int64_t>();
  fold(job);

  if (runtime.fetch(job.long_count) == 0) return;
  const int64_t grain =
      task_grain(runtime.device, accumulators, bytes_of<typename R::Acc>, "strew::join_runs");
  const int64_t tasks =
      min(divide_up(accumulators, grain), runtime.threads * threshold::tasks_per_thread);
  launch(runtime, "strew::join_runs", tasks, JoinRuns<R>{job, reducer, tasks});
}

}  // namespace strew::detail
