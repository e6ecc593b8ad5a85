#include "framework/policy/tasks.hpp"

#include <algorithm>

#include "framework/policy/thresholds.hpp"

namespace strew::detail {

int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  if (device.is_gpu) return 1;
  if (device.threads == 1) return greater(items, 1);
  return greater(divide_up(items, device.threads * threshold::tasks_per_thread),
                 divide_up(threshold::inline_bytes, item_bytes));
}

int64_t chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  if (device.is_gpu) {
    return std::clamp<int64_t>(items / threshold::gpu_chunk_items, 1, threshold::gpu_chunks);
  }
  return std::clamp<int64_t>(items / divide_up(threshold::inline_bytes, item_bytes), 1,
                             device.threads);
}

int64_t scan_chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  if (!device.is_gpu) return chunk_count(device, items, item_bytes);
  return divide_up(items, divide_up(threshold::scan_chunk_bytes, item_bytes));
}

}  // namespace strew::detail
