#pragma once

// The text of `strew explain`.

#include "framework/batch/report.hpp"
#include "framework/policy/geometry.hpp"

namespace strew::detail {

std::string description_of(const DeviceProfile& device);

/// A line for the step, and one for each of its launches.
std::string explanation(const StepReport& step, const std::vector<Launch>& launches);

}  // namespace strew::detail
