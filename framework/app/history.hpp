#pragma once

// The time series behind Run::record, a CSV file with a line for each step that records anything.
// docs/files.md has the format.

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace strew::detail {

/// How much of a history belongs to the steps before a checkpoint.
struct HistoryExtent {
  std::vector<std::string> names{};
  std::int64_t lines = 0;  ///< without the heading
};

class History {
 public:
  /// Called for the file's path at the first write. Null on a rank, or in a run, that writes none.
  using Path = std::function<std::filesystem::path()>;

  explicit History(Path path = {}) : path_(std::move(path)) {}

  /// Throws ArgumentError for a name that cannot head a column, or that this step has had.
  void record(const std::string& name, double value);

  /// Appends what was recorded, unless the step `is_repeated`, and returns a fingerprint of it.
  std::int64_t end_step(std::int64_t loop, std::int64_t step, bool is_repeated);

  [[nodiscard]] const HistoryExtent& extent() const { return extent_; }

  /// Flushes the file to disk, for a checkpoint.
  HistoryExtent sync();

  /// Drops the lines after a checkpoint. Returns false if some of those before it are missing.
  bool cut_back(const HistoryExtent& kept);

  /// Empty until there is a file.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  /// Rewrites the file with the current columns. It keeps at most `extent_.lines` lines, and none
  /// unless the file's heading starts with `earlier_heading`.
  void rewrite(const std::string& earlier_heading);
  [[nodiscard]] std::string heading() const;

  Path path_;
  std::filesystem::path file_;
  std::ofstream out_;
  HistoryExtent extent_;
  std::vector<std::pair<std::string, double>> recorded_;
};

}  // namespace strew::detail
