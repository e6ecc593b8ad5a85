#pragma once

#include <chrono>

#include "framework/app/earlier_run.hpp"
#include "framework/app/xdmf.hpp"

namespace strew::detail {

/// The files of a program that has an output: the output, the snapshots and their XDMF description.
/// All members are collective.
class Results {
 public:
  /// Throws DeckError if a file could not be written or is an input. `output` is the path as the
  /// user gave it, and `inputs` are HDF5 files. Only the first rank has an `earlier` run.
  Results(Ranks& ranks, std::filesystem::path output, OutputPaths paths,
          std::vector<std::filesystem::path> inputs, std::optional<app::MeshKind> mesh,
          std::optional<EarlierRun>& earlier);

  void save(Context& context, const app::NamedArray& field);
  void add_snapshot(Context& context, double time, const std::vector<app::NamedArray>& fields,
                    const Attributes& attributes);

  [[nodiscard]] const std::vector<Snapshot>& snapshots() const { return snapshots_; }

  /// Continues an earlier run's snapshots. Returns, on the first rank, the files that are missing
  /// or damaged.
  std::vector<std::filesystem::path> take_over(std::vector<Snapshot> snapshots);

  /// Brings the XDMF file up to date with the snapshots, if there are any.
  void describe_snapshots();

  /// For a program that `draws` and has no snapshot yet: a note on the fields that XDMF needs.
  [[nodiscard]] std::optional<std::string> what_drawing_needs() const;

  /// Renames the output into place, and returns log lines for it and the XDMF file.
  std::vector<std::string> publish(Context& context, const Attributes& attributes);

 private:
  using Clock = std::chrono::steady_clock;

  FieldFile& output(Context& context);
  void check_xdmf_path();
  void write_xdmf(const std::string& content);

  Ranks& ranks_;
  ApplicationFiles files_;
  OutputPaths paths_;
  std::vector<std::filesystem::path> inputs_;
  std::optional<app::MeshKind> mesh_;
  std::optional<EarlierRun>& earlier_;
  std::filesystem::path xdmf_;
  std::optional<FieldFile> output_;
  std::vector<Snapshot> snapshots_;
  Clock::time_point next_description_{};
};

}  // namespace strew::detail
