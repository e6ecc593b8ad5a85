#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace strew::detail {

struct MemoryLimit {
  std::int64_t bytes;
  std::size_t owner;  ///< identifies the limit: processes that share it have the same value
};

/// The least of this process's control group and its ancestors. `system_root` holds /proc and /sys.
MemoryLimit control_group_limit(const std::string& system_root = "");

/// Those of this process, of its control group and of the machine.
using MemoryLimits = std::array<MemoryLimit, 3>;
MemoryLimits host_memory_limits();

/// The same, less what is in use now.
MemoryLimits free_host_memory();

/// The least of the limits, in bytes.
std::int64_t host_memory_limit();

/// Formats a size, such as "1.5 GiB".
std::string size_text(double bytes);

}  // namespace strew::detail
