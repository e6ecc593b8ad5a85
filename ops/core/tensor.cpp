#include "strew/tensor.hpp"

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew {

void Shape::push_back(std::int64_t value) {
  if (rank_ == max_rank) {
    throw ArgumentError(detail::text("a tensor can have at most ", max_rank, " dimensions"));
  }
  (*this)[rank_++] = value;
}

ConstTensor::ConstTensor(const void* data, DType dtype, const Shape& shape, const Shape& strides,
                         Memory memory, std::shared_ptr<void> owner, std::int64_t element_bytes)
    : data_(data),
      shape_(shape),
      strides_(strides),
      size_(detail::element_count(shape)),
      element_bytes_(dtype == DType::opaque ? element_bytes : detail::size_of(dtype)),
      owner_(std::move(owner)),
      dtype_(dtype),
      memory_(memory) {
  if (shape.rank() != strides.rank()) {
    throw ArgumentError(detail::text("shape ", shape, " and strides ", strides, " differ in rank"));
  }
  if (element_bytes_ <= 0) throw ArgumentError("a tensor of opaque elements needs their size");
  if (element_bytes != 0 && element_bytes != element_bytes_) {
    throw ArgumentError(detail::text("an element of ", detail::name_of(dtype), " has ",
                                     element_bytes_, " bytes, not ", element_bytes));
  }
  if (dtype == DType::opaque)
    detail::element_count({size_, element_bytes_});  // throws if the byte count overflows
  if (data == nullptr && size_ > 0) {
    throw ArgumentError(detail::text("a tensor of shape ", shape, " has a null pointer"));
  }
}

}  // namespace strew
