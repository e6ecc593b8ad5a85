#pragma once

#include <type_traits>
#include <utility>

#include "ops/core/portable.hpp"

namespace strew::detail {

/// Stands for a width that is known only at run time.
inline constexpr int dynamic_width = 0;

template <class Visit, int... Below>
STREW_INLINE void visit_width(int64_t width, const Visit& visit,
                              std::integer_sequence<int, Below...> /*widths*/) {
  const bool is_constant =
      ((width == Below + 1 && (visit(std::integral_constant<int, Below + 1>{}), true)) || ...);
  if (!is_constant) visit(std::integral_constant<int, dynamic_width>{});
}

/// Calls visit(std::integral_constant<int, W>), where W is `width` if that is at most `MaxWidth`,
/// and else `dynamic_width`. With a constant width, a short row stays in registers.
///
/// It does not recurse, because g++ would optimise the inlined kernels again at every level.
template <int MaxWidth, class Visit>
STREW_INLINE void with_constant_width(int64_t width, const Visit& visit) {
  visit_width(width, visit, std::make_integer_sequence<int, MaxWidth>{});
}

}  // namespace strew::detail
