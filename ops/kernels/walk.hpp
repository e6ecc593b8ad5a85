#pragma once

#include "framework/core/portable.hpp"
#include "strew/config.hpp"

namespace strew::detail {

/// Element offsets into the three operands of a kernel. The table is the one that is indexed;
/// the dense one is a gather's result or a scatter's source.
struct Offsets {
  int64_t table = 0;
  int64_t dense = 0;
  int64_t index = 0;
};

struct Dim {
  int64_t extent = 1;
  Offsets step{};
};

/// Nested loops over the operands, outermost first. With no dimension it visits one point.
struct Walk {
  Dim dims[max_rank]{};
  int rank = 0;

  /// Adds an inner loop, merged with the last one where the strides allow.
  void push(const Dim& dim) {
    if (dim.extent == 1) return;
    if (rank > 0) {
      Dim& outer = dims[rank - 1];
      if (outer.step.table == dim.step.table * dim.extent &&
          outer.step.dense == dim.step.dense * dim.extent &&
          outer.step.index == dim.step.index * dim.extent) {
        outer = {outer.extent * dim.extent, dim.step};
        return;
      }
    }
    dims[rank++] = dim;
  }

  /// Takes one loop out.
  Dim remove(int dim) {
    const Dim removed = dims[dim];
    for (--rank; dim < rank; ++dim) dims[dim] = dims[dim + 1];
    return removed;
  }

  Dim remove_innermost() { return rank > 0 ? remove(rank - 1) : Dim{}; }

  [[nodiscard]] STREW_FUNCTION int64_t size() const {
    int64_t points = 1;
    for (int dim = 0; dim < rank; ++dim) points *= dims[dim].extent;
    return points;
  }

  [[nodiscard]] STREW_FUNCTION Offsets locate(int64_t position) const {
    Offsets at;
    for (int dim = rank - 1; dim >= 0; --dim) {
      const int64_t outer = dim > 0 ? position / dims[dim].extent : 0;
      const int64_t place = position - outer * dims[dim].extent;
      at.table += place * dims[dim].step.table;
      at.dense += place * dims[dim].step.dense;
      at.index += place * dims[dim].step.index;
      position = outer;
    }
    return at;
  }
};

/// A half-open interval of items.
struct Range {
  int64_t first = 0;
  int64_t last = 0;

  [[nodiscard]] STREW_INLINE int64_t size() const { return last - first; }
};

/// The `task`-th interval of `grain` among `total` items.
STREW_INLINE Range task_range(int64_t task, int64_t grain, int64_t total) {
  return {lesser(task * grain, total), lesser((task + 1) * grain, total)};
}

/// Lays lines of `length` items end to end, and calls visit(line, part) for the parts in `range`.
template <class Visit>
STREW_INLINE void for_each_line(Range range, int64_t length, const Visit& visit) {
  for (int64_t line = range.first / length; line * length < range.last; ++line) {
    visit(line, Range{greater(range.first - line * length, 0),
                      lesser(range.last - line * length, length)});
  }
}

}  // namespace strew::detail
