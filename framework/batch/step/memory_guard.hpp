#pragma once

#include "framework/mpi/ranks.hpp"

namespace strew::detail {

/// Throws ResourceError if the bytes that this rank is about to need cannot be had beside those of
/// the other ranks on its node. Linux overcommits memory, so an allocation that is too large may
/// succeed and get the process killed later. All ranks call it.
void refuse_what_cannot_fit(Ranks& ranks, double bytes);

}  // namespace strew::detail
