#pragma once

// Cutting the work of a RangePolicy kernel into tasks.

#include "framework/core/device.hpp"

namespace strew::detail {

/// How many of `items`, each costing `item_bytes`, make one task.
int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes);

/// Into how many parts to cut a pass in which every part keeps counters of its own.
int64_t chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes);

/// The same, if a part has only one counter.
int64_t scan_chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes);

}  // namespace strew::detail
