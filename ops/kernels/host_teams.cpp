#include "ops/kernels/launch.hpp"
#include "ops/kernels/team_policy.hpp"
#include "ops/kernels/teams.hpp"

namespace strew::detail {
namespace {

struct OnePhase {
  ErasedKernel erased;

  KOKKOS_FUNCTION void operator()(const Lane& lane) const { erased.second(erased.kernel, lane); }
};

struct TwoPhases : OnePhase {
  KOKKOS_FUNCTION void stage(const Lane& lane) const { erased.first(erased.kernel, lane); }
};

/// One thread plays the whole team.
struct WholeTile {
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

}  // namespace

void dispatch_host_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                         const ErasedKernel& kernel) {
  if (!may_use_kokkos_scratch()) {
    Kokkos::parallel_for(label, Items(*runtime.space, 0, geometry.tiles()),
                         WholeTile{kernel, geometry});
  } else if (kernel.first != nullptr) {
    dispatch_teams(runtime, label, geometry, TwoPhases{{kernel}});
  } else {
    dispatch_teams(runtime, label, geometry, OnePhase{kernel});
  }
}

}  // namespace strew::detail
