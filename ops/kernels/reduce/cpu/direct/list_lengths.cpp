#include "ops/kernels/reduce/cpu/direct/list_lengths.hpp"

#include <algorithm>

namespace strew::detail {
namespace {

int64_t longest_of(Range rows, const std::uint32_t* lengths) {
  std::uint32_t longest = 0;
  for (int64_t key = rows.first; key < rows.last; ++key) longest = std::max(longest, lengths[key]);
  return longest;
}

}  // namespace

int64_t count_lists(SegmentReader reader, Range rows, std::uint32_t* lengths) {
  std::fill(lengths + rows.first, lengths + rows.last, 0);
  for (Segment segment; (segment = reader.next()).count > 0;) {
    const NarrowKey* const keys = segment.keys;
    for_each_reading_ahead(segment.count, segment.more_keys, segment.more_keys,
                           [=](int64_t i) STREW_LAMBDA { ++lengths[keys[i]]; });
  }
  return longest_of(rows, lengths);
}

int64_t count_lists(const Groups& groups, Range rows, std::uint32_t* lengths) {
  std::fill(lengths + rows.first, lengths + rows.last, 0);
  const int64_t end = groups.key.lower_bound(groups.count, rows.last);
  for (int64_t g = groups.key.lower_bound(groups.count, rows.first); g < end; ++g)
    lengths[groups.key[g]] = static_cast<std::uint32_t>(groups.begin[g + 1] - groups.begin[g]);
  return longest_of(rows, lengths);
}

}  // namespace strew::detail
