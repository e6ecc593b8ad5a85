#pragma once

// Relaxed atomic operations for kernels. Host code uses compiler builtins, so that its files need
// not include Kokkos.

#include <type_traits>

#include "strew/detail/host_device.hpp"
#if STREW_GPU_COMPILER
#include <Kokkos_Core.hpp>
#endif

namespace strew::detail {

/// The integer type whose native CUDA and HIP atomics are one instruction. Kokkos' atomics are a
/// loop for this type on recent NVIDIA GPUs, and for `long` on others.
template <class Word>
using AtomicWord = std::conditional_t<sizeof(Word) == 8, unsigned long long, unsigned>;

template <class Word>
STREW_INLINE AtomicWord<Word>* as_atomic(Word* word) {
  return reinterpret_cast<AtomicWord<Word>*>(word);
}

/// Reads a value that other threads write. On a GPU the result may be a stale one from the L1
/// cache.
template <class T>
STREW_INLINE T load_relaxed(const T* address) {
#if STREW_DEVICE_PASS
  return *address;
#else
  T value;
  __atomic_load(address, &value, __ATOMIC_RELAXED);
  return value;
#endif
}

template <class T>
STREW_INLINE void store_relaxed(T* address, T value) {
#if STREW_DEVICE_PASS
  *static_cast<volatile T*>(address) = value;
#else
  __atomic_store(address, &value, __ATOMIC_RELAXED);
#endif
}

/// Sets a flag to 1. It reads the flag first, since many stores to one address would be serialised.
STREW_INLINE void raise_flag(int* flag) {
  if (load_relaxed(flag) == 0) store_relaxed(flag, 1);
}

/// Returns the value before the addition. Integers wrap. On a GPU it must be in global memory.
template <class T>
STREW_INLINE T fetch_and_add(T* address, T value) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  if constexpr (std::is_integral_v<T>) {
#if STREW_DEVICE_PASS
    return static_cast<T>(atomicAdd(as_atomic(address), static_cast<AtomicWord<T>>(value)));
#else
    return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
#endif
  } else {
#if STREW_DEVICE_PASS
    return Kokkos::atomic_fetch_add(address, value);
#else
    T seen = load_relaxed(address);
    for (T sum = seen + value; !__atomic_compare_exchange(address, &seen, &sum, true,
                                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
      sum = seen + value;
    return seen;
#endif
  }
}

/// Reads first, because the bits are nearly always set already.
template <class Word>
STREW_INLINE void set_bits_atomically(Word* word, Word bits) {
  if ((load_relaxed(word) & bits) == bits) return;
#if STREW_DEVICE_PASS
  atomicOr(as_atomic(word), static_cast<AtomicWord<Word>>(bits));
#else
  __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
#endif
}

/// Stores `wanted` if the value is `expected`, and returns the value that it found.
template <class Unsigned>
STREW_INLINE Unsigned compare_and_swap(Unsigned* address, Unsigned expected, Unsigned wanted) {
#if STREW_DEVICE_PASS
  using Word = AtomicWord<Unsigned>;
  return atomicCAS(as_atomic(address), Word{expected}, Word{wanted});
#else
  __atomic_compare_exchange_n(address, &expected, wanted, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return expected;
#endif
}

}  // namespace strew::detail
