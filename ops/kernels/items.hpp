#pragma once

#include "framework/policy/device.hpp"
#include "ops/kernels/launch.hpp"
#include "ops/kernels/walk.hpp"

namespace strew::detail {

template <class Kernel>
struct RangeLoop {
  Kernel kernel;
  int64_t count;
  int64_t grain;

  KOKKOS_FUNCTION void operator()(int64_t task) const {
    const Kernel local = kernel;  // the compiler then knows that no store changes it
    const Range range = task_range(task, grain, count);
    if constexpr (std::is_invocable_v<Kernel, Range>) {
      local(range);
    } else {
      for (int64_t item = range.first; item < range.last; ++item) local(item);
    }
  }
};

/// Calls kernel(item), or kernel(range of items), for `count` items that each cost about an index.
template <class Kernel>
void launch_items(const Runtime& runtime, const char* label, int64_t count, const Kernel& kernel) {
  const int64_t grain = task_grain(this_device(runtime.threads), count, bytes_of<int64_t>);
  launch(runtime, label, divide_up(count, grain), RangeLoop<Kernel>{kernel, count, grain});
}

}  // namespace strew::detail
