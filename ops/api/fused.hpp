#pragma once

// The fused operators, for the public functions and plans alike.

#include "ops/selection/fused_indices.hpp"

namespace strew::detail {

/// `source` is the table whose rows are read.
void fused_reduce(Context& context, const FusedOperands& operands, const Tensor& destination,
                  const ConstTensor& source, const FusedOptions& options);

/// `own` is the `input` of `gather_scatter`, and null for the other operators.
void fused_reduce_backward(Context& context, const FusedOperands& operands,
                           const Gradients& gradients, const ConstTensor* own,
                           const ConstTensor& source, const ConstTensor& grad,
                           const FusedOptions& options);

/// Implements `embedding_bag_sparse_backward`. Returns the number of rows written.
int64_t bags_sparse_backward(Context& context, const FusedOperands& operands, const Tensor& rows,
                             const Tensor& sums, const ConstTensor& input, const ConstTensor& grad,
                             const FusedOptions& options);

/// The shape of the result of `segment_reduce` or `embedding_bag`.
Shape segments_shape(Fused op, const ConstTensor& source, const Index& offsets);

}  // namespace strew::detail
