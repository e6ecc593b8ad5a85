#pragma once

#include "framework/batch/resume/resumption.hpp"
#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// Stores what a run's steps have made in its files, and restores what an earlier run stored. It
/// stores nothing once a write has failed. All members are collective.
class StepArchive {
 public:
  StepArchive(const RunContext& run_context, const Deck& deck, RunFiles& files);

  /// Finds out what earlier runs have left that still holds. Without this, nothing is restored.
  const Resumption& resume();

  /// Whether an earlier run has finished the step, which need not run again.
  [[nodiscard]] bool is_kept(const Step& step) const {
    return resumption_.kept.contains(step.name);
  }

  /// Loads those results of such a step that are to be saved, or that a later step reads.
  void restore(const Step& step, TensorStore& store) const;

  /// Saves the restored results again, drops those that no step reads, and gives the old report.
  StepReport keep_restored(const Step& step, TensorStore& store);

  /// Sets where a loop goes on that an earlier run has stopped. Returns the loop's time so far.
  double restore_loop(const Step& step, LoopPause& pause) const;

  /// Writes the step's results to the output, unless it has `save = false`.
  [[nodiscard]] FinishedStep save(const Step& step, const TensorStore& store);

  /// Enters a step in the journal, with the results that are `stored`.
  void record(const StepReport& report, FinishedStep stored);

  /// On a stop: stores where a loop is, so that a resumed run goes on from there.
  void set_aside_loop(const StepReport& report, const std::vector<LoopPlace>& stops);

  /// On a stop: stores the results with `save = false` that later steps need. `reports` has the
  /// steps so far.
  void set_aside_unsaved(const std::vector<StepReport>& reports, const TensorStore& store);

 private:
  [[nodiscard]] ShardedTensor load(const RawResult& stored) const;
  [[nodiscard]] bool was_further_before(const std::string& loop, int64_t iteration) const;

  const RunContext& run_context_;
  const Deck& deck_;
  RunFiles& files_;
  Fingerprints fingerprints_;
  Resumption resumption_;
  bool is_resumed_ = false;
};

}  // namespace strew::detail
