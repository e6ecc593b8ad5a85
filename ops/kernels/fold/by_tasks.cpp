#include "ops/kernels/fold/by_tasks.hpp"

#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

void join_runs(const Runtime& runtime, const Lists& lists, const ErasedFold& fold,
               const LongGroups& long_groups) {
  const char* const label = "strew::join_runs";
  const int64_t count = *long_groups.count;
  const int64_t items = count * lists.points();
  const int64_t bytes_each = partial_slot_count(lists.groups) / count * bytes_of<double>;
  // A multiple of the cache line, to limit false sharing within a row.
  const int64_t grain =
      round_up(task_grain(runtime.device, items, bytes_each, label), min(lists.width, cache_line));
  launch(runtime, label, divide_up(items, grain), [&](int64_t task) {
    for_each_line(task_range(task, grain, items), lists.width, [&](int64_t row, Range columns) {
      fold.join(fold.kernel, {lists, row / count, columns, {}, fold.partials, {}},
                whole_list(lists.groups, long_groups.groups[row % count], lists.own_items));
    });
  });
}

}  // namespace

void run_erased_fold(Runtime& runtime, const char* label, const Lists& lists, int64_t grain,
                     const ErasedFold& fold) {
  if (lists.are_none()) return;
  LongGroups long_groups;
  if (fold.partials != nullptr) {
    long_groups = {runtime.workspace.take<int64_t>(lists.groups.members / run_length),
                   runtime.scratch_zero<int64_t>()};
  }
  const int64_t length = merge_path_length(lists.groups);
  const int64_t places_each = grain * divide_up(length, max(lists.groups.members, 1));
  const int64_t column_tasks = divide_up(lists.width, threshold::fold_task_columns);
  const int64_t tasks = divide_up(length * lists.slices, places_each) * column_tasks;
  launch(runtime, label, tasks, [&](int64_t task) {
    const Range columns =
        task_range(task % column_tasks, threshold::fold_task_columns, lists.width);
    for_each_line(task_range(task / column_tasks, places_each, length * lists.slices), length,
                  [&](int64_t slice, Range places) {
                    const bool records = slice == 0 && columns.first == 0;
                    fold.fold(fold.kernel, {lists, slice, columns, places, fold.partials,
                                            records ? long_groups : LongGroups{}});
                  });
  });
  if (long_groups.count != nullptr && *long_groups.count > 0)
    join_runs(runtime, lists, fold, long_groups);
}

}  // namespace strew::detail
