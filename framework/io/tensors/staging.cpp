#include "framework/io/tensors/staging.hpp"

#include "ops/core/copy.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/runtime.hpp"

namespace strew::detail {

namespace {

/// Any context can read and write host memory.
bool is_for_kernels(const Runtime& runtime, const ConstTensor& tensor) {
  const std::string_view why = runtime.why_unreachable(tensor.data(), tensor.memory());
  if (!why.empty() && tensor.memory() != Memory::host && tensor.size() > 0)
    reject("the View is ", why);
  return why.empty();
}

ConstTensor staged_on_host(const Runtime& runtime, const ConstTensor& tensor) {
  runtime.fence();
  if (!is_for_kernels(runtime, tensor)) return packed(tensor);
  if (is_row_major(tensor)) return runtime.in_memory(tensor, Memory::host);
  const Tensor copy = allocate("strew::packed", tensor.dtype(), tensor.shape(), runtime.site());
  copy_elements(runtime, copy, tensor);
  return staged_on_host(runtime, copy);
}

}  // namespace

void for_each_part(const ConstTensor& tensor,
                   const std::function<void(const Window&, const ConstTensor&)>& visit) {
  constexpr int64_t block_bytes = int64_t{16} << 20;
  const Shape shape = at_least_1d(tensor.shape());
  const Window whole{shape, at_least_1d(tensor.strides())};
  for_each_block(shape, block_bytes / tensor.element_bytes(), [&](const Window& block) {
    const Box box{coordinates(shape, block.offset), filled_shape(shape.rank(), 1), block.shape};
    visit(block, apply_window(tensor, boxed(whole, box)));
  });
}

void for_each_staged_part(const Runtime& runtime, const ConstTensor& tensor,
                          const std::function<void(const Window&, const ConstTensor&)>& visit) {
  for_each_part(tensor, [&](const Window& block, const ConstTensor& part) {
    visit(block, staged_on_host(runtime, part));
  });
}

void assign_from_host(Context& context, const Tensor& to, const ConstTensor& values) {
  const Runtime& runtime = Runtime::of(context);
  if (to.size() == 0) return;
  if (!is_for_kernels(runtime, to)) return copy_on_host(to, values);
  // An mdspan may not say where it is.
  const ConstTensor on_host(values.data(), values.dtype(), values.shape(), values.strides(),
                            Memory::host, {}, values.element_bytes());
  const ConstTensor moved = runtime.in_memory(on_host, runtime.memory());
  copy_elements(runtime, to, moved);
  runtime.fence();
}

}  // namespace strew::detail
