#pragma once

#include "framework/batch/deck/deck.hpp"
#include "framework/batch/step/out_of_core.hpp"
#include "framework/program/report/progress.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// Where a loop was stopped, with its value and its body's results at that point.
struct LoopPlace {
  int64_t iteration = 0;
  std::size_t step = 0;  ///< of its body
  std::map<std::string, ShardedTensor> results{};
};

/// Stops a loop between two iterations, and resumes it there. `starts` and `stops` have an entry
/// for each nested loop, innermost first.
struct LoopPause {
  std::function<bool()> is_asked;  ///< collective
  std::vector<LoopPlace> starts{};
  std::vector<LoopPlace> stops{};
};

/// Where steps run.
struct RunContext {
  Context& context;
  std::shared_ptr<Ranks> ranks;
  Progress& progress;
  std::optional<int64_t> memory{};  ///< the flag --memory
  LoopPause* pause = nullptr;       ///< if loops can be stopped

  [[nodiscard]] Runtime& runtime() const { return Runtime::of(context); }
  [[nodiscard]] bool has_stopped() const { return pause != nullptr && !pause->stops.empty(); }
};

/// Runs a step at least once, and returns its time.
using Measure = std::function<double(const Step&, const Prepared&)>;

/// The time of one run or, with `repeat`, the median of that many runs after a warm-up.
double median_time(const Context& context, const Prepared& prepared, std::optional<int64_t> repeat);

/// Where and how a step runs.
struct StepSetup {
  DryRun dry;
  std::string why_not_split{};  ///< empty if it is split, or there is one rank
  std::optional<OutOfCore> out_of_core{};
  bool keeps_operands = false;  ///< in a loop: there is memory to cache operands and a plan
};

/// What a step in a loop keeps from one iteration to the next.
struct KeptForRepeats {
  const std::set<std::string>* changing = nullptr;  ///< the results that each iteration makes anew
  std::optional<StepSetup> setup{};
  std::map<std::string, ConstTensor> operands{};  ///< those that do not change, by key
  std::any plan{};
  double others_bytes = 0;  ///< what the loop's other steps keep

  [[nodiscard]] double bytes() const {
    return setup && setup->keeps_operands ? setup->dry.operands + setup->dry.scratch : 0;
  }
};

/// Loads a step's operands, runs and times it, and adds what it made, and the datasets that it
/// read whole, to `store`. A loop that has been stopped adds nothing.
void run_step(const RunContext& run_context, const Step& step, const Measure& measure,
              TensorStore& store, StepReport& report, KeptForRepeats* kept = nullptr);

}  // namespace strew::detail
