#pragma once

#include "framework/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// What a few evenly spread indices suggest about the rest. It steers speed, never results.
struct Sample {
  bool looks_sorted = false;
  bool has_frequent_keys = false;
  int hot_count = 0;
  int dominant = -1;  ///< which of the hot keys has a large share of all, if any
  int64_t hot_keys[threshold::max_hot_keys]{};
};

Sample sample_keys(Runtime& runtime, const KeyList& keys);

}  // namespace strew::detail
