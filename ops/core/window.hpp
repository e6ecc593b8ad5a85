#pragma once

// Strided views of an array that need not be in memory, such as a dataset in a file, and the part
// of the array that must be read for each.

#include <functional>

#include "ops/core/layout.hpp"

namespace strew::detail {

/// A strided view: its element at coordinates p is the array's at offset + dot(p, strides).
struct Window {
  static Window onto(const Shape& shape) { return {shape, row_major_strides(shape)}; }

  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

/// A hyperslab, as in HDF5: along each dimension, `count` coordinates from `start`, `step` apart.
struct Box {
  Shape start;
  Shape step;
  Shape count;
};

/// A scalar counts as one row.
inline Shape at_least_1d(const Shape& shape) { return shape.rank() > 0 ? shape : Shape{1}; }

Window some_rows(Window window, const RowRange& rows);

/// The dimension of a row-major array that this stride steps along: the first whose own stride is
/// no larger.
int dimension_with(const Shape& array_strides, int64_t stride);

/// The box that covers `range` along `dim`, and the whole array along the other dimensions.
Box slab_of(const Shape& array, int dim, const RowRange& range);

/// The part of a box that lies in `rows`, with row numbers relative to `rows.first`.
Box part_in(Box box, const RowRange& rows);

/// The part of a window that a box of its coordinates selects.
Window boxed(const Window& window, const Box& box);

inline ConstTensor apply_window(const ConstTensor& tensor, const Window& window) {
  return restrided(tensor, window.shape, window.strides, window.offset);
}

/// The part of a row-major array that a window reads. The window must have been made from the array
/// by slicing, permuting and expanding.
Box bounding_box(const Shape& array, const Window& window);

/// The same view, of a tensor that holds only the part given by `bounding_box`.
ConstTensor window_within_box(const Shape& array, Window window, const ConstTensor& box);

/// The strides that the box's elements have in an array with these strides.
Shape strides_in(const Box& box, const Shape& array_strides);

/// Cuts a row-major array into consecutive windows of at most `most` elements.
void for_each_block(const Shape& array, int64_t most,
                    const std::function<void(const Window&)>& visit);

}  // namespace strew::detail
