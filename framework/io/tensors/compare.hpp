#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "strew/scalar.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

struct SameBits {};
/// |result - expected| <= abs + rel * |expected|
struct Distance {
  double abs = 0;
  double rel = 0;
};
/// Units in the last place. The two parts of a complex number are compared separately.
struct Ulps {
  std::uint64_t count = 0;
};
using Tolerance = std::variant<SameBits, Distance, Ulps>;

/// The elements that differ in some part of a tensor, and the worst of them.
struct Differences {
  std::int64_t count = 0;
  std::int64_t position = 0;
  long double excess = -1;
  Scalar value{};
  Scalar expected{};

  /// Adds those of a later part.
  void add(const Differences& later);

  /// A message about the differences; nothing if there are none.
  [[nodiscard]] std::optional<std::string> description(const Shape& shape) const;
};

/// Compares host tensors of the same shape and type, which are the part of a larger tensor that
/// starts at `position`. Any NaN equals any NaN.
Differences compare_values(const ConstTensor& result, const ConstTensor& expected,
                           const Tolerance& tolerance, std::int64_t position = 0);

/// How two tensors differ in shape or type. It reads no element.
std::optional<std::string> shape_or_type_mismatch(const ConstTensor& result,
                                                  const ConstTensor& expected);

/// How two host tensors differ, or nothing if they agree.
std::optional<std::string> difference(const ConstTensor& result, const ConstTensor& expected,
                                      const Tolerance& tolerance = {});

}  // namespace strew::detail
