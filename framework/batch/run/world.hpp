#pragma once

#include "framework/mpi/ranks.hpp"

namespace strew::detail {

/// The ranks that an MPI launcher has started, or else this process alone. MPI is finalised when
/// the last copy of the pointer is destroyed.
std::shared_ptr<Ranks> join_world(bool takes_a_shard);

/// The same, but it starts MPI without a launcher too, for a program that calls MPI itself.
std::shared_ptr<Ranks> start_world();

/// Whether a launcher has started this process and others with it, unless STREW_NO_MPI is set.
bool is_one_of_many_tasks();

/// After the world has ended: whether MPI was not finalised, because that shuts HDF5 down, and HDF5
/// is unsound on some rank.
bool is_world_abandoned();

}  // namespace strew::detail
