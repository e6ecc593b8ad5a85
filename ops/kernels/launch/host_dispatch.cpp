// The Kokkos launches that all tasks and scans share on the host.

#include <numeric>

#include "ops/core/arithmetic_mode.hpp"
#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/launch/range_policy.hpp"
#include "ops/kernels/launch/tasks.hpp"

namespace strew::detail {
namespace {

struct alignas(cache_line) TaskQueue {
  int64_t next;
  int64_t end;
};

/// Work stealing. A thread runs its own range of tasks first, for cache and NUMA locality. Then it
/// steals from the threads after it, until it finds several empty queues in a row. Kokkos' dynamic
/// schedule does much the same, but starts with a barrier that spins.
struct DrainQueues {
  ErasedTasks kernel;
  TaskQueue* queues;
  int64_t count;

  void operator()(int64_t own) const {
    const DefaultArithmetic arithmetic;
    for (int64_t ahead = 0, idle = 0; ahead < count && idle < threshold::tasks_per_thread;
         ++ahead, ++idle) {
      TaskQueue& queue = queues[(own + ahead) % count];
      for (int64_t task = 0; (task = fetch_and_increment(&queue.next)) < queue.end; idle = 0)
        kernel(task);
    }
  }
};

}  // namespace

void dispatch_host_tasks(const Runtime& runtime, const char* label, int64_t tasks,
                         const ErasedTasks& kernel) {
  const DefaultArithmetic arithmetic;
  const int64_t count = min(tasks, runtime.threads);
  // Work for one thread runs inline to save the launch, unless a Kokkos profiling tool is loaded.
  if (count == 1 && (runtime.is_alone || !Kokkos::Tools::profileLibraryLoaded())) {
    for (int64_t task = 0; task < tasks; ++task) kernel(task);
    return;
  }
  std::vector<TaskQueue> queues(static_cast<std::size_t>(count));
  for (int64_t thread = 0; TaskQueue & queue : queues) {
    queue.next = tasks * thread / count;
    queue.end = tasks * ++thread / count;
  }
  dispatch_tasks(*runtime.host, label, count, DrainQueues{kernel, queues.data(), count});
  // If OpenMP starts fewer threads than Kokkos asks for, Kokkos 3 leaves their items out.
  for (const TaskQueue& queue : queues) {
    for (int64_t task = queue.next; task < queue.end; ++task) kernel(task);
  }
}

/// Sums a block for each thread, and then scans the blocks. Kokkos' own scan needs every thread for
/// a barrier, and keeps its sums in scratch that all contexts on an instance share.
void dispatch_host_scan(const Runtime& runtime, const char* label, int64_t items, int64_t cost,
                        const ErasedScan& kernel) {
  if (runtime.threads == 1 || cost * bytes_of<int64_t> < threshold::inline_bytes) {
    kernel.run(kernel.kernel, {0, items}, 0, true);
    return;
  }
  const int64_t block_size = divide_up(items, runtime.threads);
  const int64_t blocks = divide_up(items, block_size);
  std::vector<int64_t> sums(static_cast<std::size_t>(blocks));
  for (const bool is_final : {false, true}) {
    const auto scan_block = [&](int64_t block) {
      int64_t& sum = sums[static_cast<std::size_t>(block)];
      sum = kernel.run(kernel.kernel, task_range(block, block_size, items), sum, is_final);
    };
    if (is_final) std::exclusive_scan(sums.begin(), sums.end(), sums.begin(), int64_t{0});
    dispatch_host_tasks(runtime, label, blocks, erased_tasks(scan_block));
  }
}

}  // namespace strew::detail
