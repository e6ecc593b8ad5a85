#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "framework/core/portable.hpp"
#include "strew/config.hpp"

namespace strew::detail {

/// Team kernels that share their launch parameters.
enum class KernelFamily : std::uint8_t { map, move, group, fold, join, lists, atomic };
inline constexpr std::size_t kernel_families = static_cast<std::size_t>(KernelFamily::atomic) + 1;

/// Launch parameters that take the place of the heuristic's, unless they are 0.
struct Tuning {
  int team_size = 0;
  int per_lane = 0;
};

/// What the chooser and the launch geometry know of a machine. The defaults are a CPU's.
struct DeviceProfile {
  std::string_view name = "cpu";
  bool is_gpu = false;
  int64_t threads = 1;  ///< that run at once
  int64_t private_cache_bytes = 512 << 10;
  int64_t shared_cache_bytes = 16 << 20;

  int warp = 32;
  int multiprocessors = 1;
  int max_team_size = 1024;
  int64_t max_league = INT32_MAX;
  int64_t max_lanes = INT64_MAX;     ///< of one launch
  int64_t scratch_bytes = 48 << 10;  ///< of one team
  std::array<Tuning, kernel_families> tuning{};
};

/// HIP counts the lanes of a launch in 32 bits.
inline constexpr int64_t hip_max_lanes = UINT32_MAX;

/// The processor that this instance runs on.
DeviceProfile probe_device(const ExecutionSpace& space);

/// If set, new contexts choose kernels and geometry for this device, and not for their own.
inline std::optional<DeviceProfile> emulated_device;

}  // namespace strew::detail
