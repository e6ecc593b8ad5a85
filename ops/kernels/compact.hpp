#pragma once

#include "framework/core/runtime.hpp"

namespace strew::detail {

/// The compact primitive: the coordinates of a mask's true elements, in row-major order.
/// The result is int64, rank by count, and lives in the workspace.
ConstTensor true_coordinates(Runtime& runtime, const ConstTensor& mask);

}  // namespace strew::detail
