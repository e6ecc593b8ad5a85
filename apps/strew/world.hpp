#pragma once

#include "framework/mpi/ranks.hpp"

namespace strew::detail {

/// The ranks that an MPI launcher has started, or else this process alone. MPI is finalised when
/// the last copy of the pointer is destroyed.
std::shared_ptr<Ranks> join_world(bool takes_a_shard);

}  // namespace strew::detail
