#include "ops/kernels/reduce/cpu/direct/reduce_direct.hpp"

#include <algorithm>

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/problem/short_lists.hpp"

namespace strew::detail {
namespace {

/// A task takes one of `choice.workers` ranges of slices and, in them, one range of rows.
struct UpdateRows {
  const ScatterProblem& problem;
  const KnownKeys& known;
  const SinkSetup& setup;
  LongListPool& pool;
  int64_t owners;
  int64_t slices_per_worker;
  const int64_t* first_rows;  ///< null if a plan has them
  std::byte* scratch = nullptr;

  /// Where an owner's part of its worker's scratch starts.
  [[nodiscard]] int64_t scratch_offset(int64_t owner, int64_t first_row) const {
    return setup.scratch_bytes(first_row) + owner * setup.scratch_bytes(0);
  }
  [[nodiscard]] int64_t scratch_per_worker() const {
    return setup.scratch_per_row > 0 ? scratch_offset(owners, problem.keys.extent) : 0;
  }

  void operator()(int64_t task) const {
    const int64_t worker = task / owners;
    const int64_t owner = task % owners;
    const OwnedSegments* const planned =
        known.planned != nullptr ? known.planned->owners.data() + owner : nullptr;
    const Range rows =
        planned != nullptr ? planned->rows : Range{first_rows[owner], first_rows[owner + 1]};
    if (rows.size() == 0) return;
    std::byte* const own_scratch = scratch == nullptr ? nullptr
                                                      : scratch + worker * scratch_per_worker() +
                                                            scratch_offset(owner, rows.first);

    RowSink sink(setup, pool);
    const Range range = task_range(worker, slices_per_worker, problem.slices.size());
    for (int64_t first = range.first; first < range.last; first += setup.slices) {
      Offsets slices[threshold::joint_slices];
      const int64_t count = min(setup.slices, range.last - first);
      for (int64_t i = 0; i < count; ++i) slices[i] = problem.slices.locate(first + i);
      sink.open(problem.table, {slices, slices + count}, rows, own_scratch);
      if (planned != nullptr) {
        planned->replay(problem.dense, sink);
      } else {
        SegmentReader reader(problem.keys_of(slices[0]), known.survey, rows);
        for (Segment segment; (segment = reader.next()).count > 0;)
          sink.add(problem.dense, segment);
      }
      if (problem.keys.fault != nullptr && load_relaxed(problem.keys.fault) != 0) return;
      sink.close();
    }
  }
};

void update_short_lists(const Runtime& runtime, const ScatterProblem& problem, int64_t grain) {
  const RowUpdate update = scalar_update(problem.dtype, problem.reduce);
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

void update_rows(Runtime& runtime, const ScatterProblem& problem, const StridedLoop& list,
                 const KnownKeys& known, const Choice& choice) {
  Workspace& workspace = runtime.workspace;
  const int64_t slices_per_worker = divide_up(problem.slices.size(), choice.workers);
  const int64_t workers = divide_up(problem.slices.size(), slices_per_worker);
  const int64_t passes = divide_up(slices_per_worker, choice.joint_slices);
  const SinkSetup setup(problem, choice, divide_up(slices_per_worker, passes), {workspace, list});
  LongListPool pool(workspace,
                    workers * setup.pool_bytes(problem.list.extent, problem.keys.extent));
  const bool is_planned = known.planned != nullptr;
  const int64_t owners = is_planned ? std::ssize(known.planned->owners) : choice.owners;
  UpdateRows kernel{
      problem,
      known,
      setup,
      pool,
      owners,
      slices_per_worker,
      is_planned ? nullptr : balanced_row_ranges(runtime, problem.keys_of({}), owners)};
  if (setup.scratch_per_row > 0)
    kernel.scratch = workspace.take<std::byte>(workers * kernel.scratch_per_worker());
  launch(runtime, "strew::update_in_place", workers * owners, kernel);
}

}  // namespace

void reduce_direct(Runtime& runtime, ScatterProblem problem, const StridedLoop& list,
                   const KnownKeys& known, const Choice& choice) {
  problem = with_contiguous_rows(problem);
  if (problem.columns.extent == 1 && list.rank <= 1 && choice.owners == 1 && !choice.copies_rows &&
      has_short_lists(problem))
    return update_short_lists(runtime, problem, divide_up(choice.grain, problem.list.extent));

  if (known.planned == nullptr || known.planned->runs.count == 0)
    return update_rows(runtime, problem, list, known, choice);

  const PlannedRuns& runs = known.planned->runs;
  const ScatterProblem by_runs = start_runs(runtime, problem, runs);
  Choice of_short_lists = choice;
  of_short_lists.has_runs = of_short_lists.copies_rows = false;
  update_rows(runtime, by_runs, list, known, of_short_lists);
  join_runs(runtime, problem, by_runs, runs);
}

}  // namespace strew::detail
