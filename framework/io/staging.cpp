#include "framework/io/staging.hpp"

#include "framework/core/host_tensor.hpp"
#include "framework/core/runtime.hpp"
#include "ops/kernels/map/map.hpp"

namespace strew::detail {

ConstTensor staged_on_host(Context& context, const ConstTensor& tensor) {
  context.fence();
  if (tensor.memory() != kernel_memory)
    return packed(Runtime::of(context).in_memory(tensor, Memory::host));
  if (is_row_major(tensor)) return Runtime::of(context).in_memory(tensor, Memory::host);
  const Tensor copy = allocate("strew::packed", tensor.dtype(), tensor.shape(), kernel_memory);
  copy_elements(Runtime::of(context), copy, tensor);
  return staged_on_host(context, copy);
}

void assign_from_host(Context& context, const Tensor& to, const ConstTensor& values) {
  if (to.size() == 0) return;
  if (to.memory() != kernel_memory) return copy_on_host(to, values);
  const ConstTensor moved = Runtime::of(context).in_memory(values, kernel_memory);
  copy_elements(Runtime::of(context), to, moved);
  context.fence();
}

}  // namespace strew::detail
