#include "framework/system/memory_limit.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <optional>

#include "ops/core/portable.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

MemoryLimit limit_of(const std::string& owner, int64_t bytes) {
  std::array<char, 256> node{};
  gethostname(node.data(), node.size() - 1);
  return {bytes, std::hash<std::string>{}(text(node.data(), ' ', owner))};
}

/// Lowers `least` to the limits of a cgroup and its ancestors. Slurm, for one, sets it on an
/// ancestor: the job.
void apply_cgroup_limits(const std::string& root, std::filesystem::path group, const char* name,
                         MemoryLimit& least) {
  for (;; group = group.parent_path()) {
    const std::string file = root + (group / name).string();
    // Containers each call their own group "/", so the inode tells groups apart.
    struct stat status {};
    if (int64_t bytes = 0;
        std::ifstream(file) >> bytes && bytes <= least.bytes && stat(file.c_str(), &status) == 0) {
      least = limit_of(text("group ", status.st_ino), bytes);
    }
    if (!group.has_relative_path()) return;
  }
}

/// An entry of a file in /proc, which counts in KiB.
std::optional<int64_t> bytes_in(const char* file, std::string_view name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name)) return std::strtoll(line.c_str() + name.size(), nullptr, 10) << 10;
  }
  return std::nullopt;
}

int64_t used_by_process(std::string_view name) {
  return bytes_in("/proc/self/status", name).value_or(0);
}

MemoryLimit process_limit(bool is_less_used = false) {
  int64_t least = INT64_MAX;
  for (const auto& [resource, use] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      least = min(least,
                  static_cast<int64_t>(limit.rlim_cur) - (is_less_used ? used_by_process(use) : 0));
  }
  return limit_of(text("process ", getpid()), least);
}

}  // namespace

MemoryLimit control_group_limit(const std::string& system_root) {
  MemoryLimit least{INT64_MAX, 0};
  const std::string mount = system_root + "/sys/fs/cgroup";
  std::ifstream lines(system_root + "/proc/self/cgroup");
  // A line is NUMBER:CONTROLLERS:PATH, and the path may hold colons too.
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (controllers.empty()) apply_cgroup_limits(mount, group, "memory.max", least);
    if (text(',', controllers, ',').find(",memory,") != std::string::npos)
      apply_cgroup_limits(mount + "/memory", group, "memory.limit_in_bytes", least);
  }
  return least;
}

MemoryLimits host_memory_limits() {
  return {process_limit(), control_group_limit(),
          limit_of("machine", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
}

MemoryLimits free_host_memory() {
  auto [process, group, machine] = host_memory_limits();
  group.bytes -= used_by_process("VmRSS:");  // the cgroup's own usage includes page cache
  machine.bytes = bytes_in("/proc/meminfo", "MemAvailable:").value_or(machine.bytes);
  return {process_limit(true), group, machine};
}

int64_t host_memory_limit() {
  int64_t least = INT64_MAX;
  for (const MemoryLimit& limit : host_memory_limits()) least = min(least, limit.bytes);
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
