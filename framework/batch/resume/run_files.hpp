#pragma once

#include "framework/batch/deck/deck.hpp"
#include "framework/batch/resume/journal.hpp"
#include "framework/batch/step/sharded_tensor.hpp"
#include "framework/io/tensors/writer.hpp"
#include "framework/program/output/journal_file.hpp"
#include "framework/program/output/output_paths.hpp"

namespace strew::detail {

/// The folder OUTPUT.resume, which holds the journal and the work files: HDF5 files that are still
/// being written. All members are collective, and throw ResourceError.
class RunFiles {
 public:
  /// With `discards_earlier`, the journal and results of earlier runs are removed.
  RunFiles(const Runtime& runtime, Ranks& ranks, OutputPaths paths, bool discards_earlier);
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;
  ~RunFiles();

  /// The steps that this run or an earlier one has finished.
  [[nodiscard]] const FinishedSteps& finished() const { return finished_; }

  /// Finds a stored result and verifies its checksum. Its work file may since have been renamed to
  /// the output or to OUTPUT.partial.
  [[nodiscard]] std::optional<RawResult> locate(RawResult result) const;

  /// False after a failed write. What was finished before it can still be resumed.
  [[nodiscard]] bool is_writable() const { return output_.has_value(); }

  RawResult save(const std::string& name, const ShardedTensor& result);

  /// Stores a result for resuming only, outside the output file.
  RawResult save_for_resume(const std::string& name, const ShardedTensor& result);

  /// Appends the step to the journal, and frees the space of what an earlier run stored for it.
  void record(const FinishedStep& step);

  /// Renames the work file to the output or, unless `is_whole`, to OUTPUT.partial. Returns that
  /// path, or an empty one if there is nothing to publish.
  std::filesystem::path publish(bool is_whole, const Attributes& attributes);

 private:
  struct WorkFile {
    WorkFile(Ranks& ranks, const OutputPaths& paths);

    std::filesystem::path path;
    OutputFile file;
  };

  RawResult write(WorkFile& work, const std::string& name, const ShardedTensor& result);
  void write_or_abandon(const std::function<void()>& work);
  void remove_unrecorded() const;
  void leave();

  const Runtime& runtime_;
  Ranks& ranks_;
  OutputPaths paths_;
  std::optional<JournalFile> journal_;  ///< on the first rank
  FinishedSteps finished_;
  std::optional<WorkFile> output_;
  std::optional<WorkFile> resume_only_;
  bool has_saved_ = false;
  bool has_replaced_ = false;
};

}  // namespace strew::detail
