#include "ops/policy/tasks.hpp"

#include <algorithm>

#include "ops/policy/thresholds.hpp"
#include "ops/policy/tuning.hpp"

namespace strew::detail {
namespace {

int64_t least_grain(int64_t item_bytes) { return divide_up(threshold::inline_bytes, item_bytes); }

/// Whether the work is small enough for the calling thread. It avoids a division, which small calls
/// would notice; the first two tests keep the product from overflowing.
bool runs_inline(int64_t items, int64_t item_bytes) {
  return items < threshold::inline_bytes && item_bytes < threshold::inline_bytes &&
         items * item_bytes <= threshold::inline_bytes;
}

Knobs knobs_of(const DeviceProfile& device, int64_t items, int64_t item_bytes,
               std::string_view label) {
  if (device.is_gpu || device.threads == 1 || runs_inline(items, item_bytes)) return {};
  return {device, [&] {
            return ProblemClass("tasks").flag(label, true).add_log2("bytes", items * item_bytes);
          }};
}

}  // namespace

int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes,
                   const Knobs& knobs) {
  if (device.is_gpu) return 1;
  if (device.threads == 1 || runs_inline(items, item_bytes)) return max(items, 1);
  const int64_t tasks = device.threads * knobs.pick(Knob::tasks, threshold::tasks_per_thread);
  return max(divide_up(items, tasks), least_grain(item_bytes));
}

int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes,
                   std::string_view label) {
  return task_grain(device, items, item_bytes, knobs_of(device, items, item_bytes, label));
}

int64_t chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  if (device.is_gpu) {
    return std::clamp<int64_t>(items / threshold::gpu_chunk_items, 1, threshold::gpu_chunks);
  }
  if (runs_inline(items, item_bytes)) return 1;
  return std::clamp<int64_t>(items / least_grain(item_bytes), 1, device.threads);
}

int64_t scan_chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes) {
  const int64_t each = knobs_of(device, items, item_bytes, "strew::compact").pick(Knob::tasks, 1);
  return std::clamp<int64_t>(items / least_grain(item_bytes), 1, device.threads * each);
}

}  // namespace strew::detail
