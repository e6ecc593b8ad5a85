#pragma once

#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/problem/keys.hpp"
#include "ops/policy/thresholds.hpp"

namespace strew::detail {

/// `count` indices that lie `step` elements apart, read as keys.
struct KeyList {
  KeyReader reader{};
  int64_t offset = 0;
  int64_t step = 1;
  int64_t count = 0;

  [[nodiscard]] STREW_INLINE int64_t operator[](int64_t position) const {
    return reader.key(offset + position * step);
  }

  [[nodiscard]] STREW_INLINE ReadAhead read_ahead_from(int64_t position) const {
    return reader.read_ahead_from(offset + position * step, step);
  }

  /// The same list, but indices that can be read in place are not checked. The caller must do that.
  [[nodiscard]] STREW_INLINE KeyList trusted() const {
    KeyList list = *this;
    list.reader.are_keys = true;
    return list;
  }

  /// The keys at these positions, in place or in `buffer`.
  template <bool Once = false, class Key>
  [[nodiscard]] STREW_INLINE KeyBlockOf<Key> read(Range positions, Key* buffer) const {
    return reader.read<Once>(offset + positions.first * step, step, positions.size(), buffer);
  }

  /// Calls visit(positions, block) for consecutive blocks of a range, while it returns true.
  template <class Key = int64_t, class Visit>
  STREW_INLINE void for_each_block(Range range, const Visit& visit) const {
    constexpr int64_t block = threshold::key_block;
    Key buffer[block];
    for (int64_t first = range.first; first < range.last; first += block) {
      const Range part{first, min(first + block, range.last)};
      if (!visit(part, read(part, buffer))) return;
    }
  }

  /// Calls visit(key) for each key in a range, leaving out skipped and bad indices. The keys must
  /// be narrow.
  template <class Visit>
  STREW_INLINE void for_each_key(Range range, const Visit& visit) const {
    for_each_block<NarrowKey>(range, [&](Range part, const auto& block) STREW_LAMBDA {
      const NarrowKey* const keys = block.keys;
      if (unlikely(block.has_skipped)) {
        for (int64_t i = 0; i < part.size(); ++i) {
          if (keys[i] >= 0) visit(keys[i]);
        }
      } else {
        const ReadAhead more = read_ahead_from(part.first);
        for_each_reading_ahead(part.size(), more, more,
                               [&](int64_t i) STREW_LAMBDA { visit(keys[i]); });
      }
      return true;
    });
  }

  /// Calls visit(positions) for each block of a range, out of order. For a bandwidth-bound pass:
  /// some processors read several interleaved streams twice as fast as a single one.
  template <class Visit>
  STREW_INLINE void for_each_block_in_streams(Range range, const Visit& visit) const {
    constexpr int64_t block = threshold::key_block;
    const int64_t stream = round_up(divide_up(range.size(), threshold::read_streams), block);
    const int64_t per_line = step == 1 ? cache_line / size_of(reader.dtype) : block;
    for (int64_t start = range.first; start < range.first + stream; start += block) {
      for (int64_t first = start; first < range.last; first += stream) {
        const ReadAhead more = read_ahead_from(first + block);
        for (int64_t i = 0; i < block; i += per_line) more.fetch(i);
        visit(Range{first, min(first + block, range.last)});
      }
    }
  }
};

}  // namespace strew::detail
