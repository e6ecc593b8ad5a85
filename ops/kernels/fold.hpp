#pragma once

// Folding groups. The unit of work is the contract's run, so a hot destination is shared among
// threads like any others. The runs of a long list leave partial results, which are joined later.

#include "ops/kernels/launch.hpp"
#include "ops/kernels/reduce.hpp"
#include "ops/kernels/with_reducer.hpp"

namespace strew::detail {

/// Tasks are cut from a line on which every group takes one place, and each member one more.
struct FoldJob {
  ScatterProblem problem;
  Groups groups;
  int64_t grain;
  int64_t lookahead;
  void* partials;        ///< [slice][slot][column] accumulators
  int64_t* long_groups;  ///< the groups with more than one run, in no order
  int64_t* long_count;

  [[nodiscard]] STREW_INLINE int64_t places() const { return groups.count + groups.members; }
  [[nodiscard]] STREW_INLINE int64_t all_places() const { return places() * problem.slices.size(); }
  [[nodiscard]] STREW_INLINE int64_t own_items() const {
    return problem.own == Own::nothing ? 0 : 1;
  }

  /// A long group has at most one run per half run of members, so these slots never collide.
  STREW_INLINE static int64_t first_slot(int64_t begin) { return begin / (run_length / 2); }
  [[nodiscard]] STREW_INLINE int64_t slots() const { return first_slot(groups.members); }

  /// The group that a place belongs to.
  [[nodiscard]] STREW_INLINE int64_t group_at(int64_t place) const {
    int64_t low = 0;
    int64_t high = groups.count;
    while (place > 0 && high - low > 1) {
      const int64_t middle = (low + high) / 2;
      (groups.begin[middle] + middle <= place ? low : high) = middle;
    }
    return low;
  }
};

/// One run of one list, for all columns.
template <class R>
struct Run {
  const typename R::Value* source;  ///< of the slice
  typename R::Value* row;           ///< of the destination
  typename R::Acc* partial;         ///< null if this run is the whole list
  Range members;
  Own own;
  int64_t length;  ///< of the whole list
};

template <class R>
struct Folder {
  using Value = typename R::Value;
  using Acc = typename R::Acc;

  FoldJob job;
  R reducer;

  /// Calls visit(run) for each run that starts among the places of a task.
  template <class Visit>
  STREW_INLINE void for_each_run(int64_t task, bool records_long_groups, const Visit& visit) const {
    for_each_line(task_range(task, job.grain, job.all_places()), job.places(),
                  [&](int64_t slice, Range places) {
                    for_each_run_of_slice(slice, places, records_long_groups && slice == 0, visit);
                  });
  }

  /// Folds `N` columns from `column` on, with the accumulators in registers.
  template <int N, bool UnitStride>
  STREW_INLINE void fold(const Run<R>& run, int64_t column) const {
    const R op = reducer;
    const int64_t from_step = UnitStride ? 1 : job.problem.columns.step.dense;
    const int64_t to_step = job.problem.columns.step.table;
    const int64_t row_step = job.problem.list.step.dense;
    const Positions order = job.groups.order;
    const Value* const source = run.source + column * from_step;
    Value* const row = run.row + column * to_step;

    Acc acc[static_cast<unsigned>(N)];
    int64_t member = run.members.first;
    if (R::keeps_last && run.members.size() > 0) {
      load<N>(op, acc, source + order[run.members.last - 1] * row_step, from_step);
      member = run.members.last;
    } else if (run.own == Own::value) {
      load<N>(op, acc, row, to_step);
    } else if (run.own == Own::zero) {
      for (int c = 0; c < N; ++c) acc[c] = op.load(Value{});
    } else if constexpr (R::has_identity) {
      for (int c = 0; c < N; ++c) acc[c] = R::identity();
    } else {
      load<N>(op, acc, source + order[member++] * row_step, from_step);
    }

    const int64_t ahead = job.lookahead;
    const int64_t last_member = job.groups.members - 1;
    for (; member < run.members.last; ++member) {
      prefetch_columns<N>(source + order[lesser(member + ahead, last_member)] * row_step,
                          from_step);
      const Value* const values = source + order[member] * row_step;
      STREW_SIMD
      for (int c = 0; c < N; ++c) acc[c] = R::combine(acc[c], op.load(values[c * from_step]));
    }

    const int64_t length = run.length;
    if (rarely(run.partial != nullptr)) {
      for (int c = 0; c < N; ++c) run.partial[column + c] = acc[c];
    } else if (UnitStride && to_step == 1) {
      STREW_SIMD
      for (int c = 0; c < N; ++c) row[c] = op.finish(acc[c], length);
    } else {
      for (int c = 0; c < N; ++c) row[c * to_step] = op.finish(acc[c], length);
    }
  }

  /// Folds any number of columns, in blocks of `N` and then of ever fewer.
  template <int N, bool UnitStride>
  STREW_INLINE void fold_blocks(const Run<R>& run, Range columns) const {
    for (; columns.size() >= N; columns.first += N) fold<N, UnitStride>(run, columns.first);
    if constexpr (N > 1) {
      constexpr int fewer = N > threshold::fold_block_step ? N / threshold::fold_block_step : 1;
      if (columns.size() > 0) fold_blocks<fewer, UnitStride>(run, columns);
    }
  }

 private:
  template <int N>
  STREW_INLINE static void load(const R& op, Acc* acc, const Value* values, int64_t step) {
    if (N > threshold::narrow_scatter_width && step == 1) {
      STREW_SIMD
      for (int c = 0; c < N; ++c) acc[c] = op.load(values[c]);
    } else {
      for (int c = 0; c < N; ++c) acc[c] = op.load(values[c * step]);
    }
  }

  template <int N>
  STREW_INLINE static void prefetch_columns(const Value* values, int64_t step) {
    constexpr int per_line = cache_line / sizeof(Value);
    for (int c = 0; c < N; c += per_line) prefetch(values + c * step);
    if (N > 1) prefetch(values + (N - 1) * step);
  }

  template <class Visit>
  STREW_INLINE void for_each_run_of_slice(int64_t slice, Range places, bool records_long_groups,
                                          const Visit& visit) const {
    const ScatterProblem& problem = job.problem;
    const Groups groups = job.groups;
    const Offsets at = problem.slices.locate(slice);
    Value* const table = static_cast<Value*>(problem.table) + at.table;
    const Value* const source = static_cast<const Value*>(problem.dense) + at.dense;
    const int64_t own = job.own_items();
    const int64_t row_bytes =
        lesser((problem.columns.step.table == 1 ? problem.columns.extent : 1) * bytes_of<Value>,
               threshold::prefetch_row_bytes);

    for (int64_t group = job.group_at(places.first); group < groups.count; ++group) {
      const Range members{groups.begin[group], groups.begin[group + 1]};
      const int64_t start = members.first + group;
      if (start >= places.last) break;
      if (members.size() == 0 && problem.own != Own::zero) continue;
      if (groups.key.data != nullptr && group + job.lookahead < groups.count) {
        prefetch_bytes(table + groups.key[group + job.lookahead] * problem.key_stride, row_bytes);
      }
      Run<R> run{source,      table + groups.key[group] * problem.key_stride,
                 nullptr,     members,
                 problem.own, members.size() + own};
      // `item` counts along the list, and steps from the start of one run to the next.
      int64_t item = start >= places.first ? 0 : round_up(places.first - start, run_length);
      for (; item < run.length && start + item < places.last; item += run_length) {
        if (rarely(run.length > run_length)) {
          const int64_t slot =
              slice * job.slots() + FoldJob::first_slot(members.first) + item / run_length;
          run.partial = static_cast<Acc*>(job.partials) + slot * problem.columns.extent;
          run.members = {members.first + greater(item - own, 0),
                         lesser(members.first + item + run_length - own, members.last)};
          if (item > 0) run.own = Own::nothing;
          if (item == 0 && records_long_groups)
            job.long_groups[next_ticket(job.long_count)] = group;
        }
        visit(run);
      }
    }
  }
};

/// Rows of any width, in blocks of at most `BlockBytes` of accumulators. Very wide rows are also
/// cut across, so that a few of them still occupy every thread.
template <class R, int BlockBytes, bool UnitStride>
struct FoldBlocks {
  Folder<R> folder;
  int64_t column_tasks;

  KOKKOS_FUNCTION void operator()(int64_t task) const {
    constexpr int block = BlockBytes / sizeof(typename R::Acc);
    const Range columns = task_range(task % column_tasks, threshold::fold_task_columns,
                                     folder.job.problem.columns.extent);
    folder.for_each_run(task / column_tasks, columns.first == 0,
                        [&](const Run<R>& run) STREW_LAMBDA {
                          folder.template fold_blocks<block, UnitStride>(run, columns);
                        });
  }
};

template <int BlockBytes, bool UnitStride>
void fold_in_blocks(const Runtime& runtime, const char* label, const FoldJob& job) {
  const int64_t column_tasks = divide_up(job.problem.columns.extent, threshold::fold_task_columns);
  with_reducer(job.problem.dtype, job.problem.reduce, [&](auto reducer) {
    launch(runtime, label, divide_up(job.all_places(), job.grain) * column_tasks,
           FoldBlocks<decltype(reducer), BlockBytes, UnitStride>{{job, reducer}, column_tasks});
  });
}

// Each has a file of its own, so that they compile in parallel.
void fold_narrow(const Runtime& runtime, const FoldJob& job);
void fold_wide(const Runtime& runtime, const FoldJob& job);
void fold_strided(const Runtime& runtime, const FoldJob& job);
void fold_by_teams(const Runtime& runtime, const FoldJob& job, int team_size);

}  // namespace strew::detail
