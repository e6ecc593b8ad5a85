#pragma once

// The steps whose result size depends on the data.

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

Prepared nonzero_step(Context& context, const Arguments& a);

/// The gradient of `index_select` with `sparse = true`.
Prepared sparse_gradient_step(Context& context, const Arguments& a);

}  // namespace strew::detail
