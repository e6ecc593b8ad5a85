#pragma once

// Stream compaction: finding the elements that are true, or not zero.

#include "ops/core/runtime.hpp"

namespace strew::detail {

/// Waits for the device.
int64_t count_nonzero(Runtime& runtime, const ConstTensor& tensor);

/// For each nonzero element, in row-major order, the dot product of its coordinates with `weights`,
/// which must not be negative. The result is an integer vector in the workspace. Waits for the
/// device.
ConstTensor nonzero_offsets(Runtime& runtime, const ConstTensor& tensor, const Shape& weights);

/// Sets row i of the int64 matrix `to` to the coordinates in `shape` of the row-major `offsets[i]`.
void write_coordinates(const Runtime& runtime, const Tensor& to, const ConstTensor& offsets,
                       const Shape& shape);

}  // namespace strew::detail
