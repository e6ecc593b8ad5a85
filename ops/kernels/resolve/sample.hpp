#pragma once

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// Estimates from a small, evenly spread sample of the indices. They affect speed, never results.
struct Sample {
  bool looks_sorted = false;
  Skew skew = Skew::none;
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
  features.skew = sample.skew;
  features.spread = sample.spread;
}

}  // namespace strew::detail
