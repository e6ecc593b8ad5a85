#pragma once

// The reference implementation of exact sums (docs/reproducibility.md): a Kulisch-style long
// accumulator. Every faster method must give what `LongSum` gives.
//
// It is all integer arithmetic, so no compiler flag or rounding mode can change a result.

#include <limits>
#include <type_traits>

#include "strew/detail/host_device.hpp"

namespace strew::detail {

template <class Real>
struct FloatFormat {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  /// The exponent of the smallest subnormal, of which every finite value is a multiple.
  static constexpr int least_exponent = std::numeric_limits<Real>::min_exponent - fraction_bits - 1;
  static constexpr Bits sign = Bits{1} << (8 * sizeof(Real) - 1);
  static constexpr Bits infinity = sign - (Bits{1} << fraction_bits);
};

inline constexpr int limb_bits = 32;
inline constexpr std::int64_t digit_mask = 0xffffffff;

/// Flags for signed zeros, infinities and NaNs, which digits cannot express. They combine by OR.
namespace mark {
inline constexpr unsigned any_item = 1;
inline constexpr unsigned not_minus_zero = 2;
inline constexpr unsigned plus_infinity = 4;
inline constexpr unsigned minus_infinity = 8;
inline constexpr unsigned not_a_number = plus_infinity | minus_infinity;
inline constexpr int count = 4;
}  // namespace mark

/// A value as three signed digits in base 2^32, at positions `first` to `first` + 2. The unit of
/// position 0 is the smallest subnormal.
struct Digits {
  int first;
  std::int64_t digits[3];
  unsigned marks;

  [[nodiscard]] STREW_INLINE bool are_zero() const {
    return (digits[0] | digits[1] | digits[2]) == 0;
  }
};

/// The digits of `value` * 2^scale, which must be a multiple of the smallest subnormal.
template <class Real>
STREW_INLINE Digits digits_of(Real value, int scale = 0) {
  using Format = FloatFormat<Real>;
  const auto bits = bits_as<typename Format::Bits>(value);
  const std::uint64_t magnitude = bits & ~Format::sign;
  const bool is_negative = magnitude != bits;
  const unsigned marks = mark::any_item | (bits != Format::sign ? mark::not_minus_zero : 0U);
  if (magnitude == 0) return {0, {}, marks};
  if (magnitude > Format::infinity) return {0, {}, marks | mark::not_a_number};
  if (magnitude == Format::infinity)
    return {0, {}, marks | (is_negative ? mark::minus_infinity : mark::plus_infinity)};

  const std::uint64_t field = magnitude >> Format::fraction_bits;
  const std::uint64_t above_subnormals = field > 0 ? field - 1 : 0;
  std::uint64_t significand = magnitude - (above_subnormals << Format::fraction_bits);
  int position = static_cast<int>(above_subnormals) + scale;
  if (position < 0) {
    significand >>= -position;
    position = 0;
  }
  const int shift = position % limb_bits;
  const auto upper = static_cast<std::int64_t>(significand >> (limb_bits - shift));
  const auto lower = static_cast<std::int64_t>(static_cast<std::uint32_t>(significand << shift));
  const std::int64_t sign = is_negative ? -1 : 1;
  return {position / limb_bits,
          {sign * lower, sign * (upper & digit_mask), sign * (upper >> limb_bits)},
          marks};
}

/// A fixed-point number that can hold any sum of up to 2^63 values. A limb is a digit with room for
/// carries, which are passed on only now and then.
template <class Real>
struct LongSum {
  static constexpr int limb_count =
      (2 * std::numeric_limits<Real>::max_exponent + 63) / limb_bits + 3;
  static constexpr int most_load = 1 << 29;

  std::int64_t limbs[static_cast<unsigned>(limb_count)]{};
  int load = 0;  ///< no limb exceeds this many times 2^32
  unsigned marks = 0;

  STREW_INLINE void add(Real value, int scale = 0) {
    const Digits item = digits_of(value, scale);
    for (int i = 0; i < 3; ++i) limbs[item.first + i] += item.digits[i];
    marks |= item.marks;
    if (++load >= most_load) carry();
  }

  STREW_FUNCTION void add(const LongSum& other) {
    for (int i = 0; i < limb_count; ++i) limbs[i] += other.limbs[i];
    marks |= other.marks;
    load += other.load;
    if (load >= most_load) carry();
  }

  /// Propagates the carries, so that every limb is in [0, 2^32) except the last, which has the
  /// sign.
  STREW_FUNCTION void carry() {
    for (int i = 0; i + 1 < limb_count; ++i) {
      limbs[i + 1] += limbs[i] >> limb_bits;
      limbs[i] &= digit_mask;
    }
    load = 1;
  }

  /// The nearest `Result`, with ties to even.
  template <class Result = Real>
  [[nodiscard]] STREW_FUNCTION Result rounded() const {
    using Format = FloatFormat<Result>;
    const auto with_sign = [](std::uint64_t magnitude, bool is_negative) {
      return bits_as<Result>(
          static_cast<typename Format::Bits>(magnitude | (is_negative ? Format::sign : 0)));
    };
    const unsigned special = marks & mark::not_a_number;
    if (special == mark::not_a_number) return with_sign(~Format::sign, false);
    if (special != 0) return with_sign(Format::infinity, special == mark::minus_infinity);

    LongSum sum = *this;
    sum.carry();
    const bool is_negative = sum.limbs[limb_count - 1] < 0;
    if (is_negative) {
      for (std::int64_t& limb : sum.limbs) limb = -limb;
      sum.carry();
    }
    return with_sign(sum.template nearest_magnitude<Format>(),
                     is_negative || marks == mark::any_item);
  }

 private:
  /// The bits of the nearest float. The sum must be non-negative, with its carries propagated.
  template <class Format>
  [[nodiscard]] STREW_FUNCTION std::uint64_t nearest_magnitude() const {
    int top = limb_count - 1;
    while (top >= 0 && limbs[top] == 0) --top;
    if (top < 0) return 0;
    int length = top * limb_bits;
    for (std::int64_t rest = limbs[top]; rest != 0; rest >>= 1) ++length;

    // The position of the result's last bit, which for a subnormal is fixed.
    constexpr int least = Format::least_exponent - FloatFormat<Real>::least_exponent;
    const int normal = length - Format::fraction_bits - 1;
    const int last = normal > least ? normal : least;
    std::uint64_t kept = 0;  // the significand and the rounding bit
    bool has_more = false;
    for (int i = 0; i <= top; ++i) {
      const auto digit = static_cast<std::uint64_t>(limbs[i]);
      const int cut = last - 1 - i * limb_bits;
      if (cut <= 0) {
        kept |= digit << -cut;
      } else {
        const std::uint64_t above = cut < limb_bits ? digit >> cut : 0;
        kept |= above;
        has_more |= cut < limb_bits ? above << cut != digit : digit != 0;
      }
    }
    const bool rounds_up = (kept & 1) != 0 && (has_more || (kept & 2) != 0);
    // The significand's leading bit, and a carry out of it, add to the exponent's field.
    const std::uint64_t magnitude =
        (static_cast<std::uint64_t>(last - least) << Format::fraction_bits) + (kept >> 1) +
        (rounds_up ? 1 : 0);
    return magnitude < Format::infinity ? magnitude : Format::infinity;
  }
};

}  // namespace strew::detail
