#pragma once

// Serial helpers for tensors in host memory, for the code around the operators.

#include <string>

#include "ops/core/layout.hpp"

namespace strew::detail {

/// Calls visit(position, offset) for every element, in row-major order.
template <class Visit>
void for_each_element(const ConstTensor& tensor, const Visit& visit) {
  const int inner = tensor.rank() - 1;
  const int64_t length = inner < 0 ? 1 : tensor.shape()[inner];
  const int64_t step = inner < 0 ? 0 : tensor.strides()[inner];
  for (int64_t first = 0; first < tensor.size(); first += length) {
    const int64_t start = offset_at(tensor, first);
    for (int64_t i = 0; i < length; ++i) visit(first + i, start + i * step);
  }
}

/// Copies `count` elements of so many `bytes`. The steps are in bytes too.
void copy_line(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
               int64_t count, int64_t bytes);

/// The tensors have one shape and type, and any strides.
void copy_on_host(const Tensor& to, const ConstTensor& from);

/// The tensor itself if it is row-major, else a row-major copy.
ConstTensor packed(const ConstTensor& tensor);

/// A copy with the same strides and another element type, unless it has that type already. Throws
/// ArgumentError for a value that does not fit; the message numbers the rows from `first_row`.
ConstTensor converted(const ConstTensor& tensor, DType dtype, int64_t first_row = 0);

/// A position as messages show it: a number for a vector, else coordinates.
std::string position_text(const Shape& place);
std::string position_text(const Shape& shape, int64_t position);

}  // namespace strew::detail
