#include "ops/core/host_tensor.hpp"

#include "ops/core/memory.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {

void copy_line(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
               int64_t count, int64_t bytes) {
  if (to_step == bytes && from_step == bytes) return copy_bytes(to, from, count * bytes);
  const auto copy = [&](auto size) {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, size);
  };
  switch (bytes) {
    case 1: return copy(std::integral_constant<std::size_t, 1>{});
    case 2: return copy(std::integral_constant<std::size_t, 2>{});
    case 4: return copy(std::integral_constant<std::size_t, 4>{});
    case 8: return copy(std::integral_constant<std::size_t, 8>{});
    default: return copy(static_cast<std::size_t>(bytes));
  }
}

void copy_on_host(const Tensor& to, const ConstTensor& from) {
  if (to.size() == 0) return;
  const int64_t bytes = size_of(to.dtype());
  if (is_row_major(to) && is_row_major(from))
    return copy_bytes(to.data(), from.data(), to.size() * bytes);
  const int inner = to.rank() - 1;
  for (int64_t first = 0; first < to.size(); first += to.shape()[inner]) {
    copy_line(address_at(to, offset_at(to, first)), to.strides()[inner] * bytes,
              address_at(from, offset_at(from, first)), from.strides()[inner] * bytes,
              to.shape()[inner], bytes);
  }
}

ConstTensor packed(const ConstTensor& tensor) {
  if (is_row_major(tensor)) return tensor;
  Tensor copy = allocate("strew::packed", tensor.dtype(), tensor.shape());
  copy_on_host(copy, tensor);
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
