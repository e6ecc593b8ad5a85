#pragma once

#include <type_traits>

#include "ops/core/portable.hpp"

namespace strew::detail {

/// Divides non-negative numbers by a fixed divisor with a multiplication and a shift, because GPUs
/// have no instruction for integer division.
template <class Signed>
class Divider {
 public:
  struct Parts {
    Signed quotient;
    Signed remainder;
  };

  Divider() = default;
  explicit Divider(int64_t divisor)
      : divisor_(static_cast<Signed>(divisor)), shift_(bits_for(divisor)) {
    const auto wide = static_cast<Double>(divisor);
    factor_ = static_cast<Unsigned>((((Double{1} << shift_) - wide) << bits) / wide + 1);
  }

  [[nodiscard]] STREW_INLINE Signed divisor() const { return divisor_; }

  [[nodiscard]] STREW_INLINE Parts divide(Signed number) const {
    const auto n = static_cast<Unsigned>(number);
    const auto high = static_cast<Unsigned>(static_cast<Double>(n) * factor_ >> bits);
    const auto quotient = static_cast<Signed>((high + n) >> shift_);
    return {quotient, number - quotient * divisor_};
  }

 private:
  using Unsigned = std::make_unsigned_t<Signed>;
  using Double = std::conditional_t<sizeof(Signed) == 4, std::uint64_t, __uint128_t>;
  static constexpr int bits = 8 * sizeof(Signed);

  Signed divisor_ = 1;
  Unsigned factor_ = 1;
  int shift_ = 0;
};

}  // namespace strew::detail
