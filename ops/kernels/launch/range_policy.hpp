#pragma once

// Launching strew's kernels with Kokkos' RangePolicy.

#include <Kokkos_Core.hpp>
#include <mutex>

#include "ops/core/runtime.hpp"

namespace strew::detail {

using Items = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int64_t>>;

template <class Space, class Kernel>
void dispatch_tasks(const Space& space, const char* label, int64_t tasks, const Kernel& kernel) {
  Kokkos::RangePolicy<Space, Kokkos::IndexType<int64_t>,
                      Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>
      policy(space, 0, tasks);
  if constexpr (std::is_same_v<Space, HostExecutionSpace>) policy.set_chunk_size(1);
  Kokkos::parallel_for(label, policy, kernel);
}

/// A scan is two kernels that pass sums in the instance's scratch. Another context on that instance
/// must not launch its own between them.
inline std::mutex scan_launch_mutex;

template <class Kernel>
void dispatch_scan(const Runtime& runtime, const char* label, int64_t items, const Kernel& kernel) {
  const std::lock_guard lock(scan_launch_mutex);
  Kokkos::parallel_scan(label, Items(*runtime.space, 0, items), kernel);
}

}  // namespace strew::detail
