#pragma once

#include "framework/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// Estimates from a small, evenly spread sample of the indices. They affect speed, never results.
struct Sample {
  bool looks_sorted = false;
  bool has_frequent_keys = false;
  int hot_count = 0;
  int dominant = -1;  ///< position in `hot_keys` of a key that dominates the sample, or -1
  int64_t hot_keys[threshold::max_hot_keys]{};
};

Sample sample_keys(Runtime& runtime, const KeyList& keys);

}  // namespace strew::detail
