#pragma once

#include "framework/core/runtime.hpp"

namespace strew::detail {

/// Whether the user has set OMP_PROC_BIND or OMP_PLACES. Call it before KokkosScope, which may set
/// the first.
bool user_places_threads();

/// Pins each host thread to its own processor, if the process has exactly one processor per thread.
/// Otherwise the scheduler sometimes puts two threads on one processor, where each spends its time
/// slice spinning for the other. Only programs call this, never the operators.
void bind_threads(const Runtime& runtime);

}  // namespace strew::detail
