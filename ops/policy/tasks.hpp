#pragma once

// Sizes of tasks for the kernels that use a RangePolicy.

#include <string_view>

#include "ops/core/device.hpp"

namespace strew::detail {

class Knobs;

/// Items per task, for tasks that need no scratch of their own.
int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes,
                   const Knobs& knobs);

/// The same for a kernel that has no strategy, and is tuned by its label.
int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes,
                   std::string_view label);

/// How many chunks to cut `items` into, when every chunk needs scratch.
int64_t chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes);

/// The same, when a chunk needs only one counter of a scan.
int64_t scan_chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes);

}  // namespace strew::detail
