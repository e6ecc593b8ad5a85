#pragma once

// Launching strew's kernels with Kokkos' TeamPolicy.

#include "ops/core/kokkos_versions.hpp"
#include "ops/core/runtime.hpp"
#include "ops/kernels/launch/lane.hpp"

namespace strew::detail {

/// The registers of a GPU multiprocessor, which limit how many teams it can run at once.
inline constexpr int registers_per_multiprocessor = 64 << 10;

template <class Kernel>
inline constexpr unsigned resident_teams = static_cast<unsigned>(
    max(registers_per_multiprocessor / (registers_of<Kernel>() * threshold::max_team_size), 1));

// Without HintLightWeight, Kokkos passes a large functor to a GPU through constant memory, and must
// first wait for the previous kernel that was passed that way.
template <class Kernel>
using Teams =
    Kokkos::TeamPolicy<ExecutionSpace,
                       Kokkos::LaunchBounds<threshold::max_team_size, resident_teams<Kernel>>,
                       Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>;
using Team = Kokkos::TeamPolicy<ExecutionSpace>::member_type;

template <class Kernel>
struct TeamLoop {
  Kernel kernel;
  Tiling tiling;
  int64_t tiles;
  std::size_t scratch_bytes;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    void* scratch = nullptr;
    if constexpr (has_stage<Kernel>) scratch = team.team_scratch(0).get_shmem(scratch_bytes);
    for (int64_t tile = team.league_rank(); tile < tiles; tile += team.league_size()) {
      if constexpr (has_stage<Kernel>) {
        for_each_lane(team, [&](int rank) STREW_LAMBDA {
          kernel.stage({tiling, tile, rank, scratch});
        });
        team.team_barrier();
      }
      for_each_lane(team, [&](int rank) STREW_LAMBDA {
        kernel(Lane{tiling, tile, rank, scratch});
      });
      if constexpr (has_stage<Kernel>) team.team_barrier();
    }
  }

  /// A GPU has a thread for each lane, and a loop would cost it registers.
  template <class Member, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_lane(const Member& team, const Visit& visit) const {
    if constexpr (on_gpu) {
      visit(team.team_rank());
    } else {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, tiling.team_size), visit);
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
    // Host teams synchronise between league iterations, so launch at most one team per thread and
    // let each loop over its tiles.
    league = static_cast<int>(min(league, runtime.threads));
    threads = std::min(
        threshold::host_team_threads,
        Teams<Kernel>(*runtime.space, league, 1).team_size_max(loop, Kokkos::ParallelForTag{}));
  }
  Teams<Kernel> policy(*runtime.space, league, threads);
  if constexpr (has_stage<Kernel>) {
    policy.set_scratch_size(0, Kokkos::PerTeam(static_cast<int>(geometry.scratch_bytes)));
  }
  Kokkos::parallel_for(label, policy, loop);
}

}  // namespace strew::detail
