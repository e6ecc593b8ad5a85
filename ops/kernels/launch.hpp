#pragma once

// The only place that names Kokkos' policies.

#include "framework/core/kokkos_versions.hpp"
#include "framework/core/runtime.hpp"
#include "framework/policy/thresholds.hpp"

namespace strew::detail {

using Schedule = Kokkos::Schedule<std::conditional_t<on_gpu, Kokkos::Static, Kokkos::Dynamic>>;
using Tasks = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int64_t>, Schedule>;
using Items = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int64_t>>;
using Teams = Kokkos::TeamPolicy<ExecutionSpace, Kokkos::IndexType<int64_t>>;

/// Calls kernel(task) for each task. A lone host task runs inline, which saves the launch, unless
/// a profiler is watching.
template <class Kernel>
void launch(const Runtime& runtime, const char* label, int64_t tasks, const Kernel& kernel) {
  if (tasks == 0) return;
  if constexpr (!on_gpu) {
    if (tasks == 1 && !Kokkos::Tools::profileLibraryLoaded()) return kernel(0);
  }
  Tasks policy(*runtime.space, 0, tasks);
  if constexpr (!on_gpu) policy.set_chunk_size(1);
  Kokkos::parallel_for(label, policy, kernel);
}

template <class Kernel>
struct TeamLoop {
  Kernel kernel;
  int64_t tasks;

  KOKKOS_FUNCTION void operator()(const Teams::member_type& team) const {
    for (int64_t task = team.league_rank(); task < tasks; task += team.league_size()) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, kernel.lanes(task)),
                           [&](int64_t lane) { kernel(task, lane); });
    }
  }

  KOKKOS_FUNCTION void operator()(int64_t task) const {
    for (int64_t lane = 0; lane < kernel.lanes(task); ++lane) kernel(task, lane);
  }
};

/// Gives each task to a team, which calls kernel(task, lane) for `kernel.lanes(task)` lanes.
template <class Kernel>
void launch_teams(const Runtime& runtime, const char* label, int64_t tasks, int team_size,
                  const Kernel& kernel) {
  if (tasks == 0) return;
  const TeamLoop<Kernel> loop{kernel, tasks};
  if constexpr (!on_gpu) {
    if (!may_use_kokkos_scratch()) return launch(runtime, label, tasks, loop);
  }
  const auto league = static_cast<int>(lesser(tasks, threshold::max_league));
  const int largest =
      Teams(*runtime.space, league, 1).team_size_max(loop, Kokkos::ParallelForTag{});
  Kokkos::parallel_for(label, Teams(*runtime.space, league, std::min(team_size, largest)), loop);
}

/// A prefix sum of integers: kernel(item, running, is_final), as in Kokkos::parallel_scan.
/// `cost` is the number of values that it reads in all.
template <class Kernel>
void launch_scan(const Runtime& runtime, const char* label, int64_t items, int64_t cost,
                 const Kernel& kernel) {
  if constexpr (!on_gpu) {
    const bool is_small =
        runtime.threads == 1 || cost * bytes_of<int64_t> < threshold::inline_bytes;
    if (is_small || !may_use_kokkos_scratch()) {
      int64_t running = 0;
      for (int64_t item = 0; item < items; ++item) kernel(item, running, true);
      return;
    }
  }
  Kokkos::parallel_scan(label, Items(*runtime.space, 0, items), kernel);
}

/// Hands out 0, 1, 2, ... among the tasks of a kernel.
KOKKOS_INLINE_FUNCTION int64_t next_ticket(int64_t* counter) {
  return Kokkos::atomic_fetch_add(counter, int64_t{1});
}

}  // namespace strew::detail
