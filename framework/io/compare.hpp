#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "strew/tensor.hpp"

namespace strew::detail {

struct SameBits {};
/// |result - expected| <= abs + rel * |expected|
struct Distance {
  double abs = 0;
  double rel = 0;
};
/// Steps from one value of the type to the next, in each part of a complex number.
struct Ulps {
  std::uint64_t count = 0;
};
using Tolerance = std::variant<SameBits, Distance, Ulps>;

/// How two host tensors differ, or nothing if they agree. Any NaN equals any NaN.
std::optional<std::string> difference(const ConstTensor& result, const ConstTensor& expected,
                                      const Tolerance& tolerance = {});

}  // namespace strew::detail
