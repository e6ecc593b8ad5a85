#include "framework/system/affinity.hpp"

#include <Kokkos_Core.hpp>
#ifdef __linux__
#include <sched.h>
#endif

namespace strew::detail {

void spread_threads([[maybe_unused]] const Runtime& runtime) {
#ifdef __linux__
  cpu_set_t allowed;
  if (on_gpu || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  std::vector<int> places;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) places.push_back(cpu);
  }
  // With fewer threads than processors, other jobs may share the processors, and every job would
  // take the same ones.
  if (std::ssize(places) != runtime.threads) return;
  using OnePerThread =
      Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace, Kokkos::Schedule<Kokkos::Static>>;
  Kokkos::parallel_for(
      "strew::spread_threads", OnePerThread(0, places.size(), Kokkos::ChunkSize(1)),
      [&](std::size_t thread) {
        cpu_set_t own;
        if (sched_getaffinity(0, sizeof own, &own) != 0 || !CPU_ISSET(places[thread], &own)) return;
        cpu_set_t place;
        CPU_ZERO(&place);
        CPU_SET(places[thread], &place);
        sched_setaffinity(0, sizeof place, &place);
        sched_setaffinity(0, sizeof own, &own);
      });
#endif
}

}  // namespace strew::detail
