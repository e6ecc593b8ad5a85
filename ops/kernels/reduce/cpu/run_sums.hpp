#pragma once

#include "ops/core/runtime.hpp"

namespace strew::detail {

/// The first level of a total in fixed order, on a CPU, for operands that are not row-major: `sums`
/// gets the sum of each run of 256 values, each times its weight unless `weights` is null. The type
/// is float32 or float64.
void sum_runs(const Runtime& runtime, const Tensor& sums, const ConstTensor& values,
              const ConstTensor* weights);

}  // namespace strew::detail
