#pragma once

#include <array>

#include "ops/core/device.hpp"

namespace strew::detail {

constexpr DeviceProfile nvidia_gpu(std::string_view name, int multiprocessors, int64_t cache_mib) {
  return {.name = name,
          .is_gpu = true,
          .threads = multiprocessors * int64_t{2048},
          .shared_cache_bytes = cache_mib << 20,
          .warp = 32,
          .multiprocessors = multiprocessors,
          .scratch_bytes = 48 << 10};
}

constexpr DeviceProfile amd_gpu(std::string_view name, int multiprocessors, int64_t cache_mib) {
  DeviceProfile gpu = nvidia_gpu(name, multiprocessors, cache_mib);
  gpu.warp = 64;
  gpu.max_lanes = hip_max_lanes;
  gpu.scratch_bytes = 64 << 10;
  return gpu;
}

/// The GPUs that can be emulated on any machine: NVIDIA's SXM models, one of the two dies of an
/// MI250X, and an MI300X.
inline constexpr std::array named_gpus{nvidia_gpu("h100", 132, 50), nvidia_gpu("a100", 108, 40),
                                       amd_gpu("mi250x", 110, 8), amd_gpu("mi300", 304, 4)};

/// Returns nullopt for an unknown name.
inline std::optional<DeviceProfile> gpu_named(std::string_view name) {
  for (const DeviceProfile& gpu : named_gpus) {
    if (gpu.name == name) return gpu;
  }
  return std::nullopt;
}

}  // namespace strew::detail
