#pragma once

#include <type_traits>

#include "framework/core/portable.hpp"

namespace strew::detail {

/// Stands for a width that is known only at run time.
inline constexpr int dynamic_width = 0;

/// Calls visit(std::integral_constant<int, W>), where W is `width` if that is at most `MaxWidth`,
/// and else `dynamic_width`. With a constant width, a short row stays in registers.
template <int MaxWidth, int Width = 1, class Visit>
STREW_INLINE void with_constant_width([[maybe_unused]] int64_t width, const Visit& visit) {
  if constexpr (Width > MaxWidth) {
    visit(std::integral_constant<int, dynamic_width>{});
  } else if (width == Width) {
    visit(std::integral_constant<int, Width>{});
  } else {
    with_constant_width<MaxWidth, Width + 1>(width, visit);
  }
}

}  // namespace strew::detail
