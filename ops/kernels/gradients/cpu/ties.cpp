#include "ops/kernels/gradients/cpu/ties.hpp"

#include "ops/kernels/common/highway.hpp"

namespace strew::detail {
namespace {

template <class Real>
constexpr hn::CappedTag<Real, tie_columns<Real>> tie_vectors;

/// The SIMD form of `exceeds`.
template <class Vector>
STREW_INLINE auto lanes_exceed(Vector b, Vector a) {
  return hn::AndNot(b <= a, a == a);  // NOLINT(misc-redundant-expression)
}

/// The SIMD form of `are_tied`.
template <class Vector>
STREW_INLINE auto lanes_are_tied(Vector a, Vector b) {
  return hn::Or(a == b, hn::And(hn::IsNaN(a), hn::IsNaN(b)));
}

}  // namespace

template <class Real>
void count_ties(Real* maxima, Real* ties, const Real* row, Real factor, int64_t columns) {
  constexpr auto tag = tie_vectors<Real>;
  for (int64_t c = 0; c < columns; c += int64_t{hn::MaxLanes(tag)}) {
    const auto item = hn::Set(tag, factor) * hn::LoadU(tag, row + c);
    const auto best = hn::LoadU(tag, maxima + c);
    const auto wins = lanes_exceed(item, best);
    const auto count = hn::IfThenZeroElse(wins, hn::LoadU(tag, ties + c));
    hn::StoreU(count + hn::IfThenZeroElse(lanes_exceed(best, item), hn::Set(tag, Real{1})), tag,
               ties + c);
    hn::StoreU(hn::IfThenElse(wins, item, best), tag, maxima + c);
  }
}

template <class Real>
void add_tied_gradients(Real* sums, const Real* summaries, const Real* row, Real weight,
                        int64_t columns) {
  constexpr auto tag = tie_vectors<Real>;
  const auto weights = hn::Set(tag, weight);
  for (int64_t c = 0; c < columns; c += int64_t{hn::MaxLanes(tag)}) {
    hn::Vec<decltype(tag)> results;
    hn::Vec<decltype(tag)> gradients;
    hn::LoadInterleaved2(tag, summaries + 2 * c, results, gradients);
    const auto is_tied = lanes_are_tied(weights * hn::LoadU(tag, row + c), results);
    hn::StoreU(hn::LoadU(tag, sums + c) + weights * hn::IfThenElseZero(is_tied, gradients), tag,
               sums + c);
  }
}

template void count_ties(float*, float*, const float*, float, int64_t);
template void count_ties(double*, double*, const double*, double, int64_t);
template void add_tied_gradients(float*, const float*, const float*, float, int64_t);
template void add_tied_gradients(double*, const double*, const double*, double, int64_t);

}  // namespace strew::detail
