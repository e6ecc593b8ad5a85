#pragma once

#include <optional>

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// For CPUs only.
Groups group_keys_by_tasks(Runtime& runtime, const KeyList& keys, const Choice& choice);
Groups group_keys_by_teams(Runtime& runtime, const KeyList& keys, bool is_64_bit);

/// The group primitive: a stable sort by key, left out if the keys are sorted already.
/// It reads, and so checks, every index; skipped and bad ones are in no group.
inline Groups group_keys(Runtime& runtime, const KeyList& keys, const Choice& choice) {
  if constexpr (!on_gpu) {
    if (!choice.by_teams) return group_keys_by_tasks(runtime, keys, choice);
  }
  return group_keys_by_teams(runtime, keys, choice.has_64_bit_positions);
}

/// The groups of keys that never fall and have no gaps; nothing for any others.
std::optional<Groups> group_sorted_keys(Runtime& runtime, const KeyList& keys,
                                        const Choice& choice);

}  // namespace strew::detail
