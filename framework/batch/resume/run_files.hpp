#pragma once

#include "framework/batch/resume/journal.hpp"
#include "framework/batch/resume/output_paths.hpp"
#include "framework/batch/step/sharded_tensor.hpp"
#include "framework/io/writer.hpp"

namespace strew::detail {

/// The folder OUTPUT.resume: the journal, and the output until it is whole. All members are
/// collective, and throw ResourceError.
class RunFiles {
 public:
  RunFiles(const Runtime& runtime, Ranks& ranks, OutputPaths paths);
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;
  ~RunFiles();

  /// By this run or earlier ones.
  [[nodiscard]] const FinishedSteps& finished() const { return finished_; }

  /// Where a result's bytes still are, unchanged. Its file may have been put in place since.
  [[nodiscard]] std::optional<RawResult> locate(RawResult result) const;

  /// False after a failed write. What was finished before it can still be resumed.
  [[nodiscard]] bool is_writable() const { return output_.has_value(); }

  RawResult save(const std::string& name, const ShardedTensor& result);

  /// Keeps a result that does not belong in the output.
  RawResult set_aside(const std::string& name, const ShardedTensor& result);

  /// Also frees the space of what an earlier run stored for this step.
  void record(const FinishedStep& step);

  /// Puts the results in place, and returns the name they got; an empty one if there are none.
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
  std::optional<Journal> journal_;  ///< on the first rank
  FinishedSteps finished_;
  std::optional<WorkFile> output_;
  std::optional<WorkFile> aside_;
  bool has_saved_ = false;
  bool has_replaced_ = false;
};

}  // namespace strew::detail
