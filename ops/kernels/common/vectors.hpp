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

  /// Lane i of the result is lane `Choose(i)` of both vectors end to end.
  template <int (*Choose)(int)>
  STREW_INLINE static Type shuffle(Type low, Type high) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) STREW_LAMBDA {
#ifdef __clang__
      return __builtin_shufflevector(low, high, Choose(Lane)...);
#else
      return __builtin_shuffle(low, high, decltype(low == high){Choose(Lane)...});
#endif
    }
    (std::make_integer_sequence<int, lanes>{});
  }
  template <int Member>
  static constexpr int of_each_pair(int lane) {
    return 2 * lane + Member;
  }
  template <int Member>
  static constexpr int of_both_pairs(int lane) {
    return lane / 2 * 2 + Member + lane % 2 * lanes;
  }
  static constexpr int of_each_half(int lane) { return lane / 2 + lane % 2 * (lanes / 2); }

  /// The first and the second members of consecutive pairs.
  STREW_INLINE static Pair unzip(Type low, Type high) {
    return {shuffle<of_each_pair<0>>(low, high), shuffle<of_each_pair<1>>(low, high)};
  }
  STREW_INLINE static Pair load_pairs(const Real* from) {
    return unzip(load(from), load(from + lanes));
  }
  /// The two parts that `split` makes of each lane, as consecutive pairs. Only one shuffle has to
  /// cross the vector's 16-byte parts.
  template <class Split>
  STREW_INLINE static Pair split_into_pairs(Type values, const Split& split) {
    const auto [first, second] = split(shuffle<of_each_half>(values, values));
    return {shuffle<of_both_pairs<0>>(first, second), shuffle<of_both_pairs<1>>(first, second)};
  }

  STREW_INLINE static void store(Real* to, Type vector) { copy_bytes(to, &vector, Bytes); }
};

}  // namespace strew::detail
#endif
