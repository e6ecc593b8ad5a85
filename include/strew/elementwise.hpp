#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "strew/context.hpp"
#include "strew/tensor.hpp"

/// \file
/// Arithmetic and comparisons, element by element. docs/decks.md shows their use.

namespace strew {

/// - `add` and `multiply` take all types; for bool they are "or" and "and".
/// - `subtract` takes all but bool.
/// - `divide` and `sqrt` take real floats.
/// - `equal` and `not_equal` take all types, and the other comparisons all but complex ones.
///
/// A real result is rounded once, integers wrap, and a complex product is (ac - bd, ad + bc). Only
/// `not_equal` is true of a NaN.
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
/// broadcast against each other. `result` has their type, or is bool for a comparison. It may
/// be one of the operands.
void elementwise(Context& context, Elementwise op, const Tensor& result, const ConstTensor& input,
                 const std::optional<ConstTensor>& other = {});

/// Checks the operands, and returns the shape that `result` must have.
Shape elementwise_shape(Elementwise op, const ConstTensor& input,
                        const std::optional<ConstTensor>& other = {});

}  // namespace strew
