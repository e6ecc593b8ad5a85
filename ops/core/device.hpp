#pragma once

#include <optional>
#include <string_view>

#include "ops/core/portable.hpp"
#include "strew/config.hpp"

namespace strew::detail {

struct Tuning;

/// What the chooser and the launch geometry know of a machine. The defaults are a CPU's.
struct DeviceProfile {
  std::string_view name = "cpu";
  bool is_gpu = false;
  int64_t threads = 1;  ///< how many can run at once
  int64_t private_cache_bytes = 512 << 10;
  int64_t shared_cache_bytes = 16 << 20;

  int warp = 32;
  int multiprocessors = 1;
  int max_team_size = 1024;
  int64_t max_league = INT32_MAX;
  int64_t max_lanes = INT64_MAX;     ///< the most GPU threads in one launch
  int64_t scratch_bytes = 48 << 10;  ///< the scratch memory of one team
  Tuning* tuning = nullptr;          ///< tuning records for this device, if any
};

/// HIP counts the threads of a launch in 32 bits.
inline constexpr int64_t hip_max_lanes = UINT32_MAX;

DeviceProfile cpu_with(int threads);

/// The profile of the processor that this instance runs on.
template <class Space>
DeviceProfile probe_device(const Space& space);

/// False if the address is on another GPU, which this instance's GPU cannot access.
bool can_reach(const ExecutionSpace& space, const void* address);

/// If set, new contexts choose kernels and geometry for this device instead of the real one.
inline std::optional<DeviceProfile> emulated_device;

}  // namespace strew::detail
