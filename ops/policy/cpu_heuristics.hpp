#pragma once

#include "ops/policy/chooser.hpp"

namespace strew::detail {

Choice cpu_gather_heuristic(const Features& features);
Choice cpu_scatter_heuristic(const Features& features, const DeviceProfile& device);

/// How many threads `chunked` can use in exact order, if their sums are to take no more than half
/// of `exact_sum_budget`.
int64_t exact_workers(const Features& f, const DeviceProfile& device);

/// The most interleaved slices whose accumulators fit in a thread's cache together.
int64_t widest_band(const Features& f, const DeviceProfile& device);

/// How many slices `binned` takes together, as the columns of a row.
int64_t binned_slices_together(const Features& f);

/// How `direct` divides its work: `workers` take ranges of slices, and in each of these, `owners`
/// take ranges of rows.
struct DirectShares {
  int64_t workers;
  int64_t owners;
  int64_t joint_slices;
  int64_t row_bytes;  ///< that a pass updates for each index
};
DirectShares direct_shares(const Features& f, const DeviceProfile& device);

/// The number of owners for which a plan should store segments, or 0 if `direct` would not use
/// them. `f` describes its indices.
int64_t planned_owners(Features f, const DeviceProfile& device);

}  // namespace strew::detail
