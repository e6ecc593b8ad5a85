// The Kokkos launches that all kernels share on a CPU.

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/launch/range_policy.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/launch/team_policy.hpp"
#include "ops/kernels/launch/teams.hpp"

namespace strew::detail {
namespace {

struct OnePhase {
  ErasedKernel erased;

  STREW_FUNCTION void operator()(const Lane& lane) const { erased.second(erased.kernel, lane); }
};

struct TwoPhases : OnePhase {
  STREW_FUNCTION void stage(const Lane& lane) const { erased.first(erased.kernel, lane); }
};

/// Runs all lanes of a tile on one thread, for when Kokkos' team scratch cannot be used.
struct SerialTeam {
  ErasedKernel erased;
  Geometry geometry;

  void operator()(int64_t tile) const {
    std::vector<double> scratch(static_cast<std::size_t>(geometry.scratch_bytes) / sizeof(double) +
                                1);
    for (const ErasedKernel::Phase phase : {erased.first, erased.second}) {
      for (int rank = 0; phase != nullptr && rank < geometry.team_size; ++rank) {
        phase(erased.kernel, {geometry, tile, rank, scratch.data()});
      }
    }
  }
};

struct alignas(cache_line) TaskQueue {
  int64_t next;
  int64_t end;
};

/// A thread runs its own range of tasks, whose memory is probably near it. Then it helps the
/// threads after it, which may be slow or not yet running, until it meets several that need no
/// help. Kokkos' dynamic schedule does much the same, but starts with a barrier that spins.
struct DrainQueues {
  ErasedTasks kernel;
  TaskQueue* queues;
  int64_t count;

  void operator()(int64_t own) const {
    for (int64_t ahead = 0, idle = 0; ahead < count && idle < threshold::tasks_per_thread;
         ++ahead, ++idle) {
      TaskQueue& queue = queues[(own + ahead) % count];
      for (int64_t task = 0; (task = fetch_and_increment(&queue.next)) < queue.end; idle = 0)
        kernel(task);
    }
  }
};

/// Scans a whole block of items as one item of the Kokkos scan. There is one block per thread.
struct ScanBlocks {
  using value_type = int64_t;

  ErasedScan erased;
  int64_t block_size;
  int64_t items;

  void operator()(int64_t block, int64_t& running, bool is_final) const {
    running = erased.run(erased.kernel, task_range(block, block_size, items), running, is_final);
  }
};

}  // namespace

void dispatch_host_tasks(const Runtime& runtime, const char* label, int64_t tasks,
                         const ErasedTasks& kernel) {
  // A single task runs inline to save the launch, unless a Kokkos profiling tool is loaded.
  if (tasks == 1 && !Kokkos::Tools::profileLibraryLoaded()) return kernel(0);
  const int64_t count = min(tasks, runtime.threads);
  if (count == 1) return dispatch_tasks(runtime, label, tasks, kernel);
  std::vector<TaskQueue> queues(static_cast<std::size_t>(count));
  for (int64_t thread = 0; TaskQueue & queue : queues) {
    queue.next = tasks * thread / count;
    queue.end = tasks * ++thread / count;
  }
  dispatch_tasks(runtime, label, count, DrainQueues{kernel, queues.data(), count});
}

void dispatch_host_scan(const Runtime& runtime, const char* label, int64_t items, int64_t cost,
                        const ErasedScan& kernel) {
  const bool is_small = runtime.threads == 1 || cost * bytes_of<int64_t> < threshold::inline_bytes;
  if (is_small || !may_use_kokkos_scratch()) {
    kernel.run(kernel.kernel, {0, items}, 0, true);
  } else {
    dispatch_scan(runtime, label, runtime.threads,
                  ScanBlocks{kernel, divide_up(items, runtime.threads), items});
  }
}

void dispatch_host_teams(const Runtime& runtime, const char* label, const Geometry& geometry,
                         const ErasedKernel& kernel) {
  if (!may_use_kokkos_scratch()) {
    Kokkos::parallel_for(label, Items(*runtime.space, 0, geometry.tiles()),
                         SerialTeam{kernel, geometry});
  } else if (kernel.first != nullptr) {
    dispatch_teams(runtime, label, geometry, TwoPhases{{kernel}});
  } else {
    dispatch_teams(runtime, label, geometry, OnePhase{kernel});
  }
}

}  // namespace strew::detail
