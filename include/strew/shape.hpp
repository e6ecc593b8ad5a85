#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "strew/config.hpp"

namespace strew {

/// Up to `max_rank` extents or strides.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  /// Throws ArgumentError if there are `max_rank` values already.
  void push_back(std::int64_t value);

  [[nodiscard]] int rank() const { return rank_; }
  std::int64_t& operator[](int dim) { return values_[static_cast<std::size_t>(dim)]; }
  std::int64_t operator[](int dim) const { return values_[static_cast<std::size_t>(dim)]; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + rank_; }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, max_rank> values_{};
  int rank_ = 0;
};

/// The half-open range of rows [first, last).
struct RowRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

}  // namespace strew
