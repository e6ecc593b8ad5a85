#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "strew/config.hpp"

namespace strew {

namespace detail {
struct Runtime;
}

/// The first argument of every operator: a Kokkos execution space instance, and the scratch memory
/// that calls on it reuse. Create it after Kokkos::initialize and destroy it before
/// Kokkos::finalize. Only one thread may use a context at a time.
///
/// Before Kokkos 4, only the thread that initialised Kokkos gets OpenMP's threads, so calls from
/// others run serially. If OpenMP starts fewer threads than Kokkos asks for, as it may with
/// OMP_DYNAMIC or OMP_THREAD_LIMIT, those that it does start do all the work.
class Context {
 public:
  /// Uses the default instance of strew::ExecutionSpace.
  Context();
  explicit Context(const ExecutionSpace& space);
  /// In a GPU build, a context whose calls run on the host and take operands in host memory.
  template <class Space>
  requires(detail::on_gpu&& std::is_same_v<Space, HostExecutionSpace>) explicit Context(
      const Space& space)
      : Context(space, OnHost{}) {}
  /// A context whose calls run on the calling thread alone, and take operands in host memory. It
  /// does not use Kokkos, so it also works before Kokkos::initialize and in a forked process. It
  /// cannot serve an Accumulator.
  static Context on_calling_thread();
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Waits for all earlier calls on this context. Their results can be read afterwards.
  void fence() const;

  /// The instance that this context launches its kernels on. Your own kernels on it run after
  /// strew's earlier calls, so they need no fence. Throws Error for a GPU build's context on the
  /// host, and for one on the calling thread.
  [[nodiscard]] const ExecutionSpace& execution_space() const;

  /// The bytes of scratch memory that earlier calls have allocated, and that later calls will
  /// reuse.
  [[nodiscard]] std::int64_t workspace_bytes() const;

  /// Fences, and frees the scratch memory. The next call allocates what it needs.
  void release_workspace();

  /// Makes later calls use the settings that `strew tune` wrote to this file (docs/performance.md).
  /// If the file cannot be read or has no records for this device, returns a warning, and later
  /// calls use the built-in heuristics.
  [[nodiscard]] std::optional<std::string> use_tuning(const std::string& path);

 private:
  friend struct detail::Runtime;
  struct OnHost {};
  Context(const HostExecutionSpace& space, OnHost);
  explicit Context(std::unique_ptr<detail::Runtime> runtime);

  std::unique_ptr<detail::Runtime> runtime_;
};

}  // namespace strew
