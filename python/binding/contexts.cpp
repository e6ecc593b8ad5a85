#include "python/binding/contexts.hpp"

#include <pthread.h>
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

#include "python/binding/current_gpu.hpp"
#include "strew/error.hpp"

namespace strew::python {
namespace {

std::mutex kokkos_mutex;  // for starting and stopping Kokkos and its thread pools
int threads_with_contexts = 0;
std::atomic<int> running_calls = 0;
bool started_kokkos = false;
int first_gpu = no_gpu;  // the GPU that Kokkos was initialised on
/// GNU OpenMP would wait for ever for the parent's threads, which a fork does not copy.
bool is_forked = false;
/// Kokkos belongs to the parent of a fork. Any use of it may call CUDA, which would fail here.
bool is_kokkos_inherited = false;

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  is_forked = true;
  is_kokkos_inherited = Kokkos::is_initialized();
});

#if defined(KOKKOS_ENABLE_CUDA)
constexpr bool kokkos_takes_several_gpus = KOKKOS_VERSION >= 40300;
#elif defined(KOKKOS_ENABLE_HIP)
constexpr bool kokkos_takes_several_gpus = KOKKOS_VERSION >= 40600;
#else
constexpr bool kokkos_takes_several_gpus = true;
#endif

#ifdef KOKKOS_ENABLE_OPENMP

constexpr int kokkos_most_threads = 512;

int usable_threads(int asked) {
  return std::min(
      {asked > 0 ? asked : omp_get_max_threads(), omp_get_thread_limit(), kokkos_most_threads});
}

bool is_in_parallel_region() { return omp_in_parallel() != 0; }

/// Kokkos sets OpenMP's thread count, which PyTorch shares. This puts it back.
class OpenMpGuard {
 public:
  explicit OpenMpGuard(int threads) {
    omp_set_num_threads(threads);
    if (is_forked) omp_set_max_active_levels(0);
  }
  OpenMpGuard(const OpenMpGuard&) = delete;
  OpenMpGuard& operator=(const OpenMpGuard&) = delete;
  ~OpenMpGuard() {
    omp_set_num_threads(threads_);
    omp_set_max_active_levels(levels_);
  }

 private:
  int threads_ = omp_get_max_threads();
  int levels_ = omp_get_max_active_levels();
};

#else

int usable_threads(int /*asked*/) { return 1; }
bool is_in_parallel_region() { return false; }
struct OpenMpGuard {
  explicit OpenMpGuard(int /*threads*/) {}
};

#endif

// Kokkos 3 has no instances of a given size. It has a pool for each thread that makes one.
template <class Space = HostExecutionSpace>
void close_thread_pool() {
#if defined(KOKKOS_ENABLE_OPENMP) && KOKKOS_VERSION < 40000
  if constexpr (std::is_same_v<Space, Kokkos::OpenMP>) {
    if (Space::impl_is_initialized()) Space::impl_finalize();
  }
#endif
}

/// If strew uses PyTorch's thread count, OpenMP reuses its threads between their kernels.
template <class Space = HostExecutionSpace>
Space host_instance([[maybe_unused]] int threads) {
#ifdef KOKKOS_ENABLE_OPENMP
  if constexpr (std::is_same_v<Space, Kokkos::OpenMP>) {
#if KOKKOS_VERSION >= 40000
    return Space(threads);
#else
    close_thread_pool();
    Space::impl_initialize(threads);
#endif
  }
#endif
  return Space();
}

template <class Space = ExecutionSpace>
Space gpu_instance([[maybe_unused]] std::uintptr_t stream) {
  if constexpr (requires(Space space) { space.cuda_stream(); }) {
    return Space(reinterpret_cast<decltype(Space().cuda_stream())>(stream));
  } else if constexpr (requires(Space space) { space.hip_stream(); }) {
    return Space(reinterpret_cast<decltype(Space().hip_stream())>(stream));
  } else {
    throw ArgumentError(std::string("strew was built for ") + backend + ", and not for a GPU");
  }
}

void start_kokkos(int gpu) {
  if (Kokkos::is_initialized()) return;
  std::string program = "strew";
  std::string quiet = "--kokkos-disable-warnings";
  std::string device = "--kokkos-device-id=" + std::to_string(gpu);
  char* arguments[] = {program.data(), quiet.data(), gpu != no_gpu ? device.data() : nullptr,
                       nullptr};
  int count = gpu != no_gpu ? 3 : 2;
  Kokkos::initialize(count, arguments);
  started_kokkos = true;
  first_gpu = gpu;
}

void require_usable(int gpu) {
  if (is_kokkos_inherited)
    throw Error("a forked process cannot use a GPU after its parent has; start it with 'spawn'");
  if (!kokkos_takes_several_gpus && first_gpu != no_gpu && gpu != first_gpu) {
    throw ArgumentError("this Kokkos serves one GPU in a process, which is " +
                        std::to_string(first_gpu) + ", but the tensor is on " +
                        std::to_string(gpu));
  }
}

class ThreadContexts {
 public:
  ThreadContexts() = default;
  ThreadContexts(const ThreadContexts&) = delete;
  ThreadContexts& operator=(const ThreadContexts&) = delete;
  ~ThreadContexts() { release(); }

  Context& on_host(int threads) {
    // A thread pool cannot be created in a parallel region. In a GPU build, initialising Kokkos
    // would claim a GPU, which a single thread does not need.
    if (is_forked || is_in_parallel_region() || (kokkos_has_gpus && threads == 1)) return alone();
    if (host_ && threads == threads_) return *host_;
    if (kokkos_has_gpus && current_gpu() == no_gpu) return alone();
    const std::lock_guard lock(kokkos_mutex);
    const OpenMpGuard openmp(threads);
    const CurrentGpuGuard gpu_guard;
    register_thread(current_gpu());
    host_.reset();
    threads_ = threads;
    return host_.emplace(host_instance(threads));
  }

  Context& on(const Stream& wanted) {
    const std::lock_guard lock(kokkos_mutex);
    require_usable(wanted.device);
    for (auto& [known, context] : gpus_) {
      if (known == wanted) return context;
    }
    const OpenMpGuard openmp(1);
    register_thread(wanted.device);
    set_current_gpu(wanted.device);  // a null stream is that of the current GPU
    return gpus_.emplace_back(wanted, gpu_instance(wanted.address)).second;
  }

  void release() {
    alone_.reset();
    if (!std::exchange(is_registered_, false)) return;
    if (is_kokkos_inherited) {
      static auto& never_freed = *new std::deque<Context>;
      if (host_) never_freed.push_back(std::move(*host_));
      for (auto& [known, context] : gpus_) never_freed.push_back(std::move(context));
      return;
    }
    const std::lock_guard lock(kokkos_mutex);
    const OpenMpGuard openmp(1);
    const CurrentGpuGuard gpu_guard;
    gpus_.clear();
    host_.reset();
    close_thread_pool();
    --threads_with_contexts;
  }

  std::optional<Stream> stream;

 private:
  Context& alone() { return alone_ ? *alone_ : alone_.emplace(Context::on_calling_thread()); }

  void register_thread(int gpu) {
    start_kokkos(gpu);
    if (!std::exchange(is_registered_, true)) ++threads_with_contexts;
  }

  bool is_registered_ = false;
  int threads_ = 0;
  std::optional<Context> alone_;
  std::optional<Context> host_;
  std::deque<std::pair<Stream, Context>> gpus_;  // a std::list would crash clang 15 for HIP
};

thread_local ThreadContexts contexts;

}  // namespace

void use_stream(std::optional<Stream> stream) { contexts.stream = stream; }
bool uses_stream() { return contexts.stream.has_value(); }

Context& current_context(int threads) {
  return contexts.stream ? contexts.on(*contexts.stream)
                         : contexts.on_host(usable_threads(threads));
}

void release_contexts() { contexts.release(); }

void free_on_gpu(const std::function<void()>& free) {
  if (is_kokkos_inherited) return;
  const CurrentGpuGuard gpu_guard;
  free();
}

void begin_call() { ++running_calls; }
void end_call() { --running_calls; }

void before_fork() {
  while (running_calls > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
  kokkos_mutex.lock();  // a thread that ends releases its contexts outside any call
}

void after_fork() { kokkos_mutex.unlock(); }

void stop_kokkos() {
  contexts.release();
  const std::lock_guard lock(kokkos_mutex);
  if (started_kokkos && threads_with_contexts == 0 && !is_forked) Kokkos::finalize();
}

}  // namespace strew::python
