#pragma once

#include "framework/core/portable.hpp"

namespace strew::detail {

/// What the chooser knows of the machine.
struct DeviceProfile {
  bool is_gpu = false;
  int64_t threads = 1;
  int64_t private_cache_bytes = 512 << 10;
  int64_t shared_cache_bytes = 16 << 20;
};

DeviceProfile this_device(int64_t threads);

/// How many of `items`, each costing `item_bytes`, make one task.
int64_t task_grain(const DeviceProfile& device, int64_t items, int64_t item_bytes);

/// Into how many parts to cut a pass in which every part keeps counters of its own.
int64_t chunk_count(const DeviceProfile& device, int64_t items, int64_t item_bytes);

}  // namespace strew::detail
