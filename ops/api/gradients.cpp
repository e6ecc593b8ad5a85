// The public gradients.

#include "ops/api/fused.hpp"
#include "strew/selector.hpp"

namespace strew {

using namespace detail;

void gather_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                     const ConstTensor& grad, const GatherOptions& options) {
  Selector(Family::gather, index, dim).gather_backward(context, input_grad, grad, options);
}

void index_select_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                           const ConstTensor& grad, const GatherOptions& options) {
  Selector(Family::index_select, index, dim).gather_backward(context, input_grad, grad, options);
}

void index_backward(Context& context, const Tensor& input_grad, const Indices& indices,
                    const ConstTensor& grad, const GatherOptions& options) {
  Selector(Family::index, indices).gather_backward(context, input_grad, grad, options);
}

void take_backward(Context& context, const Tensor& input_grad, const Index& index,
                   const ConstTensor& grad, const GatherOptions& options) {
  Selector(Family::take, index).gather_backward(context, input_grad, grad, options);
}

void gather_nd_backward(Context& context, const Tensor& input_grad, const Index& index,
                        int batch_dims, const ConstTensor& grad, const GatherOptions& options) {
  Selector(Family::gather_nd, index, batch_dims)
      .gather_backward(context, input_grad, grad, options);
}

void masked_select_backward(Context& context, const Tensor& input_grad, const ConstTensor& mask,
                            const ConstTensor& grad, const GatherOptions& options) {
  const Index operand = mask;
  Selector(Family::masked_select, operand).gather_backward(context, input_grad, grad, options);
}

int64_t index_select_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                     int64_t extent, int dim, const Index& index,
                                     const ConstTensor& grad, const GatherOptions& options) {
  return Selector(Family::index_select, index, dim)
      .gather_sparse_backward(context, rows, sums, extent, grad, options);
}

void scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                      int dim, const Index& index, const ConstTensor& src, const ConstTensor& grad,
                      const ScatterOptions& options) {
  Selector(Family::gather, index, dim)
      .reduce_backward(context, gradients, input, src, grad, options);
}

void index_reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                           int dim, const Index& index, const ConstTensor& src,
                           const ConstTensor& grad, const ScatterOptions& options) {
  Selector(Family::index_select, index, dim)
      .reduce_backward(context, gradients, input, src, grad, options);
}

void index_put_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                        const Indices& indices, const ConstTensor& src, const ConstTensor& grad,
                        const ScatterOptions& options) {
  Selector(Family::index, indices).reduce_backward(context, gradients, input, src, grad, options);
}

void put_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                  const Index& index, const ConstTensor& src, const ConstTensor& grad,
                  const ScatterOptions& options) {
  Selector(Family::take, index).reduce_backward(context, gradients, input, src, grad, options);
}

void scatter_nd_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                         const Index& index, const ConstTensor& src, const ConstTensor& grad,
                         const ScatterOptions& options) {
  Selector(Family::gather_nd, index).reduce_backward(context, gradients, input, src, grad, options);
}

void masked_scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                             const ConstTensor& mask, const ConstTensor& src,
                             const ConstTensor& grad, const ScatterOptions& options) {
  const Index operand = mask;
  Selector(Family::masked_select, operand)
      .reduce_backward(context, gradients, input, src, grad, options);
}

void segment_reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& src,
                             const Index& offsets, const ConstTensor& grad,
                             const FusedOptions& options) {
  fused_reduce_backward(context, {Fused::segment_reduce, &offsets}, gradients, nullptr, src, grad,
                        options);
}

void embedding_bag_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                            const Index& index, const Index& offsets, const ConstTensor& grad,
                            const FusedOptions& options) {
  fused_reduce_backward(context, {Fused::embedding_bag, &offsets, &index}, gradients, nullptr,
                        input, grad, options);
}

int64_t embedding_bag_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                      const ConstTensor& input, const Index& index,
                                      const Index& offsets, const ConstTensor& grad,
                                      const FusedOptions& options) {
  return bags_sparse_backward(context, {Fused::embedding_bag, &offsets, &index}, rows, sums, input,
                              grad, options);
}

void gather_scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                             const Index& index, const ConstTensor& src, const Index& src_index,
                             const ConstTensor& grad, const FusedOptions& options) {
  fused_reduce_backward(context, {Fused::gather_scatter, &index, &src_index}, gradients, &input,
                        src, grad, options);
}

}  // namespace strew
