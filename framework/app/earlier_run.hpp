#pragma once

// What an earlier run with the same output has left, and when that may go. Only the first rank has
// one of these.

#include "framework/app/checkpoint_record.hpp"
#include "framework/app/settings.hpp"
#include "framework/batch/resume/application_files.hpp"
#include "framework/batch/resume/journal.hpp"

namespace strew::detail {

class EarlierRun {
 public:
  /// Takes the folder OUTPUT.resume, and changes no file. Throws DeckError if another run has it.
  EarlierRun(const RunSettings& settings, OutputPaths paths,
             std::vector<std::filesystem::path> inputs, RunIdentity identity);
  EarlierRun(const EarlierRun&) = delete;
  EarlierRun& operator=(const EarlierRun&) = delete;
  ~EarlierRun();

  /// For --resume: the end of this very run, if it has finished and its output is there. Throws
  /// DeckError if another run has finished.
  [[nodiscard]] std::optional<RunMark> same_finished_run() const;

  /// Throws DeckError if the run would lose a file that it must not.
  void protect(bool has_checkpoint_to_resume) const;

  /// Call it before each change to a file. The first removes the earlier run's files, unless this
  /// one has gone on from it.
  void make_way();

  /// Removes what the earlier run has written after so many snapshots, and without `has_history`
  /// all of that.
  void go_on_from(std::size_t snapshots, bool has_history);

  /// For a file that the run is about to write: as `checked_replace_target`, and
  /// `check_replaceable` unless --overwrite was given.
  [[nodiscard]] std::filesystem::path target(const std::filesystem::path& path,
                                             FileKind kind) const;

  void note_checkpoint() const;
  void note_end(ExitCode code, ExitCode code_of_checks) const;

 private:
  [[nodiscard]] static std::optional<RunMark> read_mark(const std::filesystem::path& path);
  void check_removable(const std::filesystem::path& path) const;

  const RunSettings& settings_;
  OutputPaths paths_;
  ApplicationFiles files_;
  std::vector<std::filesystem::path> inputs_;
  RunIdentity identity_;
  Journal lock_;  ///< a deck's run takes the same one
  bool has_made_way_ = false;
};

}  // namespace strew::detail
