#pragma once

// All ranks call these functions together.

#include <optional>

#include "ops/mpi/ranks.hpp"

namespace strew::detail {

/// Throws ResourceError if `bytes` exceeds `--memory`, or if the ranks of a node together exceed
/// its limits. Linux overcommits memory, so an allocation that is too large may succeed and get the
/// process killed later.
void refuse_what_cannot_fit(Ranks& ranks, double bytes, std::optional<int64_t> memory_flag);

/// How many more bytes every rank may use, when it has `held` bytes of results.
double memory_budget(Ranks& ranks, double held, std::optional<int64_t> memory_flag);

}  // namespace strew::detail
