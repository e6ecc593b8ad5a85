#pragma once

// Steps in a journal of format 1 ran with other defaults: a negative index always counted from the
// end, datasets were not decoded, unchosen zeros joined a reduction, and loops passed on no order.

#include "framework/batch/resume/run_files.hpp"

namespace strew::detail {

/// The step's resolved text as format 1 hashed it.
std::string resolved_in_format_1(const Step& step);

/// Whether today's defaults give this step the result that those did, from the same operands. It
/// may read them. `makers` has the step that makes each earlier result. It is collective.
bool has_result_of_format_1(const Step& step, const std::map<std::string, const Step*>& makers,
                            const RunFiles& files);

}  // namespace strew::detail
