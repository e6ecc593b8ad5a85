#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "strew/context.hpp"
#include "strew/tensor.hpp"

// Arithmetic and comparisons, element by element. docs/analysis.md has the types and the rules.

namespace strew {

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

/// In the order of the enumerators, as decks and messages spell them.
inline constexpr std::array<std::string_view, 11> elementwise_names{
    "add",        "subtract", "multiply",      "divide", "sqrt",     "less",
    "less_equal", "greater",  "greater_equal", "equal",  "not_equal"};

constexpr bool is_comparison(Elementwise op) { return op >= Elementwise::less; }

/// result = op(input, other); only `sqrt` takes no `other`. The operands have one type, and
/// broadcast against each other. `result` has their type, or is bool for a comparison.
void elementwise(Context& context, Elementwise op, const Tensor& result, const ConstTensor& input,
                 const std::optional<ConstTensor>& other = {});

/// Checks the operands, and returns the shape that `result` must have.
Shape elementwise_shape(Elementwise op, const ConstTensor& input,
                        const std::optional<ConstTensor>& other = {});

}  // namespace strew
