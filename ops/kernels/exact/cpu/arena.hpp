#pragma once

#include <memory>
#include <vector>

#include "ops/core/memory.hpp"

namespace strew::detail {

/// Memory that is handed out in order and taken back all at once.
class Arena {
 public:
  /// One that allocates as much as is asked for.
  Arena() = default;
  /// One that has only these bytes.
  Arena(std::byte* first, int64_t bytes) : next_(first), left_(bytes), is_bounded_(true) {}

  /// The caller may come to need `foreseen` bytes, these included. Returns null if a bounded arena
  /// is used up; the other kind throws std::bad_alloc.
  void* take(int64_t bytes, int64_t foreseen);
  /// Keeps what was in use for the next time, and frees the rest.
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
