// The public operators.

#include "ops/api/fused.hpp"
#include "ops/api/indexing.hpp"

namespace strew {

using namespace detail;

void gather(Context& context, const Tensor& result, const ConstTensor& input, int dim,
            const Index& index, const GatherOptions& options) {
  gather_by("gather", context, result, input, by_elements(dim, index), options);
}

void index_select(Context& context, const Tensor& result, const ConstTensor& input, int dim,
                  const Index& index, const GatherOptions& options) {
  gather_by("index_select", context, result, input, by_slices(dim, index), options);
}

void index(Context& context, const Tensor& result, const ConstTensor& input, const Indices& indices,
           const GatherOptions& options) {
  gather_by("index", context, result, input, by_subscript(indices), options);
}

void take(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
          const GatherOptions& options) {
  gather_by("take", context, result, input, by_flat_index(index), options);
}

void gather_nd(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
               int batch_dims, const GatherOptions& options) {
  gather_by("gather_nd", context, result, input, by_tuples(index, batch_dims), options);
}

void masked_select(Context& context, const Tensor& result, const ConstTensor& input,
                   const ConstTensor& mask, const GatherOptions& options) {
  gather_by("masked_select", context, result, input, by_mask(mask, true), options);
}

Shape index_select_shape(const ConstTensor& input, int dim, const Index& index) {
  return as_operator("index_select",
                     [&] { return shape_of_slices(input.shape(), dim, index.values().shape()); });
}

Shape index_shape(Context& context, const ConstTensor& input, const Indices& indices) {
  return selected_shape("index", context, input.shape(), by_subscript(indices));
}

Shape gather_nd_shape(const ConstTensor& input, const Index& index, int batch_dims) {
  return as_operator("gather_nd", [&] {
    return shape_of_tuples(input.shape(), index.values().shape(), batch_dims);
  });
}

Shape masked_select_shape(Context& context, const ConstTensor& input, const ConstTensor& mask) {
  return selected_shape("masked_select", context, input.shape(), by_mask(mask, true));
}

Shape segment_reduce_shape(const ConstTensor& src, const Index& offsets) {
  return segments_shape(Fused::segment_reduce, src, offsets);
}

Shape embedding_bag_shape(const ConstTensor& input, const Index& offsets) {
  return segments_shape(Fused::embedding_bag, input, offsets);
}

void scatter(Context& context, const Tensor& input, int dim, const Index& index,
             const ConstTensor& src, const ScatterOptions& options) {
  scatter_by(scatter_spec::scatter, context, input, by_elements(dim, index), src, options);
}

void index_reduce(Context& context, const Tensor& input, int dim, const Index& index,
                  const ConstTensor& src, const ScatterOptions& options) {
  scatter_by(scatter_spec::index_reduce, context, input, by_slices(dim, index), src, options);
}

void index_put(Context& context, const Tensor& input, const Indices& indices,
               const ConstTensor& src, const ScatterOptions& options) {
  scatter_by(scatter_spec::index_put, context, input, by_subscript(indices), src, options);
}

void put(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
         const ScatterOptions& options) {
  scatter_by(scatter_spec::put, context, input, by_flat_index(index), src, options);
}

void scatter_nd(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
                const ScatterOptions& options) {
  scatter_by(scatter_spec::scatter_nd, context, input, by_tuples(index, 0), src, options);
}

void masked_scatter(Context& context, const Tensor& input, const ConstTensor& mask,
                    const ConstTensor& src, const ScatterOptions& options) {
  scatter_by(scatter_spec::masked_scatter, context, input, by_mask(mask, false), src, options);
}

void segment_reduce(Context& context, const Tensor& result, const ConstTensor& src,
                    const Index& offsets, const FusedOptions& options) {
  fused_reduce(context, {Fused::segment_reduce, &offsets}, result, src, options);
}

void embedding_bag(Context& context, const Tensor& result, const ConstTensor& input,
                   const Index& index, const Index& offsets, const FusedOptions& options) {
  fused_reduce(context, {Fused::embedding_bag, &offsets, &index}, result, input, options);
}

void gather_scatter(Context& context, const Tensor& input, const Index& index,
                    const ConstTensor& src, const Index& src_index, const FusedOptions& options) {
  fused_reduce(context, {Fused::gather_scatter, &index, &src_index}, input, src, options);
}

}  // namespace strew
