#pragma once

// The steps that can be split over MPI ranks, using the distributed plans. Needs STREW_MPI.

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

/// The step that works on this rank's rows of each operand; empty if the operator has none.
Operator::Prepare split_step_of(std::string_view op);

}  // namespace strew::detail
