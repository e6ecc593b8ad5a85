#pragma once

#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/launch/teams.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {

template <class Kernel>
STREW_INLINE void visit_items(const Kernel& kernel, Range range) {
  if constexpr (std::is_invocable_v<Kernel, Range>) {
    kernel(range);
  } else {
    for (int64_t item = range.first; item < range.last; ++item) kernel(item);
  }
}

template <class Kernel>
struct RangeLoop {
  Kernel kernel;
  int64_t count;
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t task) const {
    const Kernel local = kernel;  // stores cannot alias a local copy
    visit_items(local, task_range(task, grain, count));
  }
};

template <class Kernel>
struct OneItem {
  Kernel kernel;

  STREW_INLINE void operator()(int64_t item) const { visit_items(kernel, {item, item + 1}); }
};

inline namespace STREW_FILE_NAMESPACE {

/// Calls kernel(item), or kernel(range of items), for `count` items. An item is about as much work
/// as reading `cost` indices.
template <class Kernel>
void launch_items(const Runtime& runtime, const char* label, int64_t count, const Kernel& kernel,
                  int64_t cost = 1) {
  if (!runtime.device.is_gpu) {
    const int64_t grain = task_grain(runtime.device, count, cost * bytes_of<int64_t>, label);
    return launch(runtime, label, divide_up(count, grain), RangeLoop<Kernel>{kernel, count, grain});
  }
  if constexpr (is_gpu_file || !on_gpu)
    launch_elements(runtime, KernelFamily::map, label, count, OneItem<Kernel>{kernel});
}

}  // namespace STREW_FILE_NAMESPACE
}  // namespace strew::detail
