#pragma once

// Exact sums in the plainest way, with a counter for each power of two, and data that makes them
// hard. It shares no code with the library.

#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>
#include <vector>

namespace strew::test {

template <class Real>
Real true_sum(const std::vector<double>& items) {
  double special = 0;
  bool all_minus_zero = !items.empty();
  int lowest = 2000;
  int highest = -2000;
  for (const double item : items) {
    if (!std::isfinite(item)) special += item;
    all_minus_zero &= item == 0 && std::signbit(item);
    if (item == 0 || !std::isfinite(item)) continue;
    lowest = std::min(lowest, std::ilogb(item) - 52);
    highest = std::max(highest, std::ilogb(item));
  }
  if (special != 0) return static_cast<Real>(special);
  if (lowest > highest) return all_minus_zero ? -Real{0} : Real{0};

  // Try the sum and its negative; the one that is not negative ends without a borrow.
  for (const int sign : {1, -1}) {
    std::vector<long long> bits(highest - lowest + 64);
    for (const double item : items) {
      if (item == 0) continue;
      const int last = std::ilogb(item) - 52;
      const auto significand = static_cast<long long>(std::scalbn(item, -last)) * sign;
      bits[last - lowest] += significand % (1 << 26);
      bits[last - lowest + 26] += significand / (1 << 26);
    }
    long long carry = 0;
    for (long long& bit : bits) {
      carry += bit;
      bit = carry & 1;
      carry >>= 1;
    }
    if (carry < 0) continue;
    while (!bits.empty() && bits.back() == 0) bits.pop_back();
    if (bits.empty()) return 0;
    using Limits = std::numeric_limits<Real>;
    const int top = lowest + static_cast<int>(bits.size());
    const int last = std::max(top, Limits::min_exponent) - Limits::digits;
    long long kept = 0;
    bool has_half = false;
    bool has_more = false;
    for (int power = lowest; power < top; ++power) {
      if (bits[power - lowest] == 0) continue;
      if (power >= last) kept += 1LL << (power - last);
      has_half |= power == last - 1;
      has_more |= power < last - 1;
    }
    if (has_half && (has_more || kept % 2 == 1)) ++kept;
    return static_cast<Real>(sign) * std::scalbn(static_cast<Real>(kept), last);
  }
  throw std::logic_error("a sum and its negative are both negative");
}

/// Lists whose sums a lesser method gets wrong.
template <class Real>
std::vector<std::vector<double>> hard_lists() {
  using Limits = std::numeric_limits<Real>;
  const double most = Limits::max();
  const double tiny = Limits::denorm_min();
  const double infinity = Limits::infinity();
  const double half = Limits::epsilon() / 2;
  const double last_half = std::scalbn(half, Limits::max_exponent - 1);
  return {{1, half},  // ties
          {1 + 2 * half, half},
          {1, half, tiny},
          {1, half, -tiny},
          {-1, -half, -half * half * half},
          {1, -half / 2, -tiny},
          {most, tiny, -most},  // cancellation to a subnormal
          {Limits::min(), -tiny},
          {1, Limits::min(), -1, -3 * tiny},
          {most, most, -most},  // overflow on the way, and at the end
          {most, most, 1, -most, -most},
          {most, last_half},
          {most, last_half, -tiny},
          {-most, -most},
          {-0.0},  // zeros
          {-0.0, -0.0},
          {-0.0, 0.0},
          {-0.0, tiny, -tiny},
          {-1, 1},
          {infinity, -most, -most, -most},
          {-infinity, 1},
          {infinity, -infinity},
          {1, Limits::quiet_NaN()}};
}

/// Draws values of one kind, which the seed picks.
template <class Real>
class HardValues {
 public:
  static constexpr int kinds = 8;

  explicit HardValues(int seed) : kind_(seed % kinds), random_(seed) {
    if (kind_ == 5) scale_ = between(least + 20, most - 20);
  }

  Real operator()() {
    const double unit = std::uniform_real_distribution<double>(-1, 1)(random_);
    const auto scaled = [&](double value, int power) {
      return static_cast<Real>(std::scalbn(value, power));
    };
    if (kind_ == 0) return scaled(unit, 0);
    if (kind_ == 1) return scaled(1.5 + unit / 2, 0);  // the sums grow steadily
    if (kind_ == 2) return scaled(unit, between(0, 300) == 0 ? between(-100, 60) : 0);
    if (kind_ == 3) return scaled(unit, between(least, most - 1));
    if (kind_ == 4) return scaled(between(-2, 2), between(-2, 2) * Limits::digits / 2);  // ties
    if (kind_ == 5) return scaled(unit, scale_ + between(-20, 19));
    if (kind_ == 6) return scaled(unit, between(0, 1) == 0 ? most - 1 : least + 30);
    const int rare = between(0, 400);
    if (rare < 3) return rare == 0 ? Limits::quiet_NaN() : Real(3 - 2 * rare) * Limits::infinity();
    return rare < 380 ? -Real{0} : static_cast<Real>(rare % 3 - 1);
  }

  int between(int low, int high) { return std::uniform_int_distribution<int>(low, high)(random_); }

 private:
  using Limits = std::numeric_limits<Real>;
  static constexpr int least = Limits::min_exponent - Limits::digits;
  static constexpr int most = Limits::max_exponent;

  int kind_;
  int scale_ = 0;
  std::mt19937_64 random_;
};

template <class Real>
bool same_bits(Real a, Real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace strew::test
