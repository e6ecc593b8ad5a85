#pragma once

// Macros and helpers for code that runs on both host and device. They do not include Kokkos'
// headers, which are slow to compile.

#include <bit>
#include <cstdint>

#include "strew/detail/host_device.hpp"

// A GPU build compiles some files for the GPU and the host, with STREW_GPU_FILE, and the others for
// the host alone. Code that differs between them goes into this inline namespace, so that the two
// definitions do not violate the one-definition rule.
#ifdef STREW_GPU_FILE
#define STREW_FILE_NAMESPACE with_gpu
#else
#define STREW_FILE_NAMESPACE host_only
#endif

// STREW_INLINE for a lambda.
#define STREW_LAMBDA STREW_ALWAYS_INLINE

// For a function that many kernels call, each time for a whole block of work. Inlined, it would be
// compiled again for every element type and reduction, and gain nothing.
#define STREW_NO_INLINE __attribute__((noinline)) STREW_FUNCTION

namespace strew::detail {

using std::int64_t;

#ifdef STREW_GPU_FILE
constexpr bool is_gpu_file = true;
#else
constexpr bool is_gpu_file = false;
#endif

/// The size of the widest element type, and of the widest load or store of a GPU thread.
inline constexpr int64_t max_word_bytes = 16;

template <class T>
inline constexpr int64_t bytes_of = static_cast<int64_t>(sizeof(T));

STREW_INLINE constexpr int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
STREW_INLINE constexpr int64_t max(int64_t a, int64_t b) { return a < b ? b : a; }
STREW_INLINE constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
STREW_INLINE constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/// The number of bits needed for the values 0 to `count` - 1.
constexpr int bits_for(int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(max(count, 1) - 1)));
}

}  // namespace strew::detail
