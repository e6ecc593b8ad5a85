#pragma once

// Launching kernels whose work is cut into tasks, and prefix sums. A *task* is one work item of a
// kernel, such as a range of rows; a CPU's thread runs several.
//
// On a CPU every kernel is type-erased and called through a function pointer. That call costs
// little beside a task, and Kokkos' headers and loops are compiled once instead of for each kernel.

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/policy/geometry.hpp"
#ifdef STREW_GPU_FILE
#include "ops/kernels/launch/range_policy.hpp"
#endif

namespace strew::detail {

struct ErasedTasks {
  const void* kernel;
  void (*run)(const void* kernel, int64_t task);

  void operator()(int64_t task) const { run(kernel, task); }
};

/// The kernel must outlive the result.
template <class Kernel>
ErasedTasks erased_tasks(const Kernel& kernel) {
  return {&kernel,
          [](const void* self, int64_t task) { (*static_cast<const Kernel*>(self))(task); }};
}

struct ErasedScan {
  const void* kernel;
  /// Scans `items`, starting from the sum `running`, and returns the sum after them.
  int64_t (*run)(const void* kernel, Range items, int64_t running, bool is_final);
};

void dispatch_host_tasks(const Runtime& runtime, const char* label, int64_t tasks,
                         const ErasedTasks& kernel);
void dispatch_host_scan(const Runtime& runtime, const char* label, int64_t items, int64_t cost,
                        const ErasedScan& kernel);

/// Records a launch for the report of `strew explain`.
inline void record_tasks(const Runtime& runtime, const char* label, int64_t tasks) {
  runtime.launches->push_back({label, std::to_string(tasks) + (tasks == 1 ? " task" : " tasks")});
}

/// Calls kernel(task) for each task, on the host.
template <class Kernel>
void launch(const Runtime& runtime, const char* label, int64_t tasks, const Kernel& kernel) {
  if (tasks == 0) return;
  if (runtime.launches != nullptr) record_tasks(runtime, label, tasks);
  dispatch_host_tasks(runtime, label, tasks, erased_tasks(kernel));
}

inline namespace STREW_FILE_NAMESPACE {

/// The same in the context's execution space, host or device.
template <class Kernel>
void launch_anywhere(const Runtime& runtime, const char* label, int64_t tasks,
                     const Kernel& kernel) {
#ifdef STREW_GPU_FILE
  if (!runtime.is_on_host()) return dispatch_tasks(*runtime.space, label, tasks, kernel);
#endif
  launch(runtime, label, tasks, kernel);
}

/// A prefix sum of integers: kernel(item, running, is_final), as in Kokkos::parallel_scan.
/// `cost` is the total number of values that it reads; on a CPU a cheap scan runs serially.
template <class Kernel>
void launch_scan(const Runtime& runtime, const char* label, int64_t items, int64_t cost,
                 const Kernel& kernel) {
  if (runtime.launches != nullptr) record_tasks(runtime, label, items);
#ifdef STREW_GPU_FILE
  if (!runtime.is_on_host()) return dispatch_scan(runtime, label, items, kernel);
#endif
  const auto run = [](const void* self, Range part, int64_t running, bool is_final) {
    const Kernel local = *static_cast<const Kernel*>(self);  // not aliased by stores
    for (int64_t item = part.first; item < part.last; ++item) local(item, running, is_final);
    return running;
  };
  dispatch_host_scan(runtime, label, items, cost, {&kernel, run});
}

}  // namespace STREW_FILE_NAMESPACE
}  // namespace strew::detail
