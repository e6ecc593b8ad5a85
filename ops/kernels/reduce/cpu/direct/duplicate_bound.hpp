#pragma once

// A cheap test that no destination's list is longer than one run. If none is, the strategy `direct`
// needs no counter for each row, which a call with few indices into a large table cannot afford.

#include "ops/core/runtime.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// True only if no list is longer than one run, own value included. In that case every
/// index has also been bounds-checked. Several keys share a counter, so that the counters fit in
/// cache; the test may therefore fail although all lists are short.
bool prove_short_lists(Runtime& runtime, const KeyList& keys, int64_t chunks);

}  // namespace strew::detail
