#pragma once

#include "ops/core/portable.hpp"
#include "strew/config.hpp"

namespace strew::detail {

/// Element offsets into the three operands of a kernel. The table is the operand that is indexed;
/// the dense operand is a gather's result or a scatter's source.
struct Offsets {
  int64_t table = 0;
  int64_t dense = 0;
  int64_t index = 0;

  bool operator==(const Offsets&) const = default;
};

STREW_INLINE Offsets operator+(const Offsets& a, const Offsets& b) {
  return {a.table + b.table, a.dense + b.dense, a.index + b.index};
}

STREW_INLINE Offsets operator*(const Offsets& a, int64_t n) {
  return {a.table * n, a.dense * n, a.index * n};
}

template <class Steps>
struct BasicDim {
  int64_t extent = 1;
  Steps step{};
};

/// Nested loops over the operands, outermost first. With no dimension it visits one point.
template <class Steps>
struct BasicStridedLoop {
  BasicDim<Steps> dims[max_rank]{};
  int rank = 0;

  /// Adds an inner loop, merged with the last one where the strides allow.
  void push(const BasicDim<Steps>& dim) {
    if (dim.extent == 1) return;
    if (rank > 0 && dims[rank - 1].step == dim.step * dim.extent) {
      dims[rank - 1] = {dims[rank - 1].extent * dim.extent, dim.step};
    } else {
      dims[rank++] = dim;
    }
  }

  /// The innermost dimension, or one of extent 1 if the rank is 0.
  [[nodiscard]] STREW_FUNCTION BasicDim<Steps> innermost() const {
    return rank > 0 ? dims[rank - 1] : BasicDim<Steps>{};
  }

  /// Removes a dimension and returns it.
  BasicDim<Steps> remove(int dim) {
    const BasicDim<Steps> removed = dims[dim];
    for (--rank; dim < rank; ++dim) dims[dim] = dims[dim + 1];
    return removed;
  }

  BasicDim<Steps> remove_innermost() { return rank > 0 ? remove(rank - 1) : BasicDim<Steps>{}; }

  [[nodiscard]] STREW_FUNCTION int64_t size() const {
    int64_t points = 1;
    STREW_NO_UNROLL
    for (int dim = 0; dim < rank; ++dim) points *= dims[dim].extent;
    return points;
  }

  /// The offsets of the point at this row-major position.
  [[nodiscard]] STREW_FUNCTION Steps locate(int64_t position) const {
    Steps at;
    STREW_NO_UNROLL
    for (int dim = rank - 1; dim >= 0; --dim) {
      const int64_t outer = dim > 0 ? position / dims[dim].extent : 0;
      at = at + dims[dim].step * (position - outer * dims[dim].extent);
      position = outer;
    }
    return at;
  }
};

using Dim = BasicDim<Offsets>;
using StridedLoop = BasicStridedLoop<Offsets>;

/// A half-open interval of items.
struct Range {
  int64_t first = 0;
  int64_t last = 0;

  [[nodiscard]] STREW_INLINE int64_t size() const { return last - first; }
};

/// The items of task number `task`, when `total` items are split into tasks of `grain` items each.
STREW_INLINE Range task_range(int64_t task, int64_t grain, int64_t total) {
  return {min(task * grain, total), min((task + 1) * grain, total)};
}

/// Treats `range` as flat positions in consecutive lines of `length` items. Calls visit(line, part)
/// for each line that it overlaps, where `part` is the overlap, counted from the line's start.
template <class Visit>
STREW_INLINE void for_each_line(Range range, int64_t length, const Visit& visit) {
  for (int64_t line = range.first / length; line * length < range.last; ++line) {
    visit(line,
          Range{max(range.first - line * length, 0), min(range.last - line * length, length)});
  }
}

}  // namespace strew::detail
