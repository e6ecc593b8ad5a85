#pragma once

// Visiting the elements of a result and two operands of its shape, line by line.

#include "ops/kernels/launch/items.hpp"

namespace strew::detail {

/// Offsets into the three: `dense` is the result's, `table` the first operand's, and `index` the
/// second's.
struct ElementLines {
  ElementLines(const Shape& shape, const Shape& result, const Shape& first, const Shape& second) {
    for (int dim = 0; dim < shape.rank(); ++dim)
      starts.push({shape[dim], {first[dim], result[dim], second[dim]}});
    // Locating a line takes integer divisions, so loop along a longer dimension if the innermost is
    // short.
    constexpr int64_t long_enough = 16;
    int along = starts.rank - 1;
    for (int dim = along - 1; dim >= 0 && starts.dims[along].extent < long_enough; --dim)
      along = starts.dims[dim].extent > starts.dims[along].extent ? dim : along;
    if (along >= 0) line = starts.remove(along);
  }

  [[nodiscard]] int64_t size() const { return starts.size() * line.extent; }

  /// Calls visit(offsets of the first element, count) for the pieces of lines that `items` covers.
  template <class Visit>
  STREW_INLINE void each(Range items, const Visit& visit) const {
    // Not `for_each_line`: g++ warns of the closure that nvcc would make to hold `visit`.
    for (int64_t number = items.first / line.extent; number * line.extent < items.last; ++number) {
      const int64_t first = max(items.first - number * line.extent, 0);
      visit(starts.locate(number) + line.step * first,
            min(items.last - number * line.extent, line.extent) - first);
    }
  }

  StridedLoop starts;
  Dim line;
};

}  // namespace strew::detail
