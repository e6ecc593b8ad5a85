#pragma once

// The options of a step, and their defaults. Failures throw DeckError.

#include "framework/batch/deck/deck.hpp"
#include "framework/program/settings/toml_reading.hpp"

namespace strew::detail {

/// What a loop makes the defaults of its body.
struct LoopDefaults {
  int depth = 0;
  std::optional<Bounds> bounds{};
  Order order = Order::fixed;
  bool plan = false;
};

StepOptions parse_options(const toml::table& table, const Operator& op, const LoopDefaults& loop);

/// Once the operands are known: zeros that nobody chose must not change a mean, a product or an
/// extreme.
void leave_out_unchosen_zeros(Step& step);

/// The body as the first iteration runs it, if the step is a loop that starts from such zeros.
std::optional<std::vector<Step>> body_in_first_iteration(const Step& loop);

/// Once the body is known: the loop's `bounds` must have an index to apply to.
void check_bounds_of_loop(const toml::table& table, const Step& loop);

}  // namespace strew::detail
