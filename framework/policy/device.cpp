#include "framework/policy/device.hpp"

#include <unistd.h>
#include <algorithm>

#include "framework/policy/thresholds.hpp"
#include "strew/config.hpp"

namespace strew::detail {
namespace {

DeviceProfile probe() {
  DeviceProfile device{.is_gpu = on_gpu};
#ifdef _SC_LEVEL2_CACHE_SIZE
  // The shared cache keeps its default: systems report a whole socket's, which no job has alone.
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
    device.private_cache_bytes = bytes;
  }
#endif
  return device;
}

}  // namespace

DeviceProfile this_device(int64_t threads) {
  static const DeviceProfile probed = probe();
  DeviceProfile device = probed;
  device.threads = threads;
  return device;
}

int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  if (device.is_gpu) return 1;
  if (device.threads == 1) return greater(items, 1);
  return greater(divide_up(items, device.threads * threshold::tasks_per_thread),
                 divide_up(threshold::inline_bytes, item_bytes));
}

int64_t chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  if (device.is_gpu) {
    return std::clamp<int64_t>(items / threshold::gpu_sort_grain, 1, threshold::gpu_sort_chunks);
  }
  return std::clamp<int64_t>(items / divide_up(threshold::inline_bytes, item_bytes), 1,
                             device.threads);
}

}  // namespace strew::detail
