// The gathers and their gradients.

#include "framework/core/layout.hpp"
#include "framework/core/names.hpp"
#include "ops/lowering.hpp"

namespace strew {
namespace {

using namespace detail;

template <class Select, class... Operands>
void forward(const char* name, Context& context, const Tensor& result, const ConstTensor& input,
             const GatherOptions& options, Select select, const Operands&... operands) {
  as_operator(name, [&] {
    const Call call(context, result, "result");
    const ConstTensor table = call.values(input, "input");
    run_gather(call, select(call, table, operands...), table, options);
  });
}

template <class Select, class... Operands>
void backward(const char* name, Context& context, const Tensor& input_grad, const ConstTensor& grad,
              const GatherOptions& options, Select select, const Operands&... operands) {
  as_operator(name, [&] {
    const Call call(context, input_grad, "the gradient of input");
    if (!is_real_float(input_grad.dtype())) {
      reject("only real floating types have gradients, and input is ", name_of(input_grad.dtype()));
    }
    const Selection selection = select(call, input_grad, operands...);
    if (grad.shape() != selection.shape) {
      reject("grad has shape ", grad.shape(), ", but must have that of the result, ",
             selection.shape);
    }
    run_scatter(call, selection, call.values(grad, "grad"),
                {Reduce::sum, Own::zero, options.bounds, options.order, options.strategy});
  });
}

}  // namespace

void gather(Context& context, const Tensor& result, const ConstTensor& input, int dim,
            const Index& index, const GatherOptions& options) {
  forward("gather", context, result, input, options, select_elements, dim, index);
}

void index_select(Context& context, const Tensor& result, const ConstTensor& input, int dim,
                  const Index& index, const GatherOptions& options) {
  forward("index_select", context, result, input, options, select_slices, dim, index);
}

void index(Context& context, const Tensor& result, const ConstTensor& input, const Indices& indices,
           const GatherOptions& options) {
  forward("index", context, result, input, options, select_advanced, indices);
}

Shape index_select_shape(const ConstTensor& input, int dim, const Index& index) {
  return as_operator("index_select", [&] { return shape_of_slices(input, dim, index.values()); });
}

Shape index_shape(Context& context, const ConstTensor& input, const Indices& indices) {
  return as_operator("index", [&] {
    const Tensor nothing;
    return select_advanced(Call(context, nothing, "result"), input, indices).shape;
  });
}

void gather_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                     const ConstTensor& grad, const GatherOptions& options) {
  backward("gather_backward", context, input_grad, grad, options, select_elements, dim, index);
}

void index_select_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                           const ConstTensor& grad, const GatherOptions& options) {
  backward("index_select_backward", context, input_grad, grad, options, select_slices, dim, index);
}

void index_backward(Context& context, const Tensor& input_grad, const Indices& indices,
                    const ConstTensor& grad, const GatherOptions& options) {
  backward("index_backward", context, input_grad, grad, options, select_advanced, indices);
}

}  // namespace strew
