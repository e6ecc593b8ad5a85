#pragma once

// Atomic operations on the flags and counters of kernels. Host code uses compiler builtins, so that
// a kernel's file need not include Kokkos.

#include "framework/core/portable.hpp"
#if STREW_GPU_COMPILER
#include <Kokkos_Core.hpp>
#endif

namespace strew::detail {

/// Reads a value that other threads write. On a GPU the result may be a stale one from the L1
/// cache.
template <class T>
STREW_INLINE T load_relaxed(const T* address) {
#if STREW_DEVICE_PASS
  return *address;
#else
  return __atomic_load_n(address, __ATOMIC_RELAXED);
#endif
}

template <class T>
STREW_INLINE void store_relaxed(T* address, T value) {
#if STREW_DEVICE_PASS
  *static_cast<volatile T*>(address) = value;
#else
  __atomic_store_n(address, value, __ATOMIC_RELAXED);
#endif
}

/// Sets a flag to 1. It reads the flag first, since many stores to one address would be serialised.
STREW_INLINE void raise_flag(int* flag) {
  if (load_relaxed(flag) == 0) store_relaxed(flag, 1);
}

/// Increments a shared counter and returns its old value, so each call gets a different number.
STREW_INLINE int64_t fetch_and_increment(int64_t* counter) {
#if STREW_DEVICE_PASS
  return Kokkos::atomic_fetch_add(counter, int64_t{1});
#else
  return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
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
