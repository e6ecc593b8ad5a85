#pragma once

#include <memory>
#include <vector>

#include "ops/core/memory.hpp"

namespace strew::detail {

/// A bump allocator, whose allocations are all released at once.
class Arena {
 public:
  /// Grows on demand.
  Arena() = default;
  /// Bounded to this buffer.
  Arena(std::byte* first, int64_t bytes) : next_(first), left_(bytes), is_bounded_(true) {}

  /// `most_needed` is the most that the caller may still ask for, `bytes` included, and caps the
  /// size of a new slab. Returns null if a bounded arena is used up; the other kind throws
  /// std::bad_alloc.
  void* take(int64_t bytes, int64_t most_needed);
  /// Releases all allocations. Keeps the slabs that were used, and frees the others.
  void take_back();
  [[nodiscard]] int64_t bytes_held() const;

 private:
  struct Slab {
    std::shared_ptr<void> memory;
    int64_t bytes;
  };

  std::byte* next_ = nullptr;
  int64_t left_ = 0;
  bool is_bounded_ = false;
  std::vector<Slab> slabs_;
  std::size_t used_slabs_ = 0;
};

}  // namespace strew::detail
