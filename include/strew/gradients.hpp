#pragma once

#include <cstdint>
#include <optional>

#include "strew/context.hpp"
#include "strew/index.hpp"
#include "strew/options.hpp"

/// \file
/// The backward pass of each operator, for the real floating types. NAME_backward takes the indices
/// and options of NAME, and `grad`, the gradient of its result. docs/operators.md has the formulas.
/// The option `winners` is ignored. As in the forward pass, a fused operator does not store a
/// gathered row for each index.

namespace strew {

///@{
/// The gradients of the gathers. Each overwrites `input_grad`, which has the shape of the gather's
/// input, with the sum of the `grad` values that belong to each element.
void gather_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                     const ConstTensor& grad, const GatherOptions& options = {});
void index_select_backward(Context& context, const Tensor& input_grad, int dim, const Index& index,
                           const ConstTensor& grad, const GatherOptions& options = {});
void index_backward(Context& context, const Tensor& input_grad, const Indices& indices,
                    const ConstTensor& grad, const GatherOptions& options = {});
void take_backward(Context& context, const Tensor& input_grad, const Index& index,
                   const ConstTensor& grad, const GatherOptions& options = {});
void gather_nd_backward(Context& context, const Tensor& input_grad, const Index& index,
                        int batch_dims, const ConstTensor& grad, const GatherOptions& options = {});
void masked_select_backward(Context& context, const Tensor& input_grad, const ConstTensor& mask,
                            const ConstTensor& grad, const GatherOptions& options = {});
///@}

/// A sparse `index_select_backward`: computes only the rows of the gradient that occur in `index`,
/// for an input with `extent` rows along `dim`. Writes their row numbers, ascending and counted
/// from 0, to the start of the integer vector `rows`, and their gradients to the first rows of
/// `sums`. Room for one row per index is always enough. Blocks, and returns the number of rows. The
/// sums have the bits of the dense gradient, but time and memory do not depend on `extent`.
std::int64_t index_select_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                          std::int64_t extent, int dim, const Index& index,
                                          const ConstTensor& grad,
                                          const GatherOptions& options = {});

/// Where to write the gradient of each operand; those left unset are not computed. Each has the
/// shape and type of its operand, and is overwritten.
struct Gradients {
  std::optional<Tensor> input{};
  std::optional<Tensor> src{};
  std::optional<Tensor> weights{};
};

///@{
/// The gradients of the scatters. `input` must hold the destination's values from before the
/// scatter. An element of `input` that got no contribution passes on its `grad`, even without
/// `include_self`.
void scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                      int dim, const Index& index, const ConstTensor& src, const ConstTensor& grad,
                      const ScatterOptions& options = {});
void index_reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                           int dim, const Index& index, const ConstTensor& src,
                           const ConstTensor& grad, const ScatterOptions& options = {});
void index_put_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                        const Indices& indices, const ConstTensor& src, const ConstTensor& grad,
                        const ScatterOptions& options = {});
void put_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                  const Index& index, const ConstTensor& src, const ConstTensor& grad,
                  const ScatterOptions& options = {});
void scatter_nd_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                         const Index& index, const ConstTensor& src, const ConstTensor& grad,
                         const ScatterOptions& options = {});
void masked_scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                             const ConstTensor& mask, const ConstTensor& src,
                             const ConstTensor& grad, const ScatterOptions& options = {});
///@}

/// Writes `gradients.src`.
void segment_reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& src,
                             const Index& offsets, const ConstTensor& grad,
                             const FusedOptions& options = {});
/// Writes `gradients.input` and `gradients.weights`.
void embedding_bag_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                            const Index& index, const Index& offsets, const ConstTensor& grad,
                            const FusedOptions& options = {});

/// The gradient of `input` for only the rows that occur in `index`. `rows`, `sums` and the return
/// value are as in `index_select_sparse_backward`.
std::int64_t embedding_bag_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                           const ConstTensor& input, const Index& index,
                                           const Index& offsets, const ConstTensor& grad,
                                           const FusedOptions& options = {});

/// `input` must hold the destination's values from before `gather_scatter`.
void gather_scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                             const Index& index, const ConstTensor& src, const Index& src_index,
                             const ConstTensor& grad, const FusedOptions& options = {});

}  // namespace strew
