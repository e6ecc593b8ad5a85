#pragma once

// The list of finished steps that `--resume` reads: one line of JSON for each, only ever appended.

#include <map>

#include "framework/io/files/raw_result.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// The member `format` of every line.
inline constexpr int journal_format_version = 2;

/// What a dataset's files were like when a step read it.
struct InputStamp {
  std::string name;  ///< FILE:/DATASET, with an absolute, escaped path
  // Each is a hash over all of its files.
  std::uint64_t sizes = 0;
  std::uint64_t modification_times = 0;
  std::uint64_t change_times = 0;
};

struct FinishedStep {
  std::uint64_t fingerprint = 0;
  StepReport report{};
  std::map<std::string, RawResult> results{};  ///< those that are stored
  /// Used only to say why a fingerprint has changed. Journals of older releases lack them.
  std::optional<std::vector<InputStamp>> inputs{};
  /// Not empty if the step is an interrupted loop: the iteration and body step at which each nested
  /// loop stopped, innermost first. The results of entry N are then named N/NAME.
  std::vector<std::pair<int64_t, std::size_t>> stops{};
  int format = journal_format_version;
};

/// By the step's name.
using FinishedSteps = std::map<std::string, FinishedStep>;

std::string journal_line(const FinishedStep& step);

/// Skips damaged lines, and takes the last line for each step. The result files are in `folder`.
FinishedSteps parse_journal(const std::string& lines, const std::filesystem::path& folder);

}  // namespace strew::detail
