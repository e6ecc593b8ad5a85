#pragma once

// Launching kernels with Kokkos' RangePolicy.

#include "framework/core/kokkos_versions.hpp"
#include "framework/core/runtime.hpp"
#include "framework/core/text.hpp"
#include "framework/policy/geometry.hpp"

namespace strew::detail {

using Schedule = Kokkos::Schedule<std::conditional_t<on_gpu, Kokkos::Static, Kokkos::Dynamic>>;
using LightWeight = Kokkos::Experimental::WorkItemProperty::HintLightWeight_t;
using Tasks =
    Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int64_t>, Schedule, LightWeight>;
using Items = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int64_t>>;

inline void record_launch(const Runtime& runtime, const char* label, int64_t tasks) {
  if (runtime.launches == nullptr) return;
  runtime.launches->push_back({label, text(tasks, tasks == 1 ? " task" : " tasks")});
}

/// Calls kernel(task) for each task. A lone host task runs inline, which saves the launch, unless
/// a profiler is watching.
template <class Kernel>
void launch(const Runtime& runtime, const char* label, int64_t tasks, const Kernel& kernel) {
  if (tasks == 0) return;
  record_launch(runtime, label, tasks);
  if constexpr (!on_gpu) {
    if (tasks == 1 && !Kokkos::Tools::profileLibraryLoaded()) return kernel(0);
  }
  Tasks policy(*runtime.space, 0, tasks);
  if constexpr (!on_gpu) policy.set_chunk_size(1);
  Kokkos::parallel_for(label, policy, kernel);
}

/// A prefix sum of integers: kernel(item, running, is_final), as in Kokkos::parallel_scan.
/// `cost` is the number of values that it reads in all.
template <class Kernel>
void launch_scan(const Runtime& runtime, const char* label, int64_t items, int64_t cost,
                 const Kernel& kernel) {
  record_launch(runtime, label, items);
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
