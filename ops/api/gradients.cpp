// The public gradients.

#include "ops/api/fused.hpp"
#include "ops/api/indexing.hpp"

namespace strew {

using namespace detail;

void gather_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                     const ConstTensor& grad, const GatherOptions& options) {
  gather_backward_by("gather_backward", context, input_grad, by_elements(dim, index), grad,
                     options);
}

void index_select_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                           const ConstTensor& grad, const GatherOptions& options) {
  gather_backward_by("index_select_backward", context, input_grad, by_slices(dim, index), grad,
                     options);
}

void index_backward(Context& context, const Tensor& input_grad, const Indices& indices,
                    const ConstTensor& grad, const GatherOptions& options) {
  gather_backward_by("index_backward", context, input_grad, by_subscript(indices), grad, options);
}

void take_backward(Context& context, const Tensor& input_grad, const Index& index,
                   const ConstTensor& grad, const GatherOptions& options) {
  gather_backward_by("take_backward", context, input_grad, by_flat_index(index), grad, options);
}

void gather_nd_backward(Context& context, const Tensor& input_grad, const Index& index,
                        int batch_dims, const ConstTensor& grad, const GatherOptions& options) {
  gather_backward_by("gather_nd_backward", context, input_grad, by_tuples(index, batch_dims), grad,
                     options);
}

void masked_select_backward(Context& context, const Tensor& input_grad, const ConstTensor& mask,
                            const ConstTensor& grad, const GatherOptions& options) {
  gather_backward_by("masked_select_backward", context, input_grad, by_mask(mask, true), grad,
                     options);
}

int64_t index_select_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                     int64_t extent, int dim, const Index& index,
                                     const ConstTensor& grad, const GatherOptions& options) {
  return sparse_backward_by("index_select_sparse_backward", context, rows, sums, extent, dim,
                            by_slices(dim, index), grad, options);
}

void scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                      int dim, const Index& index, const ConstTensor& src, const ConstTensor& grad,
                      const ScatterOptions& options) {
  scatter_backward_by(scatter_spec::scatter, context, gradients, input, by_elements(dim, index),
                      src, grad, options);
}

void index_reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                           int dim, const Index& index, const ConstTensor& src,
                           const ConstTensor& grad, const ScatterOptions& options) {
  scatter_backward_by(scatter_spec::index_reduce, context, gradients, input, by_slices(dim, index),
                      src, grad, options);
}

void index_put_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                        const Indices& indices, const ConstTensor& src, const ConstTensor& grad,
                        const ScatterOptions& options) {
  scatter_backward_by(scatter_spec::index_put, context, gradients, input, by_subscript(indices),
                      src, grad, options);
}

void put_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                  const Index& index, const ConstTensor& src, const ConstTensor& grad,
                  const ScatterOptions& options) {
  scatter_backward_by(scatter_spec::put, context, gradients, input, by_flat_index(index), src, grad,
                      options);
}

void scatter_nd_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                         const Index& index, const ConstTensor& src, const ConstTensor& grad,
                         const ScatterOptions& options) {
  scatter_backward_by(scatter_spec::scatter_nd, context, gradients, input, by_tuples(index, 0), src,
                      grad, options);
}

void masked_scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                             const ConstTensor& mask, const ConstTensor& src,
                             const ConstTensor& grad, const ScatterOptions& options) {
  scatter_backward_by(scatter_spec::masked_scatter, context, gradients, input, by_mask(mask, false),
                      src, grad, options);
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
