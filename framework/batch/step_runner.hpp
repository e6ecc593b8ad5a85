#pragma once

#include "framework/batch/deck.hpp"
#include "framework/batch/evaluate.hpp"
#include "framework/batch/report.hpp"

namespace strew::detail {

/// Loads a step's operands, runs and times it, and adds what it made, and the datasets that it
/// read whole, to `held`.
void run_step(Context& context, const Step& step, Held& held, StepReport& report);

/// Compares the step's results with its `expect`, and notes a mismatch in the report.
void check_expect(const Runtime& runtime, const Step& step, const Held& held, StepReport& report);

}  // namespace strew::detail
