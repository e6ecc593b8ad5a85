#pragma once

#include "framework/batch/step/step_runner.hpp"

namespace strew::detail {

/// Makes the deck expect each result to equal the dataset of its name in an earlier output.
/// Returns a mismatch for the file as a whole, if there is one. Throws DataError if it cannot be
/// opened.
std::optional<StepReport> expect_results_of(const std::filesystem::path& golden, Deck& deck);

/// A mismatch if an earlier output has numeric datasets that are neither among a run's `results`
/// nor its `inputs`, or if there is nothing to compare. `saves` says whether any result is saved.
std::optional<StepReport> unmet_by_run(const std::filesystem::path& golden,
                                       const std::set<std::string>& results, bool saves,
                                       const std::set<DatasetSource>& inputs);

/// Compares the step's results with what it expects, and notes a mismatch in the report.
void check_expectations(const RunContext& run_context, const Step& step, const TensorStore& store,
                        StepReport& report);

/// Why a golden dataset is absent or not numeric; empty if it can be compared with.
std::string why_not_comparable(const DatasetSource& golden);

}  // namespace strew::detail
