#pragma once

#include "framework/policy/chooser.hpp"

namespace strew::detail {

Choice cpu_gather_heuristic(const Features& features);
Choice cpu_scatter_heuristic(const Features& features, const DeviceProfile& device);

/// The most interleaved slices whose accumulators fit in a thread's cache together.
int64_t widest_band(const Features& f, const DeviceProfile& device);

/// Among how many tasks `streamed` divides the destination rows of a single slice.
int64_t stream_owners(const Features& f, const DeviceProfile& device);

}  // namespace strew::detail
