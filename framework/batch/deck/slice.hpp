#pragma once

// The views that a deck can ask for. A slice is Python's, such as "::-1, 3, 2:10:2, ...".

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/core/window.hpp"

namespace strew::detail {

struct SliceItem {
  enum class Kind : std::uint8_t { range, element, ellipsis };

  Kind kind = Kind::range;
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};
using Slice = std::vector<SliceItem>;

/// All throw ArgumentError.
Slice parse_slice(std::string_view subscript);
Window sliced(const Window& window, const Slice& slice);
Window permuted(const Window& window, const Shape& order);
Window expanded(const Window& window, const Shape& shape);

}  // namespace strew::detail
