#pragma once

// Lets the team kernels treat weighted and unweighted reducers alike.

#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/common/positions.hpp"

namespace strew::detail {

/// Converts the values of up to `Count` members to the accumulation type, times their weights if
/// the reducer has any. The constructor loads all the weights, so that their latencies overlap.
template <class R, int Count>
class MemberLoader {
 public:
  using Value = typename R::Value;

  /// The members are `first`, `first + step`, and so on. Only the first `left` of them exist.
  STREW_INLINE MemberLoader(const R& reducer, [[maybe_unused]] int64_t first,
                            [[maybe_unused]] int step, [[maybe_unused]] int left)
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
