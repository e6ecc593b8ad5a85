#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/core/device.hpp"
#include "ops/core/memory.hpp"
#include "strew/context.hpp"

namespace strew::detail {

struct Launch;

/// Facts that restricted the choice of a strategy, in the order in which they were found. Unused
/// entries are empty.
using FactsFound = std::array<std::string_view, 3>;

/// The strategy that the last call used and why, for reports. The strings have static lifetime.
struct Decision {
  std::string_view strategy;
  std::string_view policy;
  std::string_view reason;
  int64_t bytes_moved = 0;
  FactsFound facts_found{};

  /// The facts found, and then the reason.
  [[nodiscard]] std::string whole_reason() const;
};

/// A region named strew::NAME, for Kokkos Tools.
class Region {
 public:
  explicit Region(std::string_view name);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

 private:
  bool is_open_;
};

/// The private state of a Context.
struct Runtime {
  static Runtime& of(Context& context) { return *context.runtime_; }

  /// A context for dry runs, which needs no Kokkos. Calls on it take meta tensors, check shapes and
  /// types, and launch nothing.
  static Context dry_context();
  [[nodiscard]] bool is_dry() const { return space == nullptr && !is_alone; }

  /// A context on the default instance of the host, in any build.
  static Context host_context();

  /// Where this context's kernels run, and so where its operands must be.
  [[nodiscard]] Memory memory() const {
    return on_gpu && !host && !is_alone ? Memory::device : Memory::host;
  }
  [[nodiscard]] bool is_on_host() const { return memory() == Memory::host; }
  [[nodiscard]] Site site() const { return {memory(), space}; }

  /// Shared memory counts as this context's own.
  [[nodiscard]] Memory memory_of(const ConstTensor& tensor) const {
    return tensor.memory() == Memory::shared ? memory() : tensor.memory();
  }

  /// Why this context's kernels cannot use the data, worded to complete "NAME is ..."; empty if
  /// they can.
  [[nodiscard]] std::string_view why_unreachable(const void* data, Memory in) const;

  void fence() const;

  /// Copies after all earlier work on this instance, and waits for the copy.
  void copy(void* to, Memory to_memory, const void* from, Memory from_memory, int64_t bytes) const;

  /// Copies the whole address range of a tensor to one with the same shape and strides.
  void copy_span(const Tensor& to, const ConstTensor& from) const;

  /// The tensor itself if it lives in `memory`, else a copy there with the same strides.
  [[nodiscard]] ConstTensor in_memory(const ConstTensor& tensor, Memory memory) const;

  template <class T>
  T fetch(const T* address) const {
    T value{};
    copy(&value, Memory::host, address, memory(), sizeof value);
    return value;
  }

  /// Zeroes a few bytes after all earlier work on this instance, and does not wait.
  void clear(void* address, int bytes) const;

  /// A zero-initialised value in the workspace, such as a flag or counter for kernels to update.
  template <class T>
  T* scratch_zero() {
    T* const address = workspace.take<T>(1);
    clear(address, sizeof(T));
    return address;
  }

  std::shared_ptr<const ExecutionSpace> space{};
  std::shared_ptr<const HostExecutionSpace> host{};  ///< null if kernels run on a GPU
  int64_t threads = 1;  ///< the instance's real concurrency, even if a device is emulated
  DeviceProfile device{};
  bool is_alone = false;             ///< runs on the calling thread; `space`, `host` are null
  std::shared_ptr<Tuning> tuning{};  ///< owns `device.tuning`
  Workspace workspace{site()};
  BufferPool buffers{};
  Decision decision{};
  mutable int64_t blocking_copies = 0;      ///< the number of blocking copies so far
  std::vector<Launch>* launches = nullptr;  ///< if set, every launch is added to it
  /// A dry run needed a count that depends on the data, and assumed the largest possible.
  bool assumed_max_count = false;
};

/// Whether Kokkos has been initialised and not yet finalised.
bool is_kokkos_running();
void fence_all_instances();

/// Initialises Kokkos, and finalises it on destruction. The arguments are a program name and
/// --kokkos-* flags. A bad flag is an ArgumentError.
class KokkosScope {
 public:
  explicit KokkosScope(std::vector<std::string> arguments);
  KokkosScope(const KokkosScope&) = delete;
  KokkosScope& operator=(const KokkosScope&) = delete;
  ~KokkosScope();
};

}  // namespace strew::detail
