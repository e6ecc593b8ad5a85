#pragma once

// A cheap test that no destination's list is longer than one run. If none is, the fixed order is
// plain left-to-right order, and the strategy `direct` may update the destination in place.

#include <optional>

#include "framework/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// The range of the keys in each block of `threshold::key_block` indices. It lets a thread that
/// owns some rows skip the blocks that cannot refer to them.
struct KeySpans {
  const Range* of_block = nullptr;  ///< null if they are not known

  /// Calls visit(positions) for each maximal range of the `count` positions whose blocks may have a
  /// key in `rows`.
  template <class Visit>
  STREW_INLINE void for_each_candidate_range(int64_t count, Range rows, const Visit& visit) const {
    const auto may_hit_rows = [&](int64_t position) STREW_LAMBDA {
      const Range span = of_block[position / threshold::key_block];
      return span.first < rows.last && rows.first < span.last;
    };
    for (int64_t first = 0; first < count; first += threshold::key_block) {
      int64_t last = of_block == nullptr ? count : first;
      while (last < count && may_hit_rows(last)) last += threshold::key_block;
      if (last > first) visit(Range{first, min(last, count)});
      first = last;
    }
  }
};

/// Returns a value only if no list is longer than one run, own value included. In that case every
/// index has also been bounds-checked. Several keys share a counter, so that the counters fit in
/// cache; the test may therefore fail although all lists are short.
std::optional<KeySpans> prove_short_lists(Runtime& runtime, const KeyList& keys, int64_t chunks);

}  // namespace strew::detail
