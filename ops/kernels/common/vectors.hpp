#pragma once

// Vectors of floats as g++ and clang know them on every processor, for the loops that they do not
// vectorise unasked. Arithmetic, comparisons and `?:` work lane by lane.

#include <utility>

#include "framework/core/portable.hpp"

#if !STREW_GPU_COMPILER
namespace strew::detail {

#ifdef __AVX__
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

template <class Real, int Bytes = vector_bytes>
struct Vector {
  static constexpr int lanes = Bytes / sizeof(Real);
  using Type [[gnu::vector_size(Bytes)]] = Real;
  struct Pair {
    Type first;
    Type second;
  };

  STREW_INLINE static Type load(const Real* from) {
    Type vector;
    copy_bytes(&vector, from, Bytes);
    return vector;
  }

  /// The first and the second members of consecutive pairs.
  STREW_INLINE static Pair load_pairs(const Real* from) {
    const Type low = load(from);
    const Type high = load(from + lanes);
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) STREW_LAMBDA {
#ifdef __clang__
      return Pair{__builtin_shufflevector(low, high, 2 * Lane...),
                  __builtin_shufflevector(low, high, (2 * Lane + 1)...)};
#else
      const decltype(low == high) evens{2 * Lane...};
      return Pair{__builtin_shuffle(low, high, evens), __builtin_shuffle(low, high, evens + 1)};
#endif
    }
    (std::make_integer_sequence<int, lanes>{});
  }

  STREW_INLINE static void store(Real* to, Type vector) { copy_bytes(to, &vector, Bytes); }
};

}  // namespace strew::detail
#endif
