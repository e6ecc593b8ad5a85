#pragma once

// Steps in a journal of format 1 ran with other defaults: a negative index always counted from the
// end, datasets were not decoded, include_self was always true, and a body did not inherit `order`.

#include "framework/batch/resume/run_files.hpp"

namespace strew::detail {

/// The step's resolved text as format 1 hashed it.
std::string resolved_in_format_1(const Step& step);

/// Whether the step has the same result under both sets of defaults. It may read the operands to
/// decide. `makers` maps each earlier result to its step. It is collective.
bool has_result_of_format_1(const Step& step, const std::map<std::string, const Step*>& makers,
                            const RunFiles& files);

}  // namespace strew::detail
