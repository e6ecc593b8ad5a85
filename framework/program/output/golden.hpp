#pragma once

// The earlier output that --expect names.

#include "framework/io/hdf5/dataset_source.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

/// A mismatch if an earlier output has numeric datasets that are neither among a run's `results`
/// nor its `inputs`, or if there is nothing to compare. `saves` says whether any result is saved.
std::optional<StepReport> whole_file_mismatch(const std::filesystem::path& golden,
                                              const std::set<std::string>& results, bool saves,
                                              const std::set<DatasetSource>& inputs);

/// Why a golden dataset is absent or not numeric; empty if it can be compared with.
std::string why_not_comparable(const DatasetSource& golden);

}  // namespace strew::detail
