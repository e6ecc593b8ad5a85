#pragma once

#include <cstdint>
#include <optional>

#include "strew/scalar.hpp"

namespace strew {

enum class Bounds : std::uint8_t { error, clamp, wrap, skip };
enum class Reduce : std::uint8_t { assign, sum, mean, prod, amin, amax };
enum class Order : std::uint8_t { fixed, any };

/// How a call is executed. In fixed order it never changes the result. See docs/strategies.md.
enum class Strategy : std::uint8_t {
  automatic,
  scalar,
  narrow,
  wide,
  strided,
  team,
  streamed,
  binned,
  direct,
};

// Callers name these fields in this order, so new ones go at the end.

struct GatherOptions {
  Bounds bounds = Bounds::error;
  Scalar fill{};  ///< what a skipped index gathers
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
};

struct ScatterOptions {
  std::optional<Reduce> reduce{};  ///< unset means the operator's default
  bool include_self = true;
  Bounds bounds = Bounds::error;
  Order order = Order::fixed;
  Strategy strategy = Strategy::automatic;
};

}  // namespace strew
