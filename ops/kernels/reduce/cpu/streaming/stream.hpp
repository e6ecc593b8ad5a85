#pragma once

// The loop that `streamed` and `chunked` share: it reads keys a block at a time, and prefetches the
// indices and values that come next.

#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// Calls add(key, value) for the scalar contributions in a range of one slice's list, in order. If
/// it meets a bad index, it stops at the end of that block and returns false.
template <class Value, class Add>
STREW_INLINE bool stream_list(const ScatterProblem& problem, const Offsets& slice, Range range,
                              const Add& add) {
  const auto* const source = static_cast<const Value*>(problem.dense) + slice.dense;
  const int64_t step = problem.list.step.dense;
  const KeyList list = problem.keys_of(slice);
  bool is_valid = true;
  list.for_each_block<NarrowKey>(range, [&](Range part, const auto& block) STREW_LAMBDA {
    const NarrowKey* const keys = block.keys;
    const Value* const values = source + part.first * step;
    if (unlikely(block.has_skipped)) {
      for (int64_t i = 0; i < part.size(); ++i) {
        if (keys[i] >= 0) add(keys[i], values[i * step]);
        is_valid = is_valid && keys[i] != bad_key;
      }
    } else {
      const auto more_values = ReadAhead::of(values, step * bytes_of<Value>, threshold::read_ahead);
      for_each_reading_ahead(part.size(), list.read_ahead_from(part.first), more_values,
                             [&](int64_t i) STREW_LAMBDA { add(keys[i], values[i * step]); });
    }
    return is_valid;
  });
  return is_valid;
}

}  // namespace strew::detail
