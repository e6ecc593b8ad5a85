#pragma once

#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// Frees each result after the last step that reads it.
class Lifetimes {
 public:
  explicit Lifetimes(const Deck& deck);

  void free_after(const Step& step, TensorStore& store) const;

  /// The first result that the step reads and that is not there, as a reason to skip it.
  [[nodiscard]] static std::optional<std::string> missing_operand(const Step& step,
                                                                  const TensorStore& store);

 private:
  std::map<std::string, const Step*> last_use_;
};

/// Runs the steps of a deck in order, and holds the results that later ones need.
class Sequence {
 public:
  Sequence(const RunContext& run_context, const Deck& deck)
      : run_context_(run_context), deck_(deck), lifetimes_(deck) {}

  using Phase = std::function<void(StepReport&)>;

  /// Runs a step collectively. `produce` puts its results into the store, or skips it; `finish`
  /// then uses them. An error from either goes into the report.
  StepReport run(const Step& step, const Phase& produce, const Phase& finish = {});

  /// The usual `produce`: calls the step's operator, or skips the step if an operand is missing.
  void compute(const Step& step, const Measure& measure, StepReport& report);

  TensorStore& store() { return store_; }

 private:
  void produce_or_discard(const Step& step, const Phase& produce, StepReport& report);
  void drop_datasets_after(const Step& step);

  const RunContext& run_context_;
  const Deck& deck_;
  Lifetimes lifetimes_;
  TensorStore store_;
};

StepReport new_report(const Step& step);
StepReport skipped(const Step& step, const std::string& why);

/// Runs the steps through `measure`, and passes each report to `tell`. It checks no `expect`, and
/// writes no file.
ExitCode measure_deck(Context& context, const Deck& deck, const Measure& measure,
                      const std::function<void(const StepReport&)>& tell);

}  // namespace strew::detail
