#pragma once

// Launching team kernels. A kernel is called as kernel(lane) for every lane of every tile. If it
// has a member `stage`, all lanes of the team first run stage(lane), which can fill the team's
// scratch memory, and then pass a barrier.

#include "ops/core/runtime.hpp"
#include "ops/kernels/launch/lane.hpp"
#ifdef STREW_GPU_FILE
#include "ops/kernels/launch/team_policy.hpp"
#endif

namespace strew::detail {

template <class Kernel>
// NOLINTNEXTLINE(readability-redundant-declaration): only some files have its definition first
void dispatch_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                    const Kernel& kernel);

/// A type-erased team kernel. On a CPU all kernels share one Kokkos launch, for a shorter build.
struct ErasedKernel {
  using Phase = void (*)(const void* kernel, const Lane& lane);

  const void* kernel;
  Phase first;   ///< calls `stage`; null if the kernel has none
  Phase second;  ///< calls the kernel itself
};

void dispatch_host_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                         const ErasedKernel& kernel);

/// Launches a team kernel, which a GPU build has only for the GPU. `work` describes one item, for
/// the report of `strew explain`.
template <class Kernel>
void launch_teams(const Runtime& runtime, const char* label, std::string_view work,
                  const Geometry& geometry, const Kernel& kernel) {
  if (geometry.items == 0) return;
  if (runtime.launches != nullptr)
    runtime.launches->push_back({label, std::string(work), geometry});
  if constexpr (on_gpu) {
    dispatch_teams(runtime, label, geometry, kernel);
  } else {
    ErasedKernel erased{&kernel, nullptr, [](const void* self, const Lane& lane) {
                          (*static_cast<const Kernel*>(self))(lane);
                        }};
    if constexpr (has_stage<Kernel>) {
      erased.first = [](const void* self, const Lane& lane) {
        static_cast<const Kernel*>(self)->stage(lane);
      };
    }
    dispatch_host_teams(runtime, label, geometry, erased);
  }
}

/// Calls kernel(item) for each item of a lane. A lane has at most `MaxItems` items.
template <class Kernel, int MaxItems = 1>
struct EachItem {
  static constexpr int registers = registers_of<Kernel>();

  Kernel kernel;

  STREW_INLINE void operator()(const Lane& lane) const {
    for (int turn = 0; turn < (MaxItems == 1 ? 1 : lane.tiling.per_lane); ++turn) {
      if (lane.has_item(turn)) kernel(lane.item(turn));
    }
  }
};

/// Calls kernel(item) with one item per lane, for items that are expensive.
template <class Kernel>
void launch_one_per_lane(const Runtime& runtime, KernelFamily family, const char* label,
                         std::string_view work, int64_t items, const Kernel& kernel) {
  launch_teams(runtime, label, work, team_geometry(family, items, 1, runtime.device),
               EachItem<Kernel>{kernel});
}

/// Calls kernel(item) with up to `items_per_lane` items per lane, for element-wise kernels.
template <class Kernel>
void launch_elements(const Runtime& runtime, KernelFamily family, const char* label, int64_t items,
                     const Kernel& kernel) {
  launch_teams(runtime, label, "element",
               team_geometry(family, items, threshold::items_per_lane, runtime.device),
               EachItem<Kernel, threshold::items_per_lane>{kernel});
}

}  // namespace strew::detail
