#pragma once

#include "framework/core/runtime.hpp"
#include "ops/kernels/key_list.hpp"

namespace strew::detail {

/// True only if no key occurs often enough for its list to exceed one run; then every index has
/// been checked, too. Keys share counters, which keeps those in cache, so false proves nothing.
bool lists_fit_one_run(Runtime& runtime, const KeyList& keys, int64_t chunks);

}  // namespace strew::detail
