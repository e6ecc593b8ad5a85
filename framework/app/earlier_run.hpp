#pragma once

// The files of an earlier run with the same output, and when they may be removed. Only the first
// rank has an EarlierRun.

#include "framework/app/checkpoint_record.hpp"
#include "framework/app/settings.hpp"
#include "framework/program/output/application_files.hpp"
#include "framework/program/output/journal_file.hpp"

namespace strew::detail {

class EarlierRun {
 public:
  /// Locks the folder OUTPUT.resume, and changes no file. Throws DeckError if another run has it.
  EarlierRun(const RunSettings& settings, OutputPaths paths,
             std::vector<std::filesystem::path> inputs, RunIdentity identity);
  EarlierRun(const EarlierRun&) = delete;
  EarlierRun& operator=(const EarlierRun&) = delete;
  ~EarlierRun();

  /// For --resume: the earlier run's end marker, if it finished. Throws DeckError if it had other
  /// parameters or inputs. `parameters` is this run's root attribute of that name.
  [[nodiscard]] std::optional<RunMark> end(const std::string& parameters) const;

  /// Throws DeckError if the run would destroy a file that needs --overwrite. Otherwise it removes
  /// the temporary files of killed runs.
  void protect(bool goes_on, bool draws);

  /// Call it before the first loop, once the inputs are read. It removes a finished run's files,
  /// whose end marker would make --resume refuse this run after a kill.
  void remove_outdated_files();

  /// Call it before changing any file. Only the first call acts, and none does in a resumed run.
  void remove_earlier_files();

  /// For resuming: removes all but the first `snapshots` snapshots and, unless `has_history`, the
  /// history.
  void go_on_from(std::size_t snapshots, bool has_history);

  /// `checked_replace_target`, then `remove_earlier_files`, for a snapshot or history that is about
  /// to be written. Throws DeckError if that would replace a file that needs --overwrite.
  [[nodiscard]] std::filesystem::path target(const std::filesystem::path& path, FileKind kind);

  void note_checkpoint() const;

  /// A temporary path for the checkpoint after a loop's last step, from which a longer run can
  /// continue. It replaces the regular one only when the run has finished: a run that is resumed
  /// before that must execute a step, since steps may compute more than the checkpointed state.
  [[nodiscard]] std::filesystem::path place_for_final_checkpoint(std::vector<Snapshot> snapshots);

  /// Call it when a later loop with state starts.
  void drop_final_checkpoint() const;

  void note_end(RunMark end);

 private:
  [[nodiscard]] static std::optional<RunMark> read_mark(const std::filesystem::path& path);
  void protect_names_of_series();
  void check_removable(const std::filesystem::path& path) const;

  const RunSettings& settings_;
  OutputPaths paths_;
  ApplicationFiles files_;
  std::vector<std::filesystem::path> inputs_;
  RunIdentity identity_;
  JournalFile lock_;  ///< `strew run` takes the same lock
  std::filesystem::path final_checkpoint_;
  std::vector<Snapshot> final_snapshots_;  ///< those that the final checkpoint lists
  bool goes_on_ = false;
  bool has_removed_files_ = false;
  bool has_checked_names_ = false;
};

}  // namespace strew::detail
