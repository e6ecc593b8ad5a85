#pragma once

// The options of a step, and their defaults. Failures throw DeckError.

#include "framework/batch/deck/deck.hpp"
#include "framework/program/settings/toml_reading.hpp"

namespace strew::detail {

/// The defaults that the steps of a loop's body inherit from the loop.
struct LoopDefaults {
  int depth = 0;
  std::optional<Bounds> bounds{};
  Order order = Order::fixed;
  bool plan = false;
};

StepOptions parse_options(const toml::table& table, const Operator& op, const LoopDefaults& loop);

/// Defaults include_self to false if `input` is a constant without `fill`, whose zeros would change
/// a mean, product, minimum or maximum. Call it after parsing the operands.
void set_default_include_self(Step& step);

/// If a loop's input is such a constant, its body with the defaults for the first iteration.
std::optional<std::vector<Step>> body_in_first_iteration(const Step& loop);

/// Checks that a loop's `bounds` applies to some index. Call it after parsing the body.
void check_bounds_of_loop(const toml::table& table, const Step& loop);

}  // namespace strew::detail
