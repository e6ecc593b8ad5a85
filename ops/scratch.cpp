#include "ops/scratch.hpp"

namespace strew::detail {

namespace {

Tensor packed_copy(Runtime& runtime, const ConstTensor& tensor) {
  if (runtime.is_dry()) return stand_in(tensor.dtype(), tensor.shape());
  Tensor copy = scratch_tensor(runtime, tensor.dtype(), tensor.shape());
  copy_elements(runtime, copy, tensor);
  return copy;
}

}  // namespace

Tensor scratch_tensor(Runtime& runtime, DType dtype, const Shape& shape) {
  return {runtime.workspace.take<std::byte>(element_count(shape) * size_of(dtype)), dtype, shape,
          row_major_strides(shape), kernel_memory};
}

ConstTensor private_copy(Runtime& runtime, const ConstTensor& operand) {
  const Tensor copy = packed_copy(runtime, without_repeats(operand));
  return restrided(copy, operand.shape(), broadcast_strides(copy, operand.shape()).value());
}

ConstTensor flattened(Runtime& runtime, const ConstTensor& tensor) {
  if (const auto stride = flat_stride(tensor)) return restrided(tensor, {tensor.size()}, {*stride});
  return restrided(packed_copy(runtime, tensor), {tensor.size()}, {1});
}

}  // namespace strew::detail
