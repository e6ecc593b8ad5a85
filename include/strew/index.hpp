#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "strew/tensor.hpp"

namespace strew {

/// An index operand: a tensor, View or mdspan of any integer type. As an entry of `Indices`, it may
/// also be a bool mask.
class Index {
 public:
  /// `base` is 0 or 1. With 1, indices count from 1 as in Fortran, and negative ones do not count
  /// from the end.
  template <std::convertible_to<ConstTensor> Values>
  Index(Values values, int base = 0) : values_(std::move(values)), base_(base) {}

  [[nodiscard]] const ConstTensor& values() const { return values_; }
  [[nodiscard]] int base() const { return base_; }

 private:
  ConstTensor values_;
  int base_;
};

/// The entries of a NumPy subscript, where `all` is the colon: x[:, i] is {strew::all, i}.
using Indices = std::vector<std::optional<Index>>;
inline constexpr std::nullopt_t all = std::nullopt;

}  // namespace strew
