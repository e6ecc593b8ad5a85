#pragma once

// The steps of the fused operators. Each serves the operator, or its gradients if the step has
// `grad`.

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

Prepared segment_reduce_step(Context& context, const Arguments& a);
Prepared embedding_bag_step(Context& context, const Arguments& a);
Prepared gather_scatter_step(Context& context, const Arguments& a);

}  // namespace strew::detail
