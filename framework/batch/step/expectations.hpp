#pragma once

#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// Makes the deck expect each result to equal the dataset of its name in an earlier output.
/// Returns a mismatch for the file as a whole, if there is one. Throws DataError if it cannot be
/// opened.
std::optional<StepReport> expect_results_of(const std::filesystem::path& golden, Deck& deck);

/// Compares the step's results with what it expects, and notes a mismatch in the report.
void check_expectations(const RunContext& run_context, const Step& step, const TensorStore& store,
                        StepReport& report);

}  // namespace strew::detail
