// The public operators.

#include "ops/api/fused.hpp"
#include "strew/selector.hpp"

namespace strew {

using namespace detail;

void gather(Context& context, const Tensor& result, const ConstTensor& input, int dim,
            const Index& index, const GatherOptions& options) {
  Selector(Family::gather, index, dim).gather(context, result, input, options);
}

void index_select(Context& context, const Tensor& result, const ConstTensor& input, int dim,
                  const Index& index, const GatherOptions& options) {
  Selector(Family::index_select, index, dim).gather(context, result, input, options);
}

void index(Context& context, const Tensor& result, const ConstTensor& input, const Indices& indices,
           const GatherOptions& options) {
  Selector(Family::index, indices).gather(context, result, input, options);
}

void take(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
          const GatherOptions& options) {
  Selector(Family::take, index).gather(context, result, input, options);
}

void gather_nd(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
               int batch_dims, const GatherOptions& options) {
  Selector(Family::gather_nd, index, batch_dims).gather(context, result, input, options);
}

void masked_select(Context& context, const Tensor& result, const ConstTensor& input,
                   const ConstTensor& mask, const GatherOptions& options) {
  const Index operand = mask;
  Selector(Family::masked_select, operand).gather(context, result, input, options);
}

Shape index_select_shape(const ConstTensor& input, int dim, const Index& index) {
  return as_operator("index_select",
                     [&] { return shape_of_slices(input.shape(), dim, index.values().shape()); });
}

Shape index_shape(Context& context, const ConstTensor& input, const Indices& indices) {
  return Selector(Family::index, indices).result_shape(context, input);
}

Shape gather_nd_shape(const ConstTensor& input, const Index& index, int batch_dims) {
  return as_operator("gather_nd", [&] {
    return shape_of_tuples(input.shape(), index.values().shape(), batch_dims);
  });
}

Shape masked_select_shape(Context& context, const ConstTensor& input, const ConstTensor& mask) {
  const Index operand = mask;
  return Selector(Family::masked_select, operand).result_shape(context, input);
}

Shape segment_reduce_shape(const ConstTensor& src, const Index& offsets) {
  return segments_shape(Fused::segment_reduce, src, offsets);
}

Shape embedding_bag_shape(const ConstTensor& input, const Index& offsets) {
  return segments_shape(Fused::embedding_bag, input, offsets);
}

void scatter(Context& context, const Tensor& input, int dim, const Index& index,
             const ConstTensor& src, const ScatterOptions& options) {
  Selector(Family::gather, index, dim).reduce(context, input, src, options);
}

void index_reduce(Context& context, const Tensor& input, int dim, const Index& index,
                  const ConstTensor& src, const ScatterOptions& options) {
  Selector(Family::index_select, index, dim).reduce(context, input, src, options);
}

void index_put(Context& context, const Tensor& input, const Indices& indices,
               const ConstTensor& src, const ScatterOptions& options) {
  Selector(Family::index, indices).reduce(context, input, src, options);
}

void put(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
         const ScatterOptions& options) {
  Selector(Family::take, index).reduce(context, input, src, options);
}

void scatter_nd(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
                const ScatterOptions& options) {
  Selector(Family::gather_nd, index).reduce(context, input, src, options);
}

void masked_scatter(Context& context, const Tensor& input, const ConstTensor& mask,
                    const ConstTensor& src, const ScatterOptions& options) {
  const Index operand = mask;
  Selector(Family::masked_select, operand).reduce(context, input, src, options);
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
