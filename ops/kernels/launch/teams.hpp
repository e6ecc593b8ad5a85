#pragma once

// Launching team kernels. A kernel is called as kernel(lane) for every lane of every tile. If it
// has a member `stage`, a whole team finishes stage(lane) first, and they share its scratch.

#include "framework/core/runtime.hpp"
#include "ops/kernels/launch/lane.hpp"
#if STREW_GPU_COMPILER
#include "ops/kernels/launch/team_policy.hpp"
#endif

namespace strew::detail {

template <class Kernel>
// NOLINTNEXTLINE(readability-redundant-declaration): only some files have its definition first
void dispatch_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                    const Kernel& kernel);

/// On a CPU all kernels share one Kokkos launch, which keeps the build short.
struct ErasedKernel {
  using Phase = void (*)(const void* kernel, const Lane& lane);

  const void* kernel;
  Phase first;  ///< null if there is no stage
  Phase second;
};

void dispatch_host_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                         const ErasedKernel& kernel);

/// `work` says what the items are.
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

/// Calls kernel(item) for each item of a lane, which has at most `Most`.
template <class Kernel, int Most = 1>
struct EachItem {
  static constexpr int registers = registers_of<Kernel>();

  Kernel kernel;

  STREW_INLINE void operator()(const Lane& lane) const {
    for (int turn = 0; turn < (Most == 1 ? 1 : lane.tiling.per_lane); ++turn) {
      if (lane.has_item(turn)) kernel(lane.item(turn));
    }
  }
};

/// For a kernel whose items are so much work that a lane takes one.
template <class Kernel>
void launch_lanes(const Runtime& runtime, KernelFamily family, const char* label,
                  std::string_view work, int64_t items, const Kernel& kernel) {
  launch_teams(runtime, label, work, team_geometry(family, items, 1, runtime.device),
               EachItem<Kernel>{kernel});
}

/// For an element-wise kernel.
template <class Kernel>
void launch_elements(const Runtime& runtime, KernelFamily family, const char* label, int64_t items,
                     const Kernel& kernel) {
  launch_teams(runtime, label, "element",
               team_geometry(family, items, threshold::items_per_lane, runtime.device),
               EachItem<Kernel, threshold::items_per_lane>{kernel});
}

}  // namespace strew::detail
