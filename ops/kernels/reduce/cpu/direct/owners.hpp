#pragma once

// Sharing a list among *owners*: threads that each update one range of the table's rows. An owner
// takes a block of indices whole if its span lies in that range, skips it if it lies outside, and
// otherwise filters it. So with banded indices the total work barely grows with the owners.

#include "framework/core/runtime.hpp"
#include "ops/kernels/common/simd_filter.hpp"
#include "ops/kernels/problem/key_span.hpp"
#include "ops/kernels/reduce/cpu/direct/segment.hpp"

namespace strew::detail {

/// The first row of each owner, and then the extent. The owners get about equally many of a sample
/// of the keys.
const int64_t* balanced_row_ranges(Runtime& runtime, const KeyList& keys, int64_t owners);

/// What one pass over the indices found.
struct Survey {
  const KeySpan* blocks = nullptr;         ///< null if there was no pass
  const KeyInterval* stretches = nullptr;  ///< of `segment_reach` keys each, to skip many blocks
  bool are_keys = false;                   ///< as in KeyReader
};

/// Also checks every index.
Survey survey_keys(Runtime& runtime, const KeyList& keys, int64_t owners);

/// Calls visit(segment) for the contributions to `rows`, in order. Skipped and bad indices name no
/// row.
template <class Visit>
STREW_INLINE void for_each_segment(KeyList keys, const Survey& survey, Range rows,
                                   const Visit& visit) {
  constexpr int64_t block = threshold::key_block;
  keys.reader.are_keys |= survey.are_keys;
  const bool owns_all = rows.size() == keys.reader.extent;
  NarrowKey buffer[block];
  NarrowKey kept[segment_capacity + filter_padding];
  std::int32_t picks[segment_capacity + filter_padding];

  // The picks of several blocks form one segment, or an owner of few would mostly start loops.
  Segment picked{0, kept, picks, 0, ReadAhead::of(kept, 0, 0)};
  const auto flush = [&]() STREW_LAMBDA {
    if (picked.count > 0) visit(picked);
    picked.count = 0;
  };
  for (int64_t start = 0; start < keys.count; start += segment_reach) {
    if (survey.blocks != nullptr && !survey.stretches[start / segment_reach].meets(rows)) continue;
    const int64_t end = min(start + segment_reach, keys.count);
    picked.first = start;
    for (int64_t first = start; first < end; first += block) {
      const KeySpan* const span = survey.blocks != nullptr ? survey.blocks + first / block : nullptr;
      if (span != nullptr && !span->meets(rows)) continue;
      const Range part{first, min(first + block, end)};
      const KeyBlockOf<NarrowKey> read = keys.read(part, buffer);
      const ReadAhead more = keys.read_ahead_from(first + block);
      if (span != nullptr ? span->whole().lies_in(rows) : owns_all && !read.has_skipped) {
        flush();
        visit(Segment{first, read.keys, nullptr, part.size(), more});
        continue;
      }
      picked.count +=
          filter_in_range(read.keys, part.size(), rows, static_cast<std::int32_t>(first - start),
                          more, kept + picked.count, picks + picked.count);
      if (picked.count + block > segment_capacity) flush();
    }
    flush();
  }
}

}  // namespace strew::detail
