#pragma once

// The fused operators, for the public functions, plans and decks alike.

#include "ops/links.hpp"

namespace strew::detail {

const char* name_of(Fused op);

/// `source` is the table whose rows are read.
void reduce_links(Context& context, const LinkOperands& operands, const Tensor& destination,
                  const ConstTensor& source, const FusedOptions& options);

/// Only `gather_scatter` has `own`, its input.
void reduce_links_backward(Context& context, const LinkOperands& operands,
                           const Gradients& gradients, const ConstTensor* own,
                           const ConstTensor& source, const ConstTensor& grad,
                           const FusedOptions& options);

/// Returns the number of rows.
int64_t bags_sparse_backward(Context& context, const LinkOperands& operands, const Tensor& rows,
                             const Tensor& sums, const ConstTensor& input, const ConstTensor& grad,
                             const FusedOptions& options);

/// The shape of the result of `segment_reduce` or `embedding_bag`.
Shape segments_shape(Fused op, const ConstTensor& source, const Index& offsets);

/// A plan for the operands of one call.
std::shared_ptr<const Links> plan_links(Context& context, const LinkOperands& operands,
                                        const Shape& destination, const Shape& source,
                                        Bounds bounds);

}  // namespace strew::detail
