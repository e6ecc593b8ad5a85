#pragma once

// The GPU that CUDA or HIP uses for this thread, which PyTorch shares and Kokkos changes.

#include <Kokkos_Core.hpp>

namespace strew::python {

inline constexpr int no_gpu = -1;

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_STAND_IN)

inline constexpr bool kokkos_has_gpus = true;

inline int current_gpu() {
  int gpu = no_gpu;
  return cudaGetDevice(&gpu) == cudaSuccess ? gpu : no_gpu;
}
inline void set_current_gpu(int gpu) { static_cast<void>(cudaSetDevice(gpu)); }

#elif defined(KOKKOS_ENABLE_HIP)

inline constexpr bool kokkos_has_gpus = true;

inline int current_gpu() {
  int gpu = no_gpu;
  return hipGetDevice(&gpu) == hipSuccess ? gpu : no_gpu;
}
inline void set_current_gpu(int gpu) { static_cast<void>(hipSetDevice(gpu)); }

#else

inline constexpr bool kokkos_has_gpus = false;

inline int current_gpu() { return no_gpu; }
inline void set_current_gpu(int /*gpu*/) {}

#endif

/// Restores the current GPU, which Kokkos changes when it initialises, finalises or frees memory,
/// even host memory.
class CurrentGpuGuard {
 public:
  CurrentGpuGuard() = default;
  CurrentGpuGuard(const CurrentGpuGuard&) = delete;
  CurrentGpuGuard& operator=(const CurrentGpuGuard&) = delete;
  ~CurrentGpuGuard() {
    if (current_gpu() != gpu_) set_current_gpu(gpu_);
  }

 private:
  int gpu_ = current_gpu();
};

}  // namespace strew::python
