#pragma once

#include "framework/core/runtime.hpp"

namespace strew::detail {

/// Whether the environment places the threads. Ask before Kokkos starts, which changes it.
bool user_places_threads();

/// Binds each host thread to a processor of its own, if there are just as many threads as the
/// process has processors. Left alone, the system at times wakes two on the same one, where each
/// spins away its time slice waiting for the other. For programs; the operators never call it.
void bind_threads(const Runtime& runtime);

}  // namespace strew::detail
