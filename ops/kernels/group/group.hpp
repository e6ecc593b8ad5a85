#pragma once

#include <optional>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/key_list.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// The two forms of `group_keys`. The first is for CPUs only.
Groups group_keys_by_tasks(Runtime& runtime, const KeyList& keys, const Choice& choice);
Groups group_keys_by_teams(Runtime& runtime, const KeyList& keys, bool is_64_bit);

/// Groups the list positions by key with a stable sort, unless the keys are sorted already. It
/// reads, and so checks, every index; skipped and bad ones are in no group.
inline Groups group_keys(Runtime& runtime, const KeyList& keys, const Choice& choice) {
  if (!choice.by_teams) return group_keys_by_tasks(runtime, keys, choice);
  return group_keys_by_teams(runtime, keys, choice.has_64_bit_positions);
}

/// Groups keys that are already sorted. Returns nothing if they are not, or if any index is skipped
/// or bad. For CPUs only.
std::optional<Groups> group_sorted_keys(Runtime& runtime, const KeyList& keys,
                                        const Choice& choice);

}  // namespace strew::detail
