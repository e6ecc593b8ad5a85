#pragma once

#include "ops/kernels/launch/tasks.hpp"

namespace strew::detail {

/// An exclusive prefix sum over `counts[chunk][bucket]`, by bucket and then by chunk, which gives
/// where each chunk's part of each bucket starts. Writes the total to `counts[0][buckets]`, so that
/// row 0 then holds the bounds of all buckets.
template <class Count>
struct ScanCounts {
  using value_type = int64_t;

  Count* counts;
  int64_t chunks;
  int64_t buckets;
  int64_t row_length;  // more than `buckets`

  STREW_FUNCTION void operator()(int64_t bucket, int64_t& running, bool is_final) const {
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      Count& slot = counts[chunk * row_length + bucket];
      const int64_t count = slot;
      if (is_final) slot = static_cast<Count>(running);
      running += count;
    }
    if (is_final && bucket == buckets - 1) counts[buckets] = static_cast<Count>(running);
  }
};

inline namespace STREW_FILE_NAMESPACE {

template <class Count>
void start_scan(const Runtime& runtime, const ScanCounts<Count>& scan) {
  launch_scan(runtime, "strew::scan", scan.buckets, scan.buckets * scan.chunks, scan);
}

/// Waits for the scan and returns the sum of all counts.
template <class Count>
int64_t total_of(const Runtime& runtime, const ScanCounts<Count>& scan) {
  return runtime.fetch(scan.counts + scan.buckets);
}

/// An in-place exclusive prefix sum of `length` counts. Returns the total, which is also written to
/// `counts[length]`.
inline int64_t scan_counts(const Runtime& runtime, int64_t* counts, int64_t length) {
  const ScanCounts<int64_t> scan{counts, 1, length, length + 1};
  start_scan(runtime, scan);
  return total_of(runtime, scan);
}

}  // namespace STREW_FILE_NAMESPACE
}  // namespace strew::detail
