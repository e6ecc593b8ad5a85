#pragma once

// The steps that MPI ranks can share, through the distributed plans. Built only with STREW_MPI.

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

/// The step that works on this rank's rows of each operand; empty if the operator has none.
Operator::Prepare split_step_of(std::string_view op);

}  // namespace strew::detail
