#pragma once

#include "framework/mpi/ranks.hpp"

namespace strew::detail {

/// The ranks that a launcher has started, or else this process alone. MPI ends with the last copy.
std::shared_ptr<Ranks> join_world();

}  // namespace strew::detail
