#pragma once

// Arithmetic on shapes and strides.

#include <cstddef>
#include <optional>

#include "ops/core/element.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

/// Throws ArgumentError for a negative extent, or for a count whose bytes would overflow.
int64_t element_count(const Shape& shape);

Shape filled_shape(int rank, int64_t value);
Shape row_major_strides(const Shape& shape);
Shape coordinates(const Shape& shape, int64_t position);
bool is_row_major(const ConstTensor& tensor);

/// The numbers of a tensor's dimensions, from the largest stride to the smallest, whatever their
/// signs.
class MemoryOrder {
 public:
  explicit MemoryOrder(const Shape& strides);

  [[nodiscard]] const int* begin() const { return dims_; }
  [[nodiscard]] const int* end() const { return dims_ + rank_; }

 private:
  int dims_[max_rank]{};
  int rank_ = 0;
};

/// The offset, in elements, of the element at a row-major position.
int64_t offset_at(const ConstTensor& tensor, int64_t position);

/// The range of offsets, in elements, from a tensor's lowest address to its highest.
struct Span {
  int64_t first = 0;
  int64_t length = 0;
};
Span span_of(const ConstTensor& tensor);

bool overlaps_itself(const ConstTensor& tensor);

/// Exact for tensors that are laid out alike, such as two columns of a matrix. Others are taken to
/// share elements if their spans intersect.
bool may_share_elements(const ConstTensor& a, const ConstTensor& b);

/// The stride of the tensor as a row-major flattened vector, if it can be flattened without a copy.
std::optional<int64_t> flat_stride(const ConstTensor& tensor);

/// The address `offset` elements from a tensor's first.
template <class AnyTensor>
auto* address_at(const AnyTensor& tensor, int64_t offset) {
  using Byte = std::conditional_t<std::is_same_v<AnyTensor, Tensor>, std::byte, const std::byte>;
  return static_cast<Byte*>(tensor.data()) + offset * tensor.element_bytes();
}

/// A view of the same memory with another shape and strides, like torch.as_strided.
template <class AnyTensor>
AnyTensor restrided(const AnyTensor& tensor, const Shape& shape, const Shape& strides,
                    int64_t offset = 0) {
  return {
      address_at(tensor, offset), tensor.dtype(), shape, strides, tensor.memory(), tensor.owner(),
      tensor.element_bytes()};
}

/// The tensor with each dimension of stride 0 cut down to one element.
ConstTensor without_broadcast(const ConstTensor& tensor);

/// NumPy's broadcasting. Returns nullopt if the shapes do not broadcast.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);
std::optional<Shape> broadcast_strides(const Shape& extents, const Shape& strides,
                                       const Shape& shape);
inline std::optional<Shape> broadcast_strides(const ConstTensor& tensor, const Shape& shape) {
  return broadcast_strides(tensor.shape(), tensor.strides(), shape);
}

/// A view with this shape, to which the tensor must broadcast.
inline ConstTensor broadcast_to(const ConstTensor& tensor, const Shape& shape) {
  return restrided(tensor, shape, broadcast_strides(tensor, shape).value());
}

}  // namespace strew::detail
