#pragma once

// Prefetching the next block of items while a loop works on the current one. The prefetches are
// spread over the loop, where they overlap with its work; issued all at once, they would stall it.

#include "ops/kernels/common/intrinsics.hpp"
#include "ops/policy/thresholds.hpp"

namespace strew::detail {

/// Memory that will be read sequentially. It is only prefetched, never dereferenced, so it may
/// extend past the end of an array.
struct ReadAhead {
  std::uintptr_t address = 0;
  int64_t bytes_per_item = 0;

  /// Starts `distance` items after `first`, where items are `step` bytes apart.
  STREW_INLINE static ReadAhead of(const void* first, int64_t step, int64_t distance) {
    return ReadAhead{reinterpret_cast<std::uintptr_t>(first), step}.from(distance);
  }

  [[nodiscard]] STREW_INLINE ReadAhead from(int64_t item) const {
    return {address + static_cast<std::uintptr_t>(item * bytes_per_item), bytes_per_item};
  }

  STREW_INLINE void fetch(int64_t item) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    prefetch_near(reinterpret_cast<const void*>(from(item).address));
  }
};

/// Calls visit(i) for i from 0 to count - 1, and prefetches from `one` and `other` as it goes.
template <class Visit>
STREW_INLINE void for_each_reading_ahead(int64_t count, ReadAhead one, ReadAhead other,
                                         const Visit& visit) {
  constexpr int64_t group = cache_line / bytes_of<int64_t>;
  int64_t i = 0;
  for (; i + group <= count; i += group) {
    one.fetch(i);
    other.fetch(i);
    STREW_UNROLL
    for (int64_t j = 0; j < group; ++j) visit(i + j);
  }
  for (; i < count; ++i) visit(i);
}

}  // namespace strew::detail
