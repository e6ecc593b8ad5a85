#pragma once

// The GPUs of gpus.hpp as an execution space and a memory space of Kokkos 3.4.

#include <Kokkos_Core.hpp>

#include "gpus.hpp"

#define KOKKOS_ENABLE_STAND_IN

// As much of CUDA's runtime as the Python module uses.
// NOLINTBEGIN(readability-identifier-naming)
using cudaStream_t = const int*;
inline constexpr int cudaSuccess = 0;
inline int cudaGetDevice(int* gpu) {
  *gpu = stand_in::current_gpu();
  return cudaSuccess;
}
inline int cudaSetDevice(int gpu) {
  stand_in::current_gpu() = gpu;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming)

namespace Kokkos {

class StandIn;

struct StandInSpace {
  using memory_space = StandInSpace;
  using execution_space = StandIn;
  using device_type = Device<StandIn, StandInSpace>;
  using size_type = unsigned;
  static constexpr const char* name() { return "StandIn"; }

  int gpu = 0;
};

class StandIn {
 public:
  using execution_space = StandIn;
  using memory_space = StandInSpace;
  using device_type = StandInSpace::device_type;
  using size_type = StandInSpace::size_type;
  using array_layout = LayoutLeft;
  using scratch_memory_space = ScratchMemorySpace<StandIn>;
  static constexpr const char* name() { return "StandIn"; }

  /// Those of an H100, under CUDA's names.
  struct Properties {
    const char* name = "stand-in";
    int multiProcessorCount = 132;
    int maxThreadsPerMultiProcessor = 2048;
    int l2CacheSize = 50 << 20;
    int warpSize = 32;
    int maxThreadsPerBlock = stand_in::max_team_size;
    int maxGridSize[1] = {INT32_MAX};
    int sharedMemPerBlock = stand_in::max_scratch_bytes;
  };
  static Properties cuda_device_prop() { return {}; }
  static int concurrency() { return 132 * 2048; }
  static bool in_parallel() { return false; }
  static bool impl_is_initialized() { return is_initialized(); }

  StandIn() = default;
  explicit StandIn(int stream) : stream_(stream) {}
  explicit StandIn(cudaStream_t stream)
      : stream_(stream != nullptr ? *stream : 2 * stand_in::current_gpu()) {}

  [[nodiscard]] cudaStream_t cuda_stream() const { return &stream_; }
  [[nodiscard]] int stream() const { return stream_; }
  [[nodiscard]] bool can_reach(const void* address) const {
    return stand_in::gpu_of(address) == stand_in::gpu_of_stream(stream_);
  }
  void fence() const { stand_in::fence(stream_); }
  [[nodiscard]] uint32_t impl_instance_id() const { return static_cast<uint32_t>(stream_); }

 private:
  int stream_ = 0;
};

/// As from Kokkos 4.3 on, an instance in the properties of a View selects the GPU.
inline auto view_alloc(const StandIn& space, decltype(WithoutInitializing) flag,
                       const std::string& label) {
  return view_alloc(space, StandInSpace{stand_in::gpu_of_stream(space.stream())}, flag, label);
}

template <>
struct Tools::Experimental::DeviceTypeTraits<StandIn> {
  static constexpr DeviceType id = DeviceType::Cuda;
};

namespace Impl {

template <>
struct MemorySpaceAccess<HostSpace, StandInSpace> {
  enum : bool { assignable = false, accessible = false, deepcopy = true };
};
template <>
struct MemorySpaceAccess<StandInSpace, HostSpace> : MemorySpaceAccess<HostSpace, StandInSpace> {};

/// Kokkos takes every kernel for host code, so the check is left to the processor.
template <>
struct verify_space<HostSpace, StandInSpace, false> {
  static void check() {}
};

struct StandInCopy {
  StandInCopy(void* to, const void* from, std::size_t bytes) {
    stand_in::fence(0);
    stand_in::copy_now(to, from, bytes);
  }
  StandInCopy(const StandIn& space, void* to, const void* from, std::size_t bytes) {
    stand_in::queue_copy(space.stream(), to, from, bytes);
  }
};
template <class Space>
struct DeepCopy<StandInSpace, StandInSpace, Space> : StandInCopy {
  using StandInCopy::StandInCopy;
};
template <class Space>
struct DeepCopy<StandInSpace, HostSpace, Space> : StandInCopy {
  using StandInCopy::StandInCopy;
};
template <class Space>
struct DeepCopy<HostSpace, StandInSpace, Space> : StandInCopy {
  using StandInCopy::StandInCopy;
};

/// Freeing does not wait for launches, as CUDA's may not either.
template <>
class SharedAllocationRecord<StandInSpace, void> : public SharedAllocationRecord<void, void> {
 public:
  [[nodiscard]] std::string get_label() const override { return label_; }

 protected:
  SharedAllocationRecord(const StandInSpace& space, std::string label, std::size_t bytes,
                         function_type destroy)
      : SharedAllocationRecord<void, void>(static_cast<SharedAllocationHeader*>(stand_in::allocate(
                                               space.gpu, sizeof(SharedAllocationHeader) + bytes)),
                                           sizeof(SharedAllocationHeader) + bytes, destroy),
        label_(std::move(label)) {
    Profiling::allocateData(Tools::make_space_handle(StandIn::name()), label_, data(), size());
  }
  ~SharedAllocationRecord() override {
    Profiling::deallocateData(Tools::make_space_handle(StandIn::name()), label_, data(), size());
    stand_in::release(m_alloc_ptr, m_alloc_size);
  }

 private:
  std::string label_;
};

/// Lets Kokkos::fence() reach the stand-in.
struct StandInInitializer final : ExecSpaceInitializerBase {
  void initialize(const InitArguments& arguments) override {
    stand_in::start_on(std::max(arguments.device_id, 0));
  }
  void finalize(bool /*all_spaces*/) override { fence(); }
  void fence() override { stand_in::fence_all(); }
  void print_configuration(std::ostream& /*out*/, bool /*detail*/) override {}
};
inline const int stand_in_is_registered = initialize_space_factory<StandInInitializer>("StandIn");

}  // namespace Impl
}  // namespace Kokkos
