#pragma once

// Python's subscripts of basic slices, such as "::-1, 3, 2:10:2, ...".

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "strew/tensor.hpp"

namespace strew::detail {

struct SliceItem {
  enum class Kind : std::uint8_t { range, element, ellipsis };

  Kind kind = Kind::range;
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};
using Slice = std::vector<SliceItem>;

/// Both throw ArgumentError.
Slice parse_slice(std::string_view subscript);
ConstTensor sliced(const ConstTensor& tensor, const Slice& slice);

}  // namespace strew::detail
