#pragma once

#include <iosfwd>

#include "framework/batch/step/step_runner.hpp"
#include "framework/program/output/output_paths.hpp"
#include "framework/program/process/stopping.hpp"

namespace strew::detail {

struct RunOptions {
  OutputPaths paths;
  bool resumes = false;
  bool overwrites = false;
  TimeLimit limit{};
  std::filesystem::path named_output{};  ///< as the user gave it
  std::vector<std::filesystem::path> inputs{};
  std::optional<StepReport> file_mismatch{};  ///< see `whole_file_mismatch`

  /// With --resume too, --overwrite keeps what an earlier run can go on from.
  [[nodiscard]] bool discards_earlier() const { return overwrites && !resumes; }
};

/// Runs every step whose operands are there, and writes the output file and the reports.
/// `log` gets one line per step; `errors` what went wrong. All ranks return the same.
ExitCode run_deck(const RunContext& run_context, const Deck& deck, const RunOptions& options,
                  std::ostream& log, std::ostream& errors);

}  // namespace strew::detail
