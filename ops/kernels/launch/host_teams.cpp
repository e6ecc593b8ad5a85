// The Kokkos launch that all team kernels share in a build for CPUs.

#include "ops/core/arithmetic_mode.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/launch/team_policy.hpp"
#include "ops/kernels/launch/teams.hpp"
#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace strew::detail {
namespace {

/// If Kokkos has a GPU backend, this is also compiled for the device, where it must be empty.
STREW_FUNCTION void run_phase([[maybe_unused]] const ErasedKernel& erased,
                              [[maybe_unused]] ErasedKernel::Phase phase,
                              [[maybe_unused]] const Lane& lane) {
#if !STREW_DEVICE_PASS
  const DefaultArithmetic arithmetic;
  phase(erased.kernel, lane);
#endif
}

struct OnePhase {
  ErasedKernel erased;

  STREW_FUNCTION void operator()(const Lane& lane) const { run_phase(erased, erased.second, lane); }
};

struct TwoPhases : OnePhase {
  STREW_FUNCTION void stage(const Lane& lane) const { run_phase(erased, erased.first, lane); }
};

/// Runs all lanes of a tile on one thread, for when Kokkos' teams cannot be used.
struct SerialTeam {
  ErasedKernel erased;
  Geometry geometry;

  void operator()(int64_t tile) const {
    std::vector<double> scratch(static_cast<std::size_t>(geometry.scratch_bytes) / sizeof(double) +
                                1);
    for (const ErasedKernel::Phase phase : {erased.first, erased.second}) {
      for (int rank = 0; phase != nullptr && rank < geometry.team_size; ++rank) {
        phase(erased.kernel, {geometry, tile, rank, scratch.data()});
      }
    }
  }
};

/// Kokkos' teams wait for all of its threads, but OpenMP may start fewer.
bool gets_every_thread([[maybe_unused]] const Runtime& runtime) {
#ifdef KOKKOS_ENABLE_OPENMP
  return omp_get_dynamic() == 0 && omp_get_thread_limit() >= runtime.threads &&
         omp_get_active_level() < omp_get_max_active_levels();
#else
  return true;
#endif
}

}  // namespace

void dispatch_host_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                         const ErasedKernel& kernel) {
  if (runtime.is_alone || !may_use_kokkos_scratch() || !gets_every_thread(runtime)) {
    dispatch_host_tasks(runtime, label, geometry.tiles(),
                        erased_tasks(SerialTeam{kernel, geometry}));
  } else if (kernel.first != nullptr) {
    dispatch_teams(runtime, label, geometry, TwoPhases{{kernel}});
  } else {
    dispatch_teams(runtime, label, geometry, OnePhase{kernel});
  }
}

}  // namespace strew::detail
