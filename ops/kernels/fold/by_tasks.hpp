#pragma once

// The driver of lists.hpp on a CPU. Tasks take equal parts of the merge path (group/runs.hpp), and
// fold the runs that start in their part. If any list has several, a second launch joins them.

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/fold/lists.hpp"
#include "ops/kernels/launch/tasks.hpp"

namespace strew::detail {

/// The groups that have several runs, in any order.
struct LongGroups {
  int64_t* groups = nullptr;
  int64_t* count = nullptr;
};

/// What a task takes of one slice. The columns of very wide rows are shared among tasks, so that a
/// few rows still keep all threads busy.
struct RunRange {
  const Lists& lists;
  int64_t slice;
  Range columns;
  Range places;  ///< on the merge path
  void* partials;
  LongGroups long_groups;  ///< null unless this range has to record them

  template <class Visit>
  STREW_INLINE void for_each(const Visit& visit) const {
    for_each_run(
        lists.groups, lists.own_items, lists.visits_empty, places,
        [&](const ListRun& run) STREW_LAMBDA {
          if (unlikely(!run.is_whole_list()) && run.first_item == 0 && long_groups.count != nullptr)
            long_groups.groups[fetch_and_increment(long_groups.count)] = run.group;
          visit(run);
        });
  }

  /// Where a run leaves the partial result of its first column; null if it is the whole list.
  template <class Partial>
  [[nodiscard]] STREW_INLINE Partial* partials_of(const ListRun& run) const {
    if (!unlikely(!run.is_whole_list())) return nullptr;
    return static_cast<Partial*>(partials) + slot_of(run) * lists.points() + slice * lists.width;
  }
};

/// A type-erased kernel, so that the driver is compiled only once.
struct ErasedFold {
  const void* kernel;
  void (*fold)(const void* kernel, const RunRange& runs);
  void* partials = nullptr;
  void (*join)(const void* kernel, const RunRange& at, const ListRun& list) = nullptr;
};

/// `grain` is the number of members for each task.
void run_erased_fold(Runtime& runtime, const char* label, const Lists& lists, int64_t grain,
                     const ErasedFold& fold);

template <class Kernel>
struct FoldCalls {
  static void fold(const void* kernel, const RunRange& runs) {
    (*static_cast<const Kernel*>(kernel))(runs);
  }

  STREW_FUNCTION static void join(const void* kernel, const RunRange& at, const ListRun& list) {
    using Partial = typename Kernel::Partial;
    auto* const rows = at.partials_of<Partial>(list);
    join_partials(rows, list.length, at.lists.points(), at.columns,
                  [](const Partial& a, const Partial& b) { return Kernel::combine(a, b); });
    static_cast<const Kernel*>(kernel)->finish(list, at.slice, at.columns, rows + at.columns.first);
  }
};

/// Calls kernel(runs) for ranges that cover all runs once.
template <class Kernel>
void visit_by_tasks(Runtime& runtime, const char* label, const Lists& lists, int64_t grain,
                    const Kernel& kernel) {
  run_erased_fold(runtime, label, lists, grain, {&kernel, FoldCalls<Kernel>::fold});
}

/// The same for a kernel that leaves partial results, and is their `Join`.
template <class Kernel>
void fold_by_tasks(Runtime& runtime, const char* label, const Lists& lists, int64_t grain,
                   const Kernel& kernel) {
  run_erased_fold(
      runtime, label, lists, grain,
      {&kernel, FoldCalls<Kernel>::fold,
       lists.take_partials<typename Kernel::Partial>(runtime.workspace), FoldCalls<Kernel>::join});
}

}  // namespace strew::detail
