#pragma once

#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// Makes the deck expect each result to equal the dataset of its name in an earlier output.
/// Throws DataError if that cannot be opened.
void expect_results_of(const std::filesystem::path& golden, Deck& deck);

/// Compares the step's results with what it expects, and notes a mismatch in the report.
void check_expectations(const RunContext& run_context, const Step& step, const TensorStore& store,
                        StepReport& report);

/// Why a golden dataset is absent or not numeric; empty if it can be compared with.
std::string why_not_comparable(const DatasetSource& golden);

}  // namespace strew::detail
