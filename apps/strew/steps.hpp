#pragma once

// For each kind of operator: allocating a step's results, making its plan, and binding its call.

#include "framework/batch/registry.hpp"
#include "ops/fused.hpp"
#include "ops/indexing.hpp"

namespace strew::detail {

using Selector = Select (*)(const Arguments&);

Prepared gather_step(const char* name, Selector selector, Context& context, const Arguments& a);
Prepared gather_backward_step(const char* name, Selector selector, Context& context,
                              const Arguments& a);
Prepared nonzero_step(Context& context, const Arguments& a);

Prepared scatter_step(const Mirror& op, Selector selector, Context& context, const Arguments& a);
Prepared scatter_backward_step(const Mirror& op, Selector selector, Context& context,
                               const Arguments& a);

Prepared fused_step(Fused op, Context& context, const Arguments& a);
Prepared fused_backward_step(Fused op, Context& context, const Arguments& a);

}  // namespace strew::detail
