#pragma once

// The steps that ranks can share. Each gets this rank's rows of its operands.

#include "framework/batch/registry.hpp"

namespace strew::detail {

Prepared split_index_select(Context& context, const Arguments& a);
Prepared split_index_reduce(Context& context, const Arguments& a);
Prepared split_gather_scatter(Context& context, const Arguments& a);

}  // namespace strew::detail
