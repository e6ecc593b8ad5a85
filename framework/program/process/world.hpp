#pragma once

#include <map>
#include <optional>

#include "ops/mpi/ranks.hpp"

namespace strew::detail {

/// The ranks that an MPI launcher has started and that take the same shard, or else this process
/// alone. MPI is finalised when the last copy of the pointer is destroyed.
std::shared_ptr<Ranks> join_world(const std::optional<std::string>& shard = {});

/// The same, but it starts MPI without a launcher too, for a program that calls MPI itself.
std::shared_ptr<Ranks> start_world(const std::optional<std::string>& shard = {});

/// Calls MPI_Abort if other ranks are running, and returns otherwise. It is for a rank that must
/// exit without telling them, as `srun` would leave them waiting until the time limit. As a last
/// resort, another thread or a signal handler may call it.
void abort_world(int code);

/// Inside `Ranks::collectively`: throws DeckError unless all ranks have the same text for each of
/// these things, given by their names.
void require_same_job(Ranks& ranks, const std::map<std::string, std::string>& things);

/// Whether a launcher has started this process and others with it, unless STREW_NO_MPI is set.
bool is_one_of_many_tasks();

/// Whether MPI_Finalize was skipped because it shuts HDF5 down, which would crash on some rank.
bool is_world_abandoned();

}  // namespace strew::detail
