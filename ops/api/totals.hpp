#pragma once

#include "ops/selection/call.hpp"
#include "strew/detail/long_sum.hpp"

namespace strew::detail {

/// Checks the operands of `total` or, with weights, of `dot`, and returns their unrounded sum.
LongSum<double> unrounded_total(Context& context, const ConstTensor& src,
                                const ConstTensor* weights);

/// Rounded to the type in which `dtype` accumulates, and then to `dtype`.
double rounded_total(const LongSum<double>& sum, DType dtype);

}  // namespace strew::detail
