#pragma once

// Element-wise copies and fills, which use no index. Their kernels are in ops/kernels/map.

#include "ops/core/runtime.hpp"

namespace strew::detail {

/// The tensors must have the same shape and type, and must not overlap. Their strides may differ.
void copy_elements(const Runtime& runtime, const Tensor& to, const ConstTensor& from);

void fill_with_zeros(const Runtime& runtime, const Tensor& tensor);

/// Sets every bit, which is -1 in a signed integer type.
void fill_with_minus_one(const Runtime& runtime, const Tensor& tensor);

}  // namespace strew::detail
