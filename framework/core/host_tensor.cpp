#include "framework/core/host_tensor.hpp"

#include "framework/core/memory.hpp"
#include "framework/core/names.hpp"
#include "framework/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {

ConstTensor packed(const ConstTensor& tensor) {
  if (is_row_major(tensor)) return tensor;
  Tensor copy = allocate("strew::packed", tensor.dtype(), tensor.shape());
  for_each_element(tensor, [&](int64_t position, int64_t offset) {
    copy_bytes(address_at(copy, position), address_at(tensor, offset), size_of(tensor.dtype()));
  });
  return copy;
}

ConstTensor converted(const ConstTensor& tensor, DType dtype, int64_t first_row) {
  if (tensor.dtype() == dtype) return tensor;
  const Span span = span_of(tensor);
  Tensor copy = restrided(allocate("strew::converted", dtype, {span.length}), tensor.shape(),
                          tensor.strides(), -span.first);
  const ConstTensor distinct = without_broadcast(tensor);
  for_each_element(distinct, [&](int64_t position, int64_t offset) {
    const Scalar value = load_element(tensor.dtype(), address_at(tensor, offset));
    if (!store_element(dtype, address_at(copy, offset), value)) {
      Shape place = coordinates(distinct.shape(), position);
      if (place.rank() > 0) place[0] += first_row;
      throw ArgumentError(text("the value ", value, " at position ", position_text(place),
                               " does not fit ", name_of(dtype)));
    }
  });
  return copy;
}

std::string position_text(const Shape& place) {
  return place.rank() > 1 ? text(place) : text(place.rank() == 1 ? place[0] : 0);
}

std::string position_text(const Shape& shape, int64_t position) {
  return position_text(coordinates(shape, position));
}

}  // namespace strew::detail
