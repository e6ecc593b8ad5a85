#include "ops/core/device.hpp"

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

/// The driver query takes about a microsecond, so it is skipped if the process sees only one GPU.
template <class Space>
bool instance_reaches([[maybe_unused]] const Space& space, [[maybe_unused]] const void* address) {
  if constexpr (requires { space.can_reach(address); }) return space.can_reach(address);
#if defined(KOKKOS_ENABLE_CUDA)
  if constexpr (on_gpu) {
    static const int gpus = [](int count) {
      return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
    }(0);
    cudaPointerAttributes found{};
    if (gpus > 1 && cudaSetDevice(space.cuda_device()) == cudaSuccess &&
        cudaPointerGetAttributes(&found, address) == cudaSuccess)
      return found.type != cudaMemoryTypeDevice || found.devicePointer != nullptr;
  }
#elif defined(KOKKOS_ENABLE_HIP)
  if constexpr (on_gpu) {
    static const int gpus = [](int count) {
      return hipGetDeviceCount(&count) == hipSuccess ? count : 0;
    }(0);
    hipPointerAttribute_t found{};
    if (gpus < 2) return true;
    if (hipPointerGetAttributes(&found, address) != hipSuccess) {
      static_cast<void>(hipGetLastError());  // HIP does not know it, so it is host memory
      return true;
    }
    return found.hostPointer != nullptr || found.device == space.hip_device();
  }
#endif
  return true;
}

}  // namespace

DeviceProfile cpu_with(int threads) {
  DeviceProfile cpu{.threads = threads, .multiprocessors = threads};
#ifdef _SC_LEVEL2_CACHE_SIZE
  // The shared cache keeps its default size: the system reports the cache of a whole socket, which
  // a job rarely has to itself.
  static const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (bytes > 0) cpu.private_cache_bytes = bytes;
#endif
  return cpu;
}

bool can_reach(const ExecutionSpace& space, const void* address) {
  return instance_reaches(space, address);
}

template <class Space>
DeviceProfile probe_device(const Space& space) {
  if constexpr (requires { space.cuda_device_prop(); }) {
    return gpu_with(space.cuda_device_prop(), DeviceProfile{}.max_lanes);
  } else if constexpr (requires { space.hip_device_prop(); }) {
    return gpu_with(space.hip_device_prop(), hip_max_lanes);
  } else {
    return cpu_with(space.concurrency());
  }
}

template DeviceProfile probe_device(const ExecutionSpace& space);
#ifdef STREW_GPU_FILE
template DeviceProfile probe_device(const HostExecutionSpace& space);
#endif

}  // namespace strew::detail
