#pragma once

// The widest vectors of doubles, and what g++'s and clang's own vectors cannot say well.

#include "ops/kernels/common/simd_filter.hpp"
#include "ops/kernels/common/vectors.hpp"
#include "ops/kernels/common/x86_vectors.hpp"

namespace strew::detail {

#ifdef __AVX512F__
using WideDoubles = Vector<double, 64>;
#else
using WideDoubles = Vector<double>;
#endif
using Wide = WideDoubles::Type;
using WideBits = Vector<std::uint64_t, sizeof(Wide)>::Type;

STREW_INLINE Wide load_wide(const double* from) { return WideDoubles::load(from); }

STREW_INLINE Wide load_wide(const float* from) {
#if STREW_X86_VECTORS && defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(from));
#elif STREW_X86_VECTORS && defined(__AVX__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return __builtin_convertvector((Vector<float, sizeof(Wide) / 2>::load(from)), Wide);
#endif
}

using TwoDoubles = Vector<double, 2 * sizeof(double)>::Type;

/// The lanes `2 * pair` and `2 * pair + 1`, for a constant `pair`.
STREW_INLINE TwoDoubles pair_of(Wide values, int pair) {
#if STREW_X86_VECTORS && defined(__AVX512DQ__)
  if (pair == 2) return _mm512_maskz_extractf64x2_pd(0xff, values, 2);
  if (pair == 3) return _mm512_maskz_extractf64x2_pd(0xff, values, 3);
#elif STREW_X86_VECTORS && defined(__AVX__) && !defined(__AVX512F__)
  if (pair == 1) return _mm256_extractf128_pd(values, 1);
#endif
  return TwoDoubles{values[2 * pair], values[2 * pair + 1]};
}

/// Consecutive small parts as one vector, without a detour through memory.
STREW_INLINE Wide joined(const TwoDoubles* parts) {
#if STREW_X86_VECTORS && defined(__AVX512F__)
  const __m512d lower = _mm512_castpd256_pd512(_mm256_set_m128d(parts[1], parts[0]));
  return _mm512_maskz_insertf64x4(0xff, lower, _mm256_set_m128d(parts[3], parts[2]), 1);
#elif STREW_X86_VECTORS && defined(__AVX__)
  return _mm256_set_m128d(parts[1], parts[0]);
#else
  return bits_as<Wide>(parts[0]);
#endif
}

STREW_INLINE Wide joined(const double* parts) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) STREW_LAMBDA {
    return Wide{parts[Lane]...};
  }
  (std::make_integer_sequence<int, WideDoubles::lanes>{});
}

/// A bit for each lane whose magnitude is NaN, or above the limit.
STREW_INLINE std::uint8_t lanes_above(Wide values, double limit) {
  const auto sizes = bits_as<Wide>(bits_as<WideBits>(values) & INT64_MAX);
#if STREW_X86_VECTORS && defined(__AVX512F__)
  return _mm512_cmp_pd_mask(sizes, _mm512_set1_pd(limit), _CMP_NLE_UQ);
#elif STREW_X86_VECTORS && defined(__AVX__)
  return static_cast<std::uint8_t>(_mm256_movemask_pd(bits_as<Wide>(~(sizes <= limit))));
#else
  return static_cast<std::uint8_t>((sizes[0] <= limit ? 0 : 1) | (sizes[1] <= limit ? 0 : 2));
#endif
}

/// Whether any sum of a lane of `a` and of `b` rounds. Each has so many vectors.
template <int Count>
STREW_INLINE bool any_sum_rounds(const Wide* a, const Wide* b) {
#if STREW_X86_VECTORS && defined(__AVX512F__)
  __mmask8 exact = 0xff;
  for (int i = 0; i < Count; ++i) {
    exact = _mm512_mask_cmpeq_pd_mask(
        exact,
        _mm512_maskz_add_round_pd(0xff, a[i], b[i], _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC),
        _mm512_maskz_add_round_pd(0xff, a[i], b[i], _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC));
  }
  return exact != 0xff;
#else
  // Subtracting the larger operand from a sum is exact, so it gives the other only if the sum is.
  decltype(Wide() != Wide()) differs{};
  for (int i = 0; i < Count; ++i) {
    const Wide sum = a[i] + b[i];
    differs |= (sum - a[i] != b[i]) | (sum - b[i] != a[i]);
  }
#if STREW_X86_VECTORS && defined(__AVX__)
  return _mm256_movemask_pd(bits_as<Wide>(differs)) != 0;
#else
  return (differs[0] | differs[1]) != 0;
#endif
#endif
}

/// Writes the values that are not zero, and their keys, and returns how many. It may write a whole
/// vector to each array.
STREW_INLINE int keep_nonzeros(Wide values, const long long* keys, double* kept_values,
                               long long* kept_keys) {
#if STREW_X86_VECTORS && defined(__AVX512F__)
  const __mmask8 mask = _mm512_cmpneq_pd_mask(values, Wide{});
  _mm512_storeu_pd(kept_values, _mm512_mask_compress_pd(values, mask, values));
  const __m512i all_keys = _mm512_loadu_si512(keys);
  _mm512_storeu_si512(kept_keys, _mm512_mask_compress_epi64(all_keys, mask, all_keys));
  return __builtin_popcount(mask);
#elif STREW_X86_VECTORS && defined(__AVX2__)
  const unsigned halves = mask_of(bits_as<__m256i>(values != 0));  // two bits for each value
  const __m256i order = selected_lanes(halves);
  store_eight(kept_values, _mm256_permutevar8x32_epi32(bits_as<__m256i>(values), order));
  store_eight(kept_keys, _mm256_permutevar8x32_epi32(load_eight(keys), order));
  return __builtin_popcount(halves) / 2;
#else
  int kept = 0;
  for (int lane = 0; lane < WideDoubles::lanes; ++lane) {
    kept_values[kept] = values[lane];
    kept_keys[kept] = keys[lane];
    kept += (bits_as<WideBits>(values)[lane] << 1) != 0 ? 1 : 0;
  }
  return kept;
#endif
}

}  // namespace strew::detail
