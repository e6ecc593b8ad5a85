#pragma once

// Arithmetic and comparisons, element by element.

#include "ops/core/runtime.hpp"

namespace strew::detail {

enum class Elementwise : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  sqrt,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
};

constexpr bool is_comparison(Elementwise op) { return op >= Elementwise::less; }

/// The operands have one type, for which `op` is defined, and the shape of `result`. `sqrt` ignores
/// `other`.
void apply_elementwise(const Runtime& runtime, Elementwise op, const Tensor& result,
                       const ConstTensor& input, const ConstTensor& other);

}  // namespace strew::detail
