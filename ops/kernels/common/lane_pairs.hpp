#pragma once

#include "ops/kernels/common/vectors.hpp"
#include "ops/kernels/common/x86_vectors.hpp"

namespace strew::detail {

using TwoDoubles = Vector<double, 2 * sizeof(double)>;

/// Calls visit(lane, pair) for each lane, with a vector of that lane of `first` and of `second`.
template <class Visit>
STREW_INLINE void for_each_lane_pair(Vector<double>::Type first, Vector<double>::Type second,
                                     const Visit& visit) {
#if STREW_X86_VECTORS && defined(__AVX__)
  // g++ would take twice as many instructions.
  const __m256d evens = _mm256_unpacklo_pd(first, second);
  const __m256d odds = _mm256_unpackhi_pd(first, second);
  visit(0, _mm256_castpd256_pd128(evens));
  visit(1, _mm256_castpd256_pd128(odds));
  visit(2, _mm256_extractf128_pd(evens, 1));
  visit(3, _mm256_extractf128_pd(odds, 1));
#else
  static_assert(Vector<double>::lanes == 2);
  visit(0, TwoDoubles::Type{first[0], second[0]});
  visit(1, TwoDoubles::Type{first[1], second[1]});
#endif
}

STREW_INLINE Vector<double>::Type load_doubles(const double* from) {
  return Vector<double>::load(from);
}

STREW_INLINE Vector<double>::Type load_doubles(const float* from) {
#if STREW_X86_VECTORS && defined(__AVX__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return Vector<double>::Type{from[0], from[1]};
#endif
}

}  // namespace strew::detail
