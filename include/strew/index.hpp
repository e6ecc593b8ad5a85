#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "strew/tensor.hpp"

namespace strew {

/// An index operand: integers of any type or, in `Indices`, a bool mask.
class Index {
 public:
  /// With `base` 1 the first element is number 1, and nothing counts from the end.
  template <std::convertible_to<ConstTensor> Values>
  Index(Values values, int base = 0) : values_(std::move(values)), base_(base) {}

  [[nodiscard]] const ConstTensor& values() const { return values_; }
  [[nodiscard]] int base() const { return base_; }

 private:
  ConstTensor values_;
  int base_;
};

/// The entries of a NumPy subscript; `all` is its colon.
using Indices = std::vector<std::optional<Index>>;
inline constexpr std::nullopt_t all = std::nullopt;

}  // namespace strew
