#pragma once

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/common/read_ahead.hpp"

namespace strew::detail {

/// Folds several full runs of adjacent scalars in one loop. Within a run each addition depends on
/// the one before, so interleaving independent runs hides that latency and keeps the order.
template <class R, std::size_t Runs>
STREW_INLINE void fold_side_by_side(const R& op, const typename R::Value* const (&starts)[Runs],
                                    typename R::Acc (&results)[Runs]) {
  for (auto& result : results) result = R::identity();
  const auto next =
      ReadAhead::of(starts[Runs - 1] + run_length, int64_t{Runs} * bytes_of<typename R::Value>, 0);
  for (int64_t i = 0; i < run_length; ++i) {
    next.fetch(i);
    STREW_UNROLL
    for (std::size_t r = 0; r < Runs; ++r)
      results[r] = R::combine(results[r], op.load(starts[r][i]));
  }
}

}  // namespace strew::detail
