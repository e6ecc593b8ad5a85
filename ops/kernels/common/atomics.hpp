#pragma once

// The atomic operations that only strew's own kernels need.

#include "ops/core/portable.hpp"
#include "strew/detail/atomic_words.hpp"

namespace strew::detail {

/// Increments a shared counter and returns its old value, so each call gets a different number.
STREW_INLINE int64_t fetch_and_increment(int64_t* counter) {
  return fetch_and_add(counter, int64_t{1});
}

/// On a GPU this does not wait for the old value, as `fetch_and_add` does.
template <class T>
STREW_INLINE void add_relaxed(T* address, T value) {
#if STREW_DEVICE_PASS
  if constexpr (std::is_integral_v<T>) {
    atomicAdd(as_atomic(address), static_cast<AtomicWord<T>>(value));
  } else {
    Kokkos::atomic_add(address, value);
  }
#else
  fetch_and_add(address, value);
#endif
}

/// Atomically sets *maximum = max(*maximum, value).
STREW_INLINE void update_maximum(int64_t* maximum, int64_t value) {
  int64_t seen = load_relaxed(maximum);
#if STREW_DEVICE_PASS
  if (seen < value) Kokkos::atomic_fetch_max(maximum, value);
#else
  while (seen < value && !__atomic_compare_exchange_n(maximum, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

}  // namespace strew::detail
