#pragma once

#include "framework/batch/resume/resumption.hpp"
#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// Saves the results of a run's steps, and restores those of an earlier run. It saves nothing once
/// a write has failed. All members are collective.
class StepArchive {
 public:
  StepArchive(const RunContext& run_context, const Deck& deck, RunFiles& files);

  /// Finds the earlier results that are still valid. Without this call, nothing is restored.
  const Resumption& resume();

  /// Whether an earlier run has finished the step, which need not run again.
  [[nodiscard]] bool is_kept(const Step& step) const {
    return resumption_.kept.contains(step.name);
  }

  /// Loads those results of such a step that are to be saved, or that a later step reads.
  void restore(const Step& step, TensorStore& store) const;

  /// Saves the restored results again, drops those that no step reads, and gives the old report.
  StepReport keep_restored(const Step& step, TensorStore& store);

  /// Sets `pause` to continue a loop where an earlier run stopped. Returns the loop's time so far.
  double restore_loop(const Step& step, LoopPause& pause) const;

  /// Writes the step's results to the output, unless it has `save = false`.
  [[nodiscard]] FinishedStep save(const Step& step, const TensorStore& store);

  /// Enters a step in the journal, with the results that are `stored`.
  void record(const StepReport& report, FinishedStep stored);

  /// On a stop: checkpoints a loop, so that a resumed run continues it.
  void set_aside_loop(const StepReport& report, const std::vector<LoopPlace>& stops);

  /// On a stop: stores the results with `save = false` that later steps need. `reports` has the
  /// steps so far.
  void set_aside_unsaved(const std::vector<StepReport>& reports, const TensorStore& store);

 private:
  [[nodiscard]] ShardedTensor load(const RawResult& stored) const;
  [[nodiscard]] bool earlier_run_got_further(const std::string& loop, int64_t iteration) const;

  const RunContext& run_context_;
  const Deck& deck_;
  RunFiles& files_;
  Fingerprints fingerprints_;
  Resumption resumption_;
  bool is_resumed_ = false;
};

}  // namespace strew::detail
