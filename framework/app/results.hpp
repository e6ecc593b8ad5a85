#pragma once

#include <chrono>

#include "framework/app/xdmf.hpp"
#include "framework/batch/resume/journal.hpp"
#include "framework/batch/resume/output_paths.hpp"

namespace strew::detail {

/// The files of a program that has an output: the folder OUTPUT.resume, the output, the snapshots
/// and their XDMF description. All members are collective.
class Results {
 public:
  /// Throws DeckError if a file could not be written or is an input, or if another run has the
  /// folder. `output` is the path as the user gave it, and `inputs` are HDF5 files.
  Results(Ranks& ranks, std::filesystem::path output, OutputPaths paths,
          std::vector<std::filesystem::path> inputs, std::optional<app::MeshKind> mesh);
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  ~Results();

  [[nodiscard]] const std::filesystem::path& folder() const { return paths_.resume; }

  void save(Context& context, const app::NamedArray& field);
  void add_snapshot(Context& context, double time, const std::vector<app::NamedArray>& fields,
                    const Attributes& attributes);

  /// Not collective. Throws DeckError if that file could not be written, or is an input.
  [[nodiscard]] std::filesystem::path history_path() const;

  [[nodiscard]] const std::vector<Snapshot>& snapshots() const { return snapshots_; }

  /// Goes on from a checkpoint's snapshots. Returns, on the first rank, the files that no longer
  /// hold theirs.
  std::vector<std::filesystem::path> take_over(std::vector<Snapshot> snapshots);

  /// Brings the XDMF file up to date with the snapshots, if there are any.
  void describe_snapshots();

  /// Puts the output in place, and returns the paths of all that was written but snapshots.
  std::vector<std::filesystem::path> publish(Context& context, const Attributes& attributes);

 private:
  using Clock = std::chrono::steady_clock;

  FieldFile& output(Context& context);
  void check_xdmf_path();
  void write_xdmf(const std::string& content);
  [[nodiscard]] std::filesystem::path beside_output(const std::string& ending) const;
  [[nodiscard]] std::filesystem::path snapshot_path(std::size_t number) const;

  Ranks& ranks_;
  std::filesystem::path named_;
  OutputPaths paths_;
  std::vector<std::filesystem::path> inputs_;
  std::optional<app::MeshKind> mesh_;
  std::filesystem::path xdmf_;
  std::optional<Journal> lock_;  ///< on the first rank; a deck's run takes the same one
  std::optional<FieldFile> output_;
  std::vector<Snapshot> snapshots_;
  Clock::time_point next_description_{};
};

}  // namespace strew::detail
