#pragma once

// What differs between the supported versions of Kokkos.

#include <Kokkos_Core.hpp>
#include <type_traits>

#include "strew/config.hpp"

namespace strew::detail {

template <class Space>
void labelled_fence(const Space& space, [[maybe_unused]] const char* label) {
#if KOKKOS_VERSION < 30500
  space.fence();
#else
  space.fence(label);
#endif
}

/// Whether this thread may launch teams. Before Kokkos 4 their host scratch is global,
/// and belongs to the thread that initialised Kokkos.
template <class Space = ExecutionSpace>
bool may_use_kokkos_scratch() {
#if KOKKOS_VERSION < 40000
  if constexpr (std::is_same_v<typename Space::memory_space, Kokkos::HostSpace>) {
    return !Space::in_parallel() && Space::concurrency() > 1;
  }
#endif
  return true;
}

/// The flag that sets the number of threads.
inline constexpr const char* threads_flag =
    KOKKOS_VERSION < 30700 ? "--kokkos-threads" : "--kokkos-num-threads";

}  // namespace strew::detail
