#pragma once

#include "framework/batch/deck.hpp"
#include "framework/batch/evaluate.hpp"
#include "framework/batch/report.hpp"

namespace strew::detail {

/// Runs a step at least once, and returns its time.
using Measure = std::function<double(const Step&, const Prepared&)>;

/// One run or, with `repeat`, the median of so many after a warm-up.
double median_time(const Context& context, const Prepared& prepared, std::optional<int64_t> repeat);

/// Loads a step's operands, runs and times it, and adds what it made, and the datasets that it
/// read whole, to `held`.
void run_step(Context& context, const Step& step, const Measure& measure, Held& held,
              StepReport& report);

/// Compares the step's results with its `expect`, and notes a mismatch in the report.
void check_expect(const Runtime& runtime, const Step& step, const Held& held, StepReport& report);

}  // namespace strew::detail
