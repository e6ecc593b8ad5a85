#pragma once

#include <optional>

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/key_list.hpp"
#include "ops/kernels/positions.hpp"

namespace strew::detail {

/// The group primitive: a stable sort by key, left out if the keys are sorted already.
/// It reads, and so checks, every index; skipped and bad ones are in no group.
Groups group_keys(Runtime& runtime, const KeyList& keys, const Choice& choice);

/// The groups of keys that never fall and have no gaps; nothing for any others.
std::optional<Groups> group_sorted_keys(Runtime& runtime, const KeyList& keys,
                                        const Choice& choice);

}  // namespace strew::detail
