#pragma once

#include "framework/policy/chooser.hpp"

namespace strew::detail {

Choice cpu_gather_heuristic(const Features& features);
Choice cpu_scatter_heuristic(const Features& features, const DeviceProfile& device);

}  // namespace strew::detail
