#pragma once

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"
#include "ops/policy/chooser.hpp"

namespace strew::detail {

/// Estimates from a small, evenly spread sample of the indices. They affect speed, never results.
struct Sample {
  bool looks_sorted = false;
  bool has_frequent_keys = false;
  /// The share of all keys that lie in the span of a typical block: near 0 in a banded mesh, and 1
  /// for random indices. Measured only on a CPU, for narrow keys.
  double spread = 1;
  int hot_count = 0;
  int dominant = -1;  ///< position in `hot_keys` of a key that dominates the sample, or -1
  int64_t hot_keys[threshold::max_hot_keys]{};
};

Sample sample_keys(Runtime& runtime, const KeyList& keys);

inline void describe_sample(const Sample& sample, Features& features) {
  features.looks_sorted = sample.looks_sorted;
  features.has_frequent_keys = sample.has_frequent_keys;
  features.has_hot_keys = sample.hot_count > 0;
  features.has_dominant_key = sample.dominant >= 0;
  features.spread = sample.spread;
}

}  // namespace strew::detail
