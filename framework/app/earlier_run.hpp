#pragma once

// What an earlier run with the same output has left, and when that may go. Only the first rank has
// one of these.

#include "framework/app/checkpoint_record.hpp"
#include "framework/app/settings.hpp"
#include "framework/program/output/application_files.hpp"
#include "framework/program/output/journal_file.hpp"

namespace strew::detail {

class EarlierRun {
 public:
  /// Takes the folder OUTPUT.resume, and changes no file. Throws DeckError if another run has it.
  EarlierRun(const RunSettings& settings, OutputPaths paths,
             std::vector<std::filesystem::path> inputs, RunIdentity identity);
  EarlierRun(const EarlierRun&) = delete;
  EarlierRun& operator=(const EarlierRun&) = delete;
  ~EarlierRun();

  /// For --resume: the end of the earlier run, if it has finished. Throws DeckError if that was
  /// another run. `parameters` are those of this one, as its output will have them.
  [[nodiscard]] std::optional<RunMark> end(const std::string& parameters) const;

  /// Throws DeckError if the run would lose a file that it must not. Otherwise it removes the
  /// temporary files of killed runs.
  void protect(bool goes_on, bool draws);

  /// Call it before the first loop, once the inputs are read. From then on a kill must not leave
  /// the mark of another run's end, for which --resume would refuse this one.
  void take_place();

  /// Call it before each change to a file. The first removes the earlier run's files, unless this
  /// one has gone on from it.
  void make_way();

  /// Removes what the earlier run has written after so many snapshots, and without `has_history`
  /// all of that.
  void go_on_from(std::size_t snapshots, bool has_history);

  /// For a snapshot or the history, which the run is about to write: as `checked_replace_target`,
  /// and then `make_way`. Throws DeckError if the series would replace what it must not.
  [[nodiscard]] std::filesystem::path target(const std::filesystem::path& path, FileKind kind);

  void note_checkpoint() const;

  /// Where to write the checkpoint after a loop's last step. It takes the place of the last one
  /// only when the run has finished, for a longer one. Until then a resumed run must take at least
  /// one step, which may compute more than the state.
  [[nodiscard]] std::filesystem::path place_for_final_checkpoint(std::vector<Snapshot> snapshots);

  /// For when a later loop with state starts.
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
  JournalFile lock_;  ///< a deck's run takes the same one
  std::filesystem::path final_checkpoint_;
  std::vector<Snapshot> final_snapshots_;  ///< those that it lists
  bool goes_on_ = false;
  bool has_made_way_ = false;
  bool has_checked_names_ = false;
};

}  // namespace strew::detail
