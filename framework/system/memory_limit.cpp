#include "framework/system/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <iomanip>

#include "framework/core/portable.hpp"
#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

/// The smallest limit of a cgroup and its ancestors. Slurm, for one, sets it on an ancestor: the
/// job.
int64_t smallest_cgroup_limit(const std::string& root, std::filesystem::path group,
                              const char* file) {
  int64_t least = INT64_MAX;
  for (;; group = group.parent_path()) {
    if (int64_t bytes = 0; std::ifstream(root + (group / file).string()) >> bytes)
      least = min(least, bytes);
    if (!group.has_relative_path()) return least;
  }
}

int64_t control_group_limit() {
  int64_t least = INT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.rfind(':') + 1);
    if (line.starts_with("0::"))
      least = min(least, smallest_cgroup_limit("/sys/fs/cgroup", group, "memory.max"));
    if (line.find(":memory:") != std::string::npos)
      least = min(least,
                  smallest_cgroup_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
  }
  return least;
}

}  // namespace

int64_t host_memory_limit() {
  int64_t least = min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), control_group_limit());
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      least = min(least, static_cast<int64_t>(limit.rlim_cur));
  }
  return least;
}

std::string size_text(double bytes) {
  const char* unit = "bytes";
  int decimals = 0;
  for (const char* const larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (bytes < 1024) break;
    bytes /= 1024;
    unit = larger;
    decimals = 1;
  }
  return text(std::fixed, std::setprecision(decimals), bytes, ' ', unit);
}

}  // namespace strew::detail
