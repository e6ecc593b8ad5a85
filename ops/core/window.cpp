#include "ops/core/window.hpp"

#include <cstdlib>

namespace strew::detail {
namespace {

bool moves_along(const Window& window, int dim) {
  return window.shape[dim] > 1 && window.strides[dim] != 0;
}

}  // namespace

int dimension_with(const Shape& array_strides, int64_t stride) {
  int dim = 0;
  while (array_strides[dim] > std::abs(stride)) ++dim;
  return dim;
}

Window some_rows(Window window, const RowRange& rows) {
  if (window.shape.rank() == 0) return rows.first < rows.last ? window : Window::onto({0});
  window.shape[0] = rows.last - rows.first;
  if (element_count(window.shape) > 0) window.offset += rows.first * window.strides[0];
  return window;
}

Box part_in(Box box, const RowRange& rows) {
  const auto steps_to = [&](int64_t row) {
    return min(divide_up(max(row - box.start[0], 0), box.step[0]), box.count[0]);
  };
  const int64_t skipped = steps_to(rows.first);
  box.count[0] = steps_to(rows.last) - skipped;
  box.start[0] += skipped * box.step[0] - rows.first;
  return box;
}

Box slab_of(const Shape& array, int dim, const RowRange& range) {
  Box box{filled_shape(array.rank(), 0), filled_shape(array.rank(), 1), array};
  box.start[dim] = range.first;
  box.count[dim] = range.last - range.first;
  return box;
}

Window boxed(const Window& window, const Box& box) {
  const Shape strides = at_least_1d(window.strides);
  Window part{box.count, strides_in(box, strides), window.offset};
  for (int dim = 0; dim < strides.rank() && element_count(box.count) > 0; ++dim)
    part.offset += box.start[dim] * strides[dim];
  return part;
}

Box bounding_box(const Shape& array, const Window& window) {
  const Shape whole = at_least_1d(array);
  const Shape ones = filled_shape(whole.rank(), 1);
  const Shape zeros = filled_shape(whole.rank(), 0);
  if (element_count(window.shape) == 0) return {zeros, ones, zeros};
  const Shape strides = row_major_strides(whole);
  Box box{zeros, ones, ones};
  int64_t lowest = window.offset;
  for (int k = 0; k < window.shape.rank(); ++k) {
    if (!moves_along(window, k)) continue;
    const int dim = dimension_with(strides, window.strides[k]);
    box.step[dim] = std::abs(window.strides[k]) / strides[dim];
    box.count[dim] = window.shape[k];
    lowest += min((window.shape[k] - 1) * window.strides[k], 0);
  }
  box.start = coordinates(whole, lowest);
  return box;
}

ConstTensor window_within_box(const Shape& array, Window window, const ConstTensor& box) {
  const Shape strides = row_major_strides(at_least_1d(array));
  window.offset = 0;
  for (int k = 0; k < window.shape.rank() && box.size() > 0; ++k) {
    if (!moves_along(window, k)) continue;
    const int64_t stride = box.strides()[dimension_with(strides, window.strides[k])];
    if (window.strides[k] < 0) window.offset += (window.shape[k] - 1) * stride;
    window.strides[k] = window.strides[k] < 0 ? -stride : stride;
  }
  return apply_window(box, window);
}

Shape strides_in(const Box& box, const Shape& array_strides) {
  Shape strides = box.step;
  for (int dim = 0; dim < strides.rank(); ++dim) strides[dim] *= array_strides[dim];
  return strides;
}

void for_each_block(const Shape& array, int64_t most,
                    const std::function<void(const Window&)>& visit) {
  const Shape whole = at_least_1d(array);
  const Shape strides = row_major_strides(whole);
  const int cut = dimension_with(strides, most);
  for (int64_t first = 0; first < element_count(whole);) {
    Window block{whole, strides, first};
    for (int dim = 0; dim < cut; ++dim) block.shape[dim] = 1;
    block.shape[cut] = min(most / strides[cut], whole[cut] - coordinates(whole, first)[cut]);
    visit(block);
    first += element_count(block.shape);
  }
}

}  // namespace strew::detail
