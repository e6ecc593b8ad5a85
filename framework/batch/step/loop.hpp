#pragma once

// The step `loop`, which runs the steps of its body again and again.

#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// As `dry_run` and `run_step`, which call these.
DryRun dry_run_loop(const Step& loop, const TensorStore& store);
void run_loop(const RunContext& run_context, const Step& loop, const Measure& measure,
              TensorStore& store, StepReport& report);

}  // namespace strew::detail
