#include "strew/tensor.hpp"

#include "framework/core/layout.hpp"
#include "framework/core/text.hpp"
#include "strew/error.hpp"

namespace strew {

void Shape::push_back(std::int64_t value) {
  if (rank_ == max_rank) {
    throw ArgumentError(detail::text("a tensor can have at most ", max_rank, " dimensions"));
  }
  (*this)[rank_++] = value;
}

ConstTensor::ConstTensor(const void* data, DType dtype, const Shape& shape, const Shape& strides,
                         Memory memory, std::shared_ptr<void> owner)
    : data_(data),
      shape_(shape),
      strides_(strides),
      size_(detail::element_count(shape)),
      owner_(std::move(owner)),
      dtype_(dtype),
      memory_(memory) {
  if (shape.rank() != strides.rank()) {
    throw ArgumentError(detail::text("shape ", shape, " and strides ", strides, " differ in rank"));
  }
  if (data == nullptr && size_ > 0) {
    throw ArgumentError(detail::text("a tensor of shape ", shape, " has a null pointer"));
  }
}

}  // namespace strew
