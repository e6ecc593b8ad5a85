#pragma once

#include <exception>
#include <iosfwd>

#include "framework/batch/deck.hpp"
#include "framework/batch/output_paths.hpp"
#include "framework/batch/step_runner.hpp"

namespace strew::detail {

/// Runs every step whose operands are there, and writes the output file and the report.
/// `log` gets one line per step; `errors` what went wrong.
ExitCode run_deck(Context& context, const Deck& deck, const OutputPaths& paths, std::ostream& log,
                  std::ostream& errors);

/// Runs the steps through `measure`, and tells of each. It checks no `expect`, and writes no file.
ExitCode try_deck(Context& context, Deck deck, const Measure& measure,
                  const std::function<void(const StepReport&)>& tell);

ExitCode exit_code_for(const std::exception& error);

}  // namespace strew::detail
