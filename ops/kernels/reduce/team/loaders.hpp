#pragma once

#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/positions.hpp"

namespace strew::detail {

/// Turns the values of up to `Count` members into accumulators. It reads their weights at once.
template <class R, int Count>
class Loaders {
 public:
  using Value = typename R::Value;

  /// The members are `first`, `first + step`, ..., of which `left` exist.
  STREW_INLINE Loaders(const R& reducer, [[maybe_unused]] int64_t first, [[maybe_unused]] int step,
                       [[maybe_unused]] int left)
      : reducer_(reducer) {
    if constexpr (R::is_weighted) {
      int64_t positions[static_cast<unsigned>(Count)];
      reducer.weights.order.read_each(first, step, left, positions);
      const auto* const weights = static_cast<const Value*>(reducer.weights.data);
      STREW_UNROLL_FULLY
      for (int i = 0; i < Count; ++i) {
        if (i < left) weights_[i] = weights[positions[i] * reducer.weights.step];
      }
    }
  }

  [[nodiscard]] STREW_INLINE auto load([[maybe_unused]] int i, Value value) const {
    if constexpr (R::is_weighted) {
      return reducer_.scaled_by(weights_[i]).load(value);
    } else {
      return reducer_.load(value);
    }
  }

 private:
  const R& reducer_;
  Value weights_[static_cast<unsigned>(Count)]{};
};

}  // namespace strew::detail
