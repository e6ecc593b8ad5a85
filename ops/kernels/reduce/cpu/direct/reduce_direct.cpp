#include "ops/kernels/reduce/cpu/direct/reduce_direct.hpp"

#include <algorithm>

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/problem/short_lists.hpp"
#include "ops/kernels/reduce/cpu/direct/list_lengths.hpp"

namespace strew::detail {
namespace {

/// A task takes one of `choice.workers` ranges of slices and, in them, one range of rows.
struct UpdateInPlace {
  const ScatterProblem& problem;
  const KnownKeys& known;
  const Choice& choice;
  OwnerSetup setup;
  int64_t owners;
  int64_t slices_per_worker;
  int64_t joint;  ///< slices that are updated together
  const int64_t* first_rows = nullptr;
  // These have a part for each worker, in which the owners' rows lie a page apart.
  std::byte* counters = nullptr;
  std::byte* copies = nullptr;
  std::uint32_t* all_lengths = nullptr;

  static constexpr int64_t gap = private_stride<std::byte>(0);

  [[nodiscard]] int64_t copied_row_bytes() const {
    return problem.columns.extent * setup.element_bytes;
  }
  [[nodiscard]] int64_t counters_per_worker() const {
    return problem.keys.extent * (choice.counts_in_words ? 4 : 1) + owners * gap;
  }
  [[nodiscard]] int64_t copies_per_worker() const {
    return joint * problem.keys.extent * copied_row_bytes() + owners * gap;
  }
  [[nodiscard]] int64_t lengths_per_worker() const {
    return problem.keys.extent + owners * private_stride<std::uint32_t>(0);
  }

  void operator()(int64_t task) const {
    const Range range = task_range(task / owners, slices_per_worker, problem.slices.size());
    for (int64_t first = range.first; first < range.last; first += joint) {
      JointSlices slices;
      slices.count = min(joint, range.last - first);
      Offsets at;
      for (int64_t slice = 0; slice < slices.count; ++slice) {
        at = problem.slices.locate(first + slice);
        slices.table[slice] =
            static_cast<std::byte*>(problem.table) + at.table * setup.element_bytes;
        slices.source[slice] =
            static_cast<const std::byte*>(problem.dense) + at.dense * setup.element_bytes;
      }
      update(task / owners, task % owners, slices, problem.keys_of(at));
    }
  }

  void update(int64_t worker, int64_t number, const JointSlices& in_table,
              const KeyList& keys) const {
    const OwnedSegments* const planned =
        known.planned != nullptr ? known.planned->owners.data() + number : nullptr;
    const Range rows =
        planned != nullptr ? planned->rows : Range{first_rows[number], first_rows[number + 1]};
    if (rows.size() == 0) return;

    JointSlices slices = in_table;
    const auto for_each_copy = [&](const auto& copy) {
      const int64_t width = problem.columns.extent;
      for (int64_t slice = 0; copies != nullptr && slice < slices.count; ++slice) {
        std::byte* const own = copies + worker * copies_per_worker() + number * gap +
                               (rows.first * joint + slice * rows.size()) * copied_row_bytes();
        slices.table[slice] = own - rows.first * copied_row_bytes();
        copy(StridedRows{own, width, 1},
             StridedRows{
                 in_table.table[slice] + rows.first * problem.key_stride * setup.element_bytes,
                 problem.key_stride, 1});
      }
    };
    const auto copy = [&](StridedRows to, StridedRows from) {
      copy_rows(to, from, rows.size(), problem.columns.extent, setup.element_bytes);
    };
    for_each_copy(copy);

    std::uint32_t* lengths = nullptr;
    bool has_runs = counters != nullptr;
    if (all_lengths != nullptr) {
      lengths =
          all_lengths + worker * lengths_per_worker() + number * private_stride<std::uint32_t>(0);
      const int64_t longest = planned != nullptr
                                  ? count_lists(*known.groups, rows, lengths)
                                  : count_lists({keys, known.survey, rows}, rows, lengths);
      has_runs = has_runs && longest + problem.own_items() > run_length;
    }
    const RunCounters own =
        has_runs ? RunCounters::at(counters + worker * counters_per_worker() + number * gap,
                                   choice.counts_in_words)
                 : RunCounters{};
    own.start(rows, problem.own_items());
    RowOwner owner(setup, slices, own);
    if (lengths != nullptr && problem.own == InitialValue::none)
      owner.drop_own_values(rows, lengths);
    if (planned != nullptr) {
      planned->replay(owner);
    } else {
      SegmentReader reader(keys, known.survey, rows);
      for (Segment segment; (segment = reader.next()).count > 0;) owner.add(segment);
    }
    owner.finish();
    if (problem.reduce == Reduce::mean) owner.divide(rows, lengths, problem.own_items());
    for_each_copy([&](StridedRows own, StridedRows table) { copy(table, own); });
  }
};

void update_short_lists(const Runtime& runtime, const ScatterProblem& problem, int64_t grain) {
  const RowUpdate update = row_update(problem.dtype, problem.reduce, {}, 0);
  const int64_t bytes = size_of(problem.dtype);
  launch(runtime, "strew::update_short_lists", divide_up(problem.slices.size(), grain),
         [&](int64_t task) {
           ShortListReader reader(problem, task_range(task, grain, problem.slices.size()));
           for (ShortListBatch batch; (batch = reader.next()).count > 0;) {
             Segment segment{0, batch.table, batch.dense, batch.count, batch.more_keys};
             std::int32_t kept[2][threshold::key_block];
             if (batch.has_skipped) {
               segment = {0, kept[0], kept[1], 0, batch.more_keys};
               for (int64_t i = 0; i < batch.count; ++i) {
                 kept[0][segment.count] = batch.table[i];
                 kept[1][segment.count] = batch.dense[i];
                 segment.count += batch.table[i] != ShortListBatch::skipped ? 1 : 0;
               }
             }
             if (batch.is_packed && !batch.has_skipped) segment.picks = nullptr;
             update.add(update, static_cast<std::byte*>(problem.table) + batch.origin.table * bytes,
                        static_cast<const std::byte*>(problem.dense) + batch.origin.dense * bytes,
                        segment, {});
           }
         });
}

void update_in_place(Runtime& runtime, const ScatterProblem& problem, const StridedLoop& list,
                     const KnownKeys& known, const Choice& choice) {
  Workspace& workspace = runtime.workspace;
  const int64_t width = problem.columns.extent;
  const RowShape rows{width, choice.copies_rows ? width : problem.key_stride,
                      list.rank > 1 ? 1 : problem.list.step.dense};
  const int64_t slices_per_worker = divide_up(problem.slices.size(), choice.workers);
  const int64_t workers = divide_up(problem.slices.size(), slices_per_worker);
  const int64_t passes = divide_up(slices_per_worker, choice.joint_slices);
  UpdateInPlace kernel{problem,
                       known,
                       choice,
                       {row_update(problem.dtype, problem.reduce, rows, choice.lookahead),
                        size_of(problem.dtype),
                        choice.rows_are_cached,
                        {workspace, list}},
                       known.planned != nullptr ? std::ssize(known.planned->owners) : choice.owners,
                       slices_per_worker,
                       divide_up(slices_per_worker, passes)};
  if (choice.copies_rows)
    kernel.copies = workspace.take<std::byte>(workers * kernel.copies_per_worker());
  if (choice.counts_lists)
    kernel.all_lengths = workspace.take<std::uint32_t>(workers * kernel.lengths_per_worker());
  if (known.planned == nullptr)
    kernel.first_rows = balanced_row_ranges(runtime, problem.keys_of({}), kernel.owners);
  if (choice.has_runs) {
    kernel.setup.pool = LogPool(workspace, workers * passes, kernel.owners, problem.list.extent,
                                kernel.joint * rows.width * kernel.setup.element_bytes);
    kernel.counters = workspace.take<std::byte>(workers * kernel.counters_per_worker());
  }
  launch(runtime, "strew::update_in_place", workers * kernel.owners, kernel);
}

}  // namespace

void reduce_direct(Runtime& runtime, ScatterProblem problem, const StridedLoop& list,
                   const KnownKeys& known, const Choice& choice) {
  // The columns of a row that is not contiguous are slices that share their indices.
  if (problem.columns.step.table != 1 || problem.columns.step.dense != 1)
    problem.slices.push(std::exchange(problem.columns, {}));
  if (problem.columns.extent == 1 && list.rank <= 1 && choice.owners == 1 && !choice.counts_lists &&
      has_short_lists(problem))
    return update_short_lists(runtime, problem, divide_up(choice.grain, problem.list.extent));

  if (known.planned == nullptr || known.planned->runs.count == 0)
    return update_in_place(runtime, problem, list, known, choice);

  const PlannedRuns& runs = known.planned->runs;
  const ScatterProblem by_runs = start_runs(runtime, problem, runs);
  Choice of_short_lists = choice;
  of_short_lists.has_runs = of_short_lists.copies_rows = false;
  update_in_place(runtime, by_runs, list, known, of_short_lists);
  join_runs(runtime, problem, by_runs, runs);
}

}  // namespace strew::detail
