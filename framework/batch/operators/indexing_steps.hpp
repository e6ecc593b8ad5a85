#pragma once

// The steps of the gathers, the scatters and the fused operators. Each serves its operator or, if
// the step has `grad`, the operator's gradients.

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

Prepared gather_step(Family family, Context& context, const Arguments& a);
/// For a scatter or a fused operator.
Prepared reduce_step(Family family, Context& context, const Arguments& a);
Prepared nonzero_step(Context& context, const Arguments& a);

}  // namespace strew::detail
