#include "ops/kernels/reduce/cpu/direct/planned_runs.hpp"

#include <algorithm>

#include "ops/kernels/group/runs.hpp"
#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/reduce/cpu/sink/row_update.hpp"
#include "ops/kernels/reduce/reduce.hpp"

namespace strew::detail {
namespace {

/// Calls visit(slot, group, members, is_first) for every run. Its slot is its place in
/// `runs.order`.
template <class Visit>
void for_each_slot(const Runtime& runtime, const Groups& groups, const PlannedRuns& runs,
                   const Visit& visit) {
  const char* const label = "strew::plan_runs";
  const int64_t grain = task_grain(runtime.device, runs.count, run_length, label);
  launch(runtime, label, divide_up(runs.count, grain), [&](int64_t task) {
    const Range slots = task_range(task, grain, runs.count);
    const std::uint32_t* const begin = runs.begin.data();
    int64_t group = std::ranges::upper_bound(runs.begin, slots.first) - runs.begin.begin() - 1;
    for (int64_t slot = slots.first; slot < slots.last; ++slot) {
      if (slot == begin[group + 1]) ++group;
      const ListRun run{group,
                        {groups.begin[group], groups.begin[group + 1]},
                        {},
                        (slot - begin[group]) * run_length,
                        0};
      visit(slot, group, members_of(run, 1), run.first_item == 0);
    }
  });
}

}  // namespace

KeyList plan_runs(Runtime& runtime, const Groups& groups, int64_t count, const SortKeys& sort,
                  PlannedRuns& runs) {
  runs.keys = groups.key;
  runs.begin.assign(1, 0);
  for (int64_t group = 0; group < groups.count; ++group) {
    runs.count += fixed_order::Level{groups.begin[group + 1] - groups.begin[group] + 1}.runs();
    runs.begin.push_back(static_cast<std::uint32_t>(runs.count));
  }
  runs.order.resize(static_cast<std::size_t>(runs.count));
  runs.own_rows.resize(runs.order.size());
  std::uint32_t* const run_in_slot = runs.order.data();

  auto* const starts = runtime.workspace.take<int64_t>(runs.count);
  for_each_slot(runtime, groups, runs, [&](int64_t slot, int64_t, Range members, bool) {
    starts[slot] = groups.order[members.first];
  });
  const Groups sorted = sort({starts, true}, runs.count, count);
  launch_items(runtime, "strew::plan_runs", runs.count, [&](int64_t run) {
    run_in_slot[sorted.order[run]] = static_cast<std::uint32_t>(run);
  });

  auto* const labels = runtime.workspace.take<NarrowKey>(count);
  if (groups.members < count) std::fill_n(labels, count, skipped_key);
  for_each_slot(runtime, groups, runs,
                [&](int64_t slot, int64_t group, Range members, bool is_first) {
                  const std::uint32_t run = run_in_slot[slot];
                  runs.own_rows[run] = is_first ? static_cast<NarrowKey>(groups.key[group]) : -1;
                  for (int64_t member = members.first; member < members.last; ++member)
                    labels[groups.order[member]] = static_cast<NarrowKey>(run);
                });
  return {{labels, runs.count, nullptr, 0, DType::int32, Bounds::skip}, 0, 1, count};
}

ScatterProblem start_runs(Runtime& runtime, const ScatterProblem& problem,
                          const PlannedRuns& runs) {
  const int64_t width = problem.columns.extent;
  ScatterProblem by_runs = problem;
  by_runs.keys.extent = runs.count;
  by_runs.key_stride = width;
  int64_t elements = runs.count * width;
  for (int dim = by_runs.slices.rank - 1; dim >= 0; --dim) {
    by_runs.slices.dims[dim].step.table = elements;
    elements *= by_runs.slices.dims[dim].extent;
  }
  by_runs.table = runtime.workspace.take<std::byte>(elements * size_of(problem.dtype));

  const RowUpdate update = scalar_update(problem.dtype, problem.reduce);
  alignas(max_word_bytes) FillPattern identity;
  update.start(update, identity.bytes, {}, 1, InitialValue::none);
  with_word(size_of(problem.dtype), [&](auto word) {
    using W = decltype(word);
    launch_items(runtime, "strew::start_runs", runs.count, [&](Range range) {
      const NarrowKey* const own_rows = runs.own_rows.data();
      for (int64_t slice = 0; slice < problem.slices.size(); ++slice) {
        const W* const table =
            static_cast<const W*>(problem.table) + problem.slices.locate(slice).table;
        W* to = static_cast<W*>(by_runs.table) + (slice * runs.count + range.first) * width;
        for (int64_t run = range.first, stride = problem.key_stride; run < range.last; ++run) {
          const int64_t row = own_rows[run];
          STREW_NO_UNROLL
          for (int64_t c = 0; c < width; ++c)
            *to++ = row < 0 ? identity.as<W>() : table[row * stride + c];
        }
      }
    });
  });
  return by_runs;
}

void join_runs(Runtime& runtime, ScatterProblem problem, const ScatterProblem& by_runs,
               const PlannedRuns& runs) {
  const int64_t width = problem.columns.extent;
  problem.dense = by_runs.table;
  problem.own = InitialValue::none;
  problem.list = {runs.count, {.dense = width}};
  for (int dim = 0; dim < problem.slices.rank; ++dim)
    problem.slices.dims[dim].step.dense = by_runs.slices.dims[dim].step.table;
  const auto positions = [](const std::vector<std::uint32_t>& numbers) {
    return Positions{const_cast<std::uint32_t*>(numbers.data())};
  };
  const Groups groups{runs.keys, positions(runs.begin), positions(runs.order),
                      std::ssize(runs.begin) - 1, runs.count};
  reduce_packed_groups(runtime, {problem, groups}, "strew::join_planned_runs");
}

}  // namespace strew::detail
