#pragma once

#include <optional>

#include "framework/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// For each block of a list, a range that holds all its keys.
struct KeySpans {
  const Range* of_block = nullptr;  ///< null if they are not known

  /// Calls visit(positions) for the stretches of the list that may name one of the rows.
  template <class Visit>
  STREW_INLINE void for_each_stretch(int64_t count, Range rows, const Visit& visit) const {
    const auto may_name = [&](int64_t position) STREW_LAMBDA {
      const Range span = of_block[position / threshold::key_block];
      return span.first < rows.last && rows.first < span.last;
    };
    for (int64_t first = 0; first < count; first += threshold::key_block) {
      int64_t last = of_block == nullptr ? count : first;
      while (last < count && may_name(last)) last += threshold::key_block;
      if (last > first) visit(Range{first, min(last, count)});
      first = last;
    }
  }
};

/// Succeeds only if no key occurs often enough for its list to exceed one run; then every index has
/// been checked, too. Keys share counters, which keeps those in cache, so failure proves nothing.
std::optional<KeySpans> prove_short_lists(Runtime& runtime, const KeyList& keys, int64_t chunks);

}  // namespace strew::detail
