#pragma once

// Between a caller's tensor, of any layout and in any memory, and the packed rows of a file.

#include "strew/context.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

/// Row-major in host memory, after all earlier work of the context. It may be the tensor itself.
ConstTensor staged_on_host(Context& context, const ConstTensor& tensor);

/// Copies host values to a tensor of their shape and type, and waits for that.
void assign_from_host(Context& context, const Tensor& to, const ConstTensor& values);

}  // namespace strew::detail
