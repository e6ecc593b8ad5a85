#pragma once

#include "framework/batch/deck/deck.hpp"
#include "framework/batch/report/progress.hpp"
#include "framework/batch/report/report.hpp"
#include "framework/batch/step/evaluate.hpp"

namespace strew::detail {

/// Where steps run.
struct RunContext {
  Context& context;
  std::shared_ptr<Ranks> ranks;
  Progress& progress;

  [[nodiscard]] Runtime& runtime() const { return Runtime::of(context); }
};

/// Runs a step at least once, and returns its time.
using Measure = std::function<double(const Step&, const Prepared&)>;

/// One run or, with `repeat`, the median of so many after a warm-up.
double median_time(const Context& context, const Prepared& prepared, std::optional<int64_t> repeat);

/// Loads a step's operands, runs and times it, and adds what it made, and the datasets that it
/// read whole, to `store`.
void run_step(const RunContext& run_context, const Step& step, const Measure& measure,
              TensorStore& store, StepReport& report);

}  // namespace strew::detail
