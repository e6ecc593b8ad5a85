#pragma once

// The element-wise steps of decks. C++ callers write such loops themselves.

#include <string_view>

#include "ops/core/names.hpp"
#include "ops/kernels/elementwise/arithmetic.hpp"

namespace strew::detail {

constexpr auto names_of(Elementwise /*tag*/) {
  return name_list("add", "subtract", "multiply", "divide", "sqrt", "less", "less_equal", "greater",
                   "greater_equal", "equal", "not_equal");
}

/// Checks the operands, and returns a meta tensor like the result. `sqrt` takes `input` twice.
ConstTensor elementwise_result(Elementwise op, const ConstTensor& input, const ConstTensor& other);

/// `result` must be as `elementwise_result` says, and overlap no operand.
void elementwise(Context& context, Elementwise op, const Tensor& result, const ConstTensor& input,
                 const ConstTensor& other);

}  // namespace strew::detail
