#pragma once

#include "ops/core/runtime.hpp"

namespace strew::detail {

/// Moves each host thread to its own processor, if the process has exactly one for each, and leaves
/// it free to move again. The scheduler sometimes starts two threads on one processor, where each
/// spends its time slice spinning for the other. Only programs call this, never the operators.
void spread_threads(const Runtime& runtime);

}  // namespace strew::detail
