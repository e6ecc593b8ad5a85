#include "ops/selection/scratch.hpp"
#include "ops/selection/opaque.hpp"

namespace strew::detail {

namespace {

Tensor packed_copy(Runtime& runtime, const ConstTensor& tensor) {
  if (runtime.is_dry()) return meta_tensor(tensor.dtype(), tensor.shape());
  Tensor copy(runtime.workspace.take<std::byte>(tensor.size() * tensor.element_bytes()),
              tensor.dtype(), tensor.shape(), row_major_strides(tensor.shape()), runtime.memory(),
              {}, tensor.element_bytes());
  copy_any_elements(runtime, copy, tensor);
  return copy;
}

}  // namespace

void copy_any_elements(const Runtime& runtime, const Tensor& to, const ConstTensor& from) {
  if (from.dtype() != DType::opaque) return copy_elements(runtime, to, from);
  const OpaqueWords words(to, from);
  copy_elements(runtime, words.of(to), words.of(from));
}

Tensor scratch_tensor(Runtime& runtime, DType dtype, const Shape& shape) {
  return {runtime.workspace.take<std::byte>(element_count(shape) * size_of(dtype)), dtype, shape,
          row_major_strides(shape), runtime.memory()};
}

ConstTensor private_copy(Runtime& runtime, const ConstTensor& operand) {
  return broadcast_to(packed_copy(runtime, without_broadcast(operand)), operand.shape());
}

ConstTensor broadcast_zeros(Runtime& runtime, DType dtype, const Shape& shape) {
  return {runtime.scratch_zero<double>(), dtype, shape, filled_shape(shape.rank(), 0),
          runtime.memory()};
}

ConstTensor flattened(Runtime& runtime, const ConstTensor& tensor) {
  if (const auto stride = flat_stride(tensor)) return restrided(tensor, {tensor.size()}, {*stride});
  return restrided(packed_copy(runtime, tensor), {tensor.size()}, {1});
}

}  // namespace strew::detail
