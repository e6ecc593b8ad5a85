#pragma once

#include "framework/batch/step_runner.hpp"

namespace strew::detail {

/// Frees each result after the last step that reads it.
class Lifetimes {
 public:
  explicit Lifetimes(const Deck& deck);

  void free_after(const Step& step, Held& held) const;

  /// The first result that the step reads and that is not there, as a reason to skip it.
  [[nodiscard]] static std::optional<std::string> lack_for(const Step& step, const Held& held);

 private:
  std::map<std::string, const Step*> last_use_;
};

/// Takes the steps of a deck in turn, and holds what later ones need.
class Sequence {
 public:
  Sequence(const Stage& stage, const Deck& deck) : stage_(stage), deck_(deck), lifetimes_(deck) {}

  /// Runs the step if its operands are there, and then `finish`.
  StepReport run(const Step& step, const Measure& measure,
                 const std::function<void(StepReport&)>& finish);

  /// Does `work` in the step's place, on all ranks together. An error goes into the report.
  StepReport attempt(const Step& step, const std::function<void(StepReport&)>& work);

  Held& held() { return held_; }

 private:
  void drop_datasets_after(const Step& step);

  const Stage& stage_;
  const Deck& deck_;
  Lifetimes lifetimes_;
  Held held_;
};

StepReport report_on(const Step& step);
StepReport skipped(const Step& step, const std::string& why);

/// Runs the steps through `measure`, and tells of each. It checks no `expect`, and writes no file.
ExitCode try_deck(Context& context, const Deck& deck, const Measure& measure,
                  const std::function<void(const StepReport&)>& tell);

}  // namespace strew::detail
