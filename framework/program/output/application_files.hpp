#pragma once

// The names of an application's files, and those of them that an earlier run has left. Decks need
// them too, as they may be given the same output.

#include <map>
#include <optional>

#include "framework/program/output/output_paths.hpp"
#include "framework/program/output/replacing.hpp"

namespace strew::detail {

class ApplicationFiles {
 public:
  /// `output` is the path as the user gave it.
  explicit ApplicationFiles(std::filesystem::path output);

  [[nodiscard]] const std::filesystem::path& output() const { return named_; }
  [[nodiscard]] std::filesystem::path snapshot(std::size_t number) const;
  [[nodiscard]] std::filesystem::path history() const { return beside_output(".history.csv"); }
  [[nodiscard]] std::filesystem::path xdmf() const { return beside_output(".xdmf"); }
  [[nodiscard]] std::filesystem::path checkpoint() const { return folder_ / "checkpoint.h5"; }
  /// A marker that exists from a fresh run's first change to a file until its first checkpoint.
  [[nodiscard]] std::filesystem::path start_mark() const { return folder_ / "started"; }
  /// A marker that exists from the end of a run until another run changes a file.
  [[nodiscard]] std::filesystem::path end_mark() const { return folder_ / "finished"; }

  /// The files that have the name of a snapshot, by number, whoever wrote them.
  [[nodiscard]] std::map<std::size_t, std::filesystem::path> named_as_snapshots() const;

  /// The snapshots from `first` on and, with `has_history`, the history, if strew wrote them.
  [[nodiscard]] std::vector<std::filesystem::path> series(std::size_t first = 0,
                                                          bool has_history = true) const;

  /// Whether there is a checkpoint of a run that has not ended.
  [[nodiscard]] bool is_unfinished() const;
  /// Throws DeckError if there is.
  void protect_checkpoint() const;

  /// Removes the series and the files in OUTPUT.resume, except `inputs`. With `overwrites`, also
  /// files named like snapshots that HDF5 cannot open, which are taken to be damaged.
  void remove(const std::vector<std::filesystem::path>& inputs, bool overwrites) const;

  /// Removes the temporary files of killed runs; see `remove_leftover`.
  void remove_temporaries(bool is_alone) const;

 private:
  [[nodiscard]] std::filesystem::path beside_output(const std::string& ending) const;
  [[nodiscard]] std::optional<std::size_t> snapshot_number(const std::filesystem::path& name) const;

  std::filesystem::path named_;
  std::filesystem::path folder_;
};

}  // namespace strew::detail
