#pragma once

// Tensors in the workspace.

#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"

namespace strew::detail {

/// As `copy_elements`, for structs too.
void copy_any_elements(const Runtime& runtime, const Tensor& to, const ConstTensor& from);

/// Row-major and uninitialised.
Tensor scratch_tensor(Runtime& runtime, DType dtype, const Shape& shape);

/// A copy in the workspace. Broadcast dimensions keep their stride of 0.
ConstTensor private_copy(Runtime& runtime, const ConstTensor& operand);

/// A single zero of a real type, broadcast to this shape.
ConstTensor broadcast_zeros(Runtime& runtime, DType dtype, const Shape& shape);

/// The elements as a vector in row-major order: a view if the strides allow it, else a copy.
ConstTensor flattened(Runtime& runtime, const ConstTensor& tensor);

/// The tensor as row-major weights. `Weights::order` is left for the caller to set.
inline Weights as_weights(Runtime& runtime, const ConstTensor& tensor) {
  const ConstTensor flat = flattened(runtime, tensor);
  return {flat.data(), flat.strides()[0]};
}

/// Calls write(vector) to fill the tensor in row-major order, through a temporary if the tensor
/// cannot be viewed as a vector.
template <class Write>
void write_flattened(Runtime& runtime, const Tensor& tensor, const Write& write) {
  if (const auto stride = flat_stride(tensor))
    return write(restrided(tensor, {tensor.size()}, {*stride}));
  const Tensor packed = scratch_tensor(runtime, tensor.dtype(), tensor.shape());
  write(restrided(packed, {tensor.size()}, {1}));
  copy_elements(runtime, tensor, packed);
}

}  // namespace strew::detail
