#pragma once

// Arithmetic and comparisons, element by element.

#include "ops/core/runtime.hpp"
#include "strew/elementwise.hpp"

namespace strew::detail {

/// The operands have one type, for which `op` is defined, and the shape of `result`. `sqrt` ignores
/// `other`.
void apply_elementwise(const Runtime& runtime, Elementwise op, const Tensor& result,
                       const ConstTensor& input, const ConstTensor& other);

}  // namespace strew::detail
