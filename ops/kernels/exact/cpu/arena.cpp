#include "ops/kernels/exact/cpu/arena.hpp"

#include <utility>

namespace strew::detail {

void* Arena::take(int64_t bytes, int64_t most_needed) {
  bytes = round_up(bytes, cache_line);
  while (left_ < bytes) {
    if (is_bounded_) return nullptr;
    if (used_slabs_ == slabs_.size()) {
      const int64_t size = round_up(max(min(bytes_held() / 2, most_needed), 1), bytes);
      slabs_.push_back({allocate_unlabelled(size), size});
    }
    const Slab& slab = slabs_[used_slabs_++];
    next_ = static_cast<std::byte*>(slab.memory.get());
    left_ = slab.bytes;
  }
  left_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

void Arena::take_back() {
  slabs_.resize(std::exchange(used_slabs_, 0));
  left_ = 0;
}

int64_t Arena::bytes_held() const {
  int64_t bytes = 0;
  for (const Slab& slab : slabs_) bytes += slab.bytes;
  return bytes;
}

}  // namespace strew::detail
