#include "framework/core/device.hpp"

#include <unistd.h>
#include <Kokkos_Core.hpp>

namespace strew::detail {
namespace {

template <class Properties>
DeviceProfile gpu_with(const Properties& gpu, int64_t max_lanes) {
  return {.name = gpu.name,
          .is_gpu = true,
          .threads = int64_t{gpu.multiProcessorCount} * gpu.maxThreadsPerMultiProcessor,
          .shared_cache_bytes = gpu.l2CacheSize,
          .warp = gpu.warpSize,
          .multiprocessors = gpu.multiProcessorCount,
          .max_team_size = gpu.maxThreadsPerBlock,
          .max_league = gpu.maxGridSize[0],
          .max_lanes = max_lanes,
          .scratch_bytes = static_cast<int64_t>(gpu.sharedMemPerBlock)};
}

[[maybe_unused]] DeviceProfile cpu_with(int threads) {
  DeviceProfile cpu{.threads = threads, .multiprocessors = threads};
#ifdef _SC_LEVEL2_CACHE_SIZE
  // The shared cache keeps its default size: the system reports the cache of a whole socket, which
  // a job rarely has to itself.
  static const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (bytes > 0) cpu.private_cache_bytes = bytes;
#endif
  return cpu;
}

template <class Space>
DeviceProfile probe(const Space& space) {
  if constexpr (requires { space.cuda_device_prop(); }) {
    return gpu_with(space.cuda_device_prop(), DeviceProfile{}.max_lanes);
  } else if constexpr (requires { space.hip_device_prop(); }) {
    return gpu_with(space.hip_device_prop(), hip_max_lanes);
  } else {
    return cpu_with(space.concurrency());
  }
}

}  // namespace

DeviceProfile probe_device(const ExecutionSpace& space) { return probe(space); }

}  // namespace strew::detail
