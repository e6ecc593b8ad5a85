#pragma once

#include <memory>
#include <vector>

#include "ops/core/portable.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

inline constexpr int64_t cache_line = 64;

/// Where the kernels of a default context expect their operands. The operators, which may be given
/// any context, ask its Runtime instead.
inline constexpr Memory kernel_memory = on_gpu ? Memory::device : Memory::host;

/// Where to allocate: on the host, or on the GPU of an instance.
struct Site {
  Site(Memory in = Memory::host, std::shared_ptr<const ExecutionSpace> of = {})
      : memory(in), space(std::move(of)) {}

  Memory memory;
  std::shared_ptr<const ExecutionSpace> space;  ///< null for the default instance
};

/// The stride between per-thread arrays of `count` items. It leaves a page between them, because a
/// hardware prefetcher reads anywhere in a page and would take cache lines that another thread is
/// updating.
template <class T>
constexpr int64_t private_stride(int64_t count) {
  return round_up(count, cache_line) + divide_up(4096, bytes_of<T>);
}

/// Uninitialised and aligned to a cache line. Host memory needs no Kokkos, and may be taken and
/// freed inside a kernel. Device memory is freed only after all launches are done. Throws
/// ResourceError.
std::shared_ptr<void> allocate_bytes(const char* label, int64_t bytes, const Site& site);

/// The same, for memory that a simulation allocates in every time step. Device allocation is slow,
/// so the last few released device blocks are cached until Kokkos is finalised.
std::shared_ptr<void> allocate_reusable(const char* label, int64_t bytes, const Site& site);

/// Host memory that is not reported to Kokkos Tools, so many threads may allocate at once. Throws
/// std::bad_alloc.
std::shared_ptr<void> allocate_unlabelled(int64_t bytes);

/// Makes glibc keep freed host memory for reuse, instead of faulting it in anew each time.
void keep_freed_blocks();

/// An uninitialised row-major tensor.
Tensor allocate(const char* label, DType dtype, const Shape& shape, const Site& site = {});

/// An uninitialised tensor with the strides of `model`.
Tensor allocate_like(const char* label, const ConstTensor& model, const Site& site);

/// A tensor with a shape and a type but no data, for dry runs.
Tensor meta_tensor(DType dtype, const Shape& shape, const Shape& strides);
Tensor meta_tensor(DType dtype, const Shape& shape);

/// Scratch memory. A call's n-th request reuses the buffer of the previous call's n-th request,
/// so a repeated call allocates nothing.
class Workspace {
 public:
  explicit Workspace(Site site = {}) : site_(std::move(site)) {}

  /// Uninitialised memory, valid until the innermost enclosing Scope ends.
  template <class T>
  T* take(int64_t count) {
    return static_cast<T*>(take_bytes(count * bytes_of<T>));
  }

  /// The bytes that are currently taken, and the bytes that are allocated.
  [[nodiscard]] int64_t bytes_in_use() const;
  [[nodiscard]] int64_t bytes_held() const;

  /// On destruction, makes everything that was taken since its construction available for reuse.
  class Scope {
   public:
    explicit Scope(Workspace& workspace) : workspace_(workspace), taken_(workspace.taken_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { workspace_.taken_ = taken_; }

   private:
    Workspace& workspace_;
    std::size_t taken_;
  };

 private:
  struct Buffer {
    std::shared_ptr<void> memory;
    int64_t bytes = -1;
    int64_t asked = 0;
  };

  void* take_bytes(int64_t bytes);

  Site site_;
  std::vector<Buffer> buffers_;
  std::size_t taken_ = 0;
};

/// Scratch memory that outlives a call, such as the buffer of an MPI message in flight. A buffer is
/// free again once the pool holds its only reference.
class BufferPool {
 public:
  /// Uninitialised.
  std::shared_ptr<void> take(int64_t bytes, const Site& site);

  [[nodiscard]] int64_t bytes_held() const;

 private:
  struct Buffer {
    std::shared_ptr<void> memory;
    int64_t bytes;
    Memory in;
  };

  std::vector<Buffer> buffers_;  ///< from the smallest to the largest
};

}  // namespace strew::detail
