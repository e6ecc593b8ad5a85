#pragma once

#include <exception>
#include <iosfwd>

#include "framework/batch/deck.hpp"
#include "framework/batch/output_paths.hpp"
#include "framework/batch/report.hpp"

namespace strew::detail {

/// Runs every step whose operands are there, and writes the output file and the report.
/// `log` gets one line per step; `errors` what went wrong.
ExitCode run_deck(Context& context, const Deck& deck, const OutputPaths& paths, std::ostream& log,
                  std::ostream& errors);

/// Runs each step once and prints its strategy, reason and launches. It checks no `expect`, and
/// writes no file.
ExitCode explain_deck(Context& context, Deck deck, std::ostream& log);

ExitCode exit_code_for(const std::exception& error);

}  // namespace strew::detail
