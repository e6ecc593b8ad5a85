#pragma once

// Staging between a tensor of any layout and memory space, and the packed rows of a file. It works
// in blocks, so that no array is ever in memory twice.

#include "ops/core/runtime.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {

/// Cuts a tensor into consecutive blocks of some megabytes. `block` is each one's window onto a
/// row-major array of the tensor's shape, and `part` the tensor's own elements there.
void for_each_part(const ConstTensor& tensor,
                   const std::function<void(const Window& block, const ConstTensor& part)>& visit);

/// The same, but each part is row-major in host memory, after all earlier work of the context.
void for_each_staged_part(
    const Runtime& runtime, const ConstTensor& tensor,
    const std::function<void(const Window& block, const ConstTensor& part)>& visit);

/// Copies host values to a tensor of their shape and type, and waits for that.
void assign_from_host(Context& context, const Tensor& to, const ConstTensor& values);

}  // namespace strew::detail
