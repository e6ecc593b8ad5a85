#include "ops/kernels/exact/cpu/arena.hpp"

#include <new>
#include <utility>

namespace strew::detail {

void* Arena::take(int64_t bytes) {
  bytes = round_up(bytes, cache_line);
  while (left_ < bytes) {
    if (is_bounded_) throw std::bad_alloc();
    if (used_slabs_ == slabs_.size()) {
      const int64_t size = max(bytes, held_ / 2);
      slabs_.push_back({allocate_without_kokkos(size), size});
      held_ += size;
    }
    const Slab& slab = slabs_[used_slabs_++];
    next_ = static_cast<std::byte*>(slab.memory.get());
    left_ = slab.bytes;
  }
  left_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

void Arena::take_back() {
  left_ = 0;
  used_slabs_ = 0;
}

}  // namespace strew::detail
