#pragma once

#include "strew/context.hpp"
#include "strew/gradients.hpp"
#include "strew/index.hpp"
#include "strew/options.hpp"

// docs/operators.md defines what these compute.

namespace strew {

/// result[i][j] = input[index[i][j]][j] for `dim` 0. `result` has the shape of `index`.
void gather(Context& context, const Tensor& result, const ConstTensor& input, int dim,
            const Index& index, const GatherOptions& options = {});

/// result[i][j] = input[index[i]][j] for `dim` 0. `index` has any rank.
void index_select(Context& context, const Tensor& result, const ConstTensor& input, int dim,
                  const Index& index, const GatherOptions& options = {});

/// result = input[indices], by NumPy's rules.
void index(Context& context, const Tensor& result, const ConstTensor& input, const Indices& indices,
           const GatherOptions& options = {});

/// Picks from the flattened input. `result` has the shape of `index`.
void take(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
          const GatherOptions& options = {});

/// ONNX's GatherND: the last dimension of `index` holds coordinates.
void gather_nd(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
               int batch_dims = 0, const GatherOptions& options = {});

/// The vector of the elements where `mask` is true. `input` and `mask` broadcast.
void masked_select(Context& context, const Tensor& result, const ConstTensor& input,
                   const ConstTensor& mask, const GatherOptions& options = {});

/// One int64 row of coordinates for each element that is not zero.
void nonzero(Context& context, const Tensor& result, const ConstTensor& input);

/// The shapes that `result` must have. Counting the entries of a mask blocks.
Shape index_select_shape(const ConstTensor& input, int dim, const Index& index);
Shape index_shape(Context& context, const ConstTensor& input, const Indices& indices);
Shape gather_nd_shape(const ConstTensor& input, const Index& index, int batch_dims = 0);
Shape masked_select_shape(Context& context, const ConstTensor& input, const ConstTensor& mask);
Shape nonzero_shape(Context& context, const ConstTensor& input);
Shape segment_reduce_shape(const ConstTensor& src, const Index& offsets);
Shape embedding_bag_shape(const ConstTensor& input, const Index& offsets);

/// The mirror of `gather`; assigns by default.
void scatter(Context& context, const Tensor& input, int dim, const Index& index,
             const ConstTensor& src, const ScatterOptions& options = {});

/// The mirror of `index_select`; sums by default.
void index_reduce(Context& context, const Tensor& input, int dim, const Index& index,
                  const ConstTensor& src, const ScatterOptions& options = {});

/// The mirror of `index`; assigns by default. `src` broadcasts.
void index_put(Context& context, const Tensor& input, const Indices& indices,
               const ConstTensor& src, const ScatterOptions& options = {});

/// The mirror of `take`; assigns by default.
void put(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
         const ScatterOptions& options = {});

/// The mirror of `gather_nd`; assigns by default.
void scatter_nd(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
                const ScatterOptions& options = {});

/// Assigns the first elements of `src` to those of `input` where `mask` is true.
void masked_scatter(Context& context, const Tensor& input, const ConstTensor& mask,
                    const ConstTensor& src, const ScatterOptions& options = {});

/// Row k of `result` reduces the rows of `src` from offsets[k] to offsets[k + 1] - 1.
void segment_reduce(Context& context, const Tensor& result, const ConstTensor& src,
                    const Index& offsets, const FusedOptions& options = {});

/// `segment_reduce` of weights * input[index], without storing those rows.
void embedding_bag(Context& context, const Tensor& result, const ConstTensor& input,
                   const Index& index, const Index& offsets, const FusedOptions& options = {});

/// `index_reduce` along dimension 0 of weights * src[src_index], without storing those rows.
void gather_scatter(Context& context, const Tensor& input, const Index& index,
                    const ConstTensor& src, const Index& src_index,
                    const FusedOptions& options = {});

/// The sum of all elements, or of the products of two tensors of one shape, in the fixed order.
/// They take the real floating types, round as a result of that type would, and block.
double total(Context& context, const ConstTensor& src);
double dot(Context& context, const ConstTensor& src, const ConstTensor& weights);

}  // namespace strew
