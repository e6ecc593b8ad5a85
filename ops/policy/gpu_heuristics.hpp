#pragma once

// The chooser's rules for GPUs.

#include "ops/policy/chooser.hpp"

namespace strew::detail {

Choice gpu_gather_heuristic(const Features& features);
Choice gpu_scatter_heuristic(const Features& features, const DeviceProfile& device);

/// The team kernel that runs one of the strategies that reduce groups.
FoldKernel fold_kernel_for(Strategy strategy, const Features& features,
                           const DeviceProfile& device);

}  // namespace strew::detail
