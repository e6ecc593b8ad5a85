#pragma once

// The compact primitive: finding the elements that are true, or not zero.

#include "framework/core/runtime.hpp"

namespace strew::detail {

/// It blocks.
int64_t count_nonzero(Runtime& runtime, const ConstTensor& tensor);

/// For each such element, in row-major order, its coordinates times `weights`, which are not
/// negative. The result is a vector of integers in the workspace. It blocks.
ConstTensor nonzero_offsets(Runtime& runtime, const ConstTensor& tensor, const Shape& weights);

/// Writes row i of the int64 matrix `to`: the coordinates in `shape` of row-major place i.
void write_coordinates(const Runtime& runtime, const Tensor& to, const ConstTensor& places,
                       const Shape& shape);

}  // namespace strew::detail
