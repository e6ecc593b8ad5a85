#pragma once

// Iterating over many slices with a few indices each. Reading the indices and computing the offsets
// slice by slice would cost more than moving the data, so neighbouring slices are batched.

#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

STREW_INLINE bool has_short_lists(const Problem& problem) {
  return problem.list.extent <= threshold::short_list && problem.slices.rank > 0;
}

/// The keys of `lines` slices that lie `line_step` apart, one slice after the other.
STREW_NO_INLINE KeyBlock read_lists(const Problem& problem, int64_t offset, int64_t line_step,
                                    int64_t lines, int64_t* buffer) {
  const int64_t count = problem.list.extent;
  const int64_t step = count == 1 ? line_step : problem.list.step.index;
  if (lines == 1 || line_step == count * step) {
    return problem.keys.read(offset, step, lines * count, buffer);
  }
  bool has_skipped = false;
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t key = problem.keys.key(offset + line * line_step + i * step);
      buffer[line * count + i] = key;
      has_skipped |= key < 0;
    }
  }
  return {buffer, has_skipped};
}

/// Calls visit(offsets, keys) for each slice in the range.
template <class Visit>
STREW_INLINE void for_each_short_list(const Problem& problem, Range slices, const Visit& visit) {
  const Dim inner = problem.slices.innermost();
  const int64_t count = problem.list.extent;
  const bool share_keys = inner.step.index == 0;
  const int64_t batch = share_keys ? inner.extent : threshold::key_block / count;
  int64_t buffer[threshold::key_block];
  for_each_line(slices, inner.extent, [&](int64_t outer, Range part) STREW_LAMBDA {
    Offsets at = problem.slices.locate(outer * inner.extent + part.first);
    for (int64_t first = part.first; first < part.last; first += batch) {
      const int64_t lines = min(batch, part.last - first);
      KeyBlock block =
          read_lists(problem, at.index, inner.step.index, share_keys ? 1 : lines, buffer);
      const ReadAhead more_keys = problem.keys.read_ahead_from(at.index, inner.step.index, batch);
      for (int64_t line = 0; line < lines; ++line) {
        more_keys.fetch(line);
        visit(at, block);
        block.keys += share_keys ? 0 : count;
        at = at + inner.step;
      }
    }
  });
}

}  // namespace strew::detail
