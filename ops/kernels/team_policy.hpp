#pragma once

// The one use of Kokkos' TeamPolicy.

#include "framework/core/kokkos_versions.hpp"
#include "framework/core/runtime.hpp"
#include "ops/kernels/lane.hpp"

namespace strew::detail {

// Without the hint, a large kernel goes to a GPU through constant memory, and waits for the last
// one that did.
using Teams = Kokkos::TeamPolicy<ExecutionSpace, Kokkos::LaunchBounds<threshold::max_team_size>,
                                 Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>;

template <class Kernel>
struct TeamLoop {
  Kernel kernel;
  Tiling tiling;
  int64_t tiles;
  std::size_t scratch_bytes;

  KOKKOS_FUNCTION void operator()(const Teams::member_type& team) const {
    const auto lanes = Kokkos::TeamThreadRange(team, tiling.team_size);
    void* scratch = nullptr;
    if constexpr (has_stage<Kernel>) scratch = team.team_scratch(0).get_shmem(scratch_bytes);
    for (int64_t tile = team.league_rank(); tile < tiles; tile += team.league_size()) {
      if constexpr (has_stage<Kernel>) {
        Kokkos::parallel_for(lanes, [&](int rank) STREW_LAMBDA {
          kernel.stage({tiling, tile, rank, scratch});
        });
        team.team_barrier();
      }
      Kokkos::parallel_for(lanes, [&](int rank) STREW_LAMBDA {
        kernel(Lane{tiling, tile, rank, scratch});
      });
      if constexpr (has_stage<Kernel>) team.team_barrier();
    }
  }
};

template <class Kernel>
void dispatch_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                    const Kernel& kernel) {
  const TeamLoop<Kernel> loop{kernel, geometry, geometry.tiles(),
                              static_cast<std::size_t>(geometry.scratch_bytes)};
  int league = geometry.league;
  int threads = geometry.team_size;
  if constexpr (!on_gpu) {
    // Host teams meet after each turn of a league, so each takes one turn and loops.
    league = static_cast<int>(lesser(league, runtime.threads));
    threads =
        std::min(threshold::host_team_threads,
                 Teams(*runtime.space, league, 1).team_size_max(loop, Kokkos::ParallelForTag{}));
  }
  Teams policy(*runtime.space, league, threads);
  if constexpr (has_stage<Kernel>) {
    policy.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(geometry.scratch_bytes)));
  }
  Kokkos::parallel_for(label, policy, loop);
}

}  // namespace strew::detail
