#pragma once

#include <cstdint>
#include <optional>

#include "strew/context.hpp"
#include "strew/index.hpp"
#include "strew/options.hpp"

// Each takes the operands and options of its operator, and `grad`, the gradient of its result.

namespace strew {

/// These overwrite `input_grad`, which has the shape of the gather's input.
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

/// The rows of `index_select_backward` that `index` names, for an input with `extent` rows along
/// `dim`. Returns their count, and writes their rising numbers to the first entries of the integer
/// vector `rows`, and their values to the first rows of `sums`.
std::int64_t index_select_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                          std::int64_t extent, int dim, const Index& index,
                                          const ConstTensor& grad,
                                          const GatherOptions& options = {});

/// The gradients to compute. Each has the shape and type of its operand, and is overwritten.
struct Gradients {
  std::optional<Tensor> input{};
  std::optional<Tensor> src{};
  std::optional<Tensor> weights{};
};

/// `input` is what the destination held before the update.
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

void segment_reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& src,
                             const Index& offsets, const ConstTensor& grad,
                             const FusedOptions& options = {});
void embedding_bag_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                            const Index& index, const Index& offsets, const ConstTensor& grad,
                            const FusedOptions& options = {});

/// The rows of the gradient of `input` that `index` names, as in `index_select_sparse_backward`.
std::int64_t embedding_bag_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                           const ConstTensor& input, const Index& index,
                                           const Index& offsets, const ConstTensor& grad,
                                           const FusedOptions& options = {});

void gather_scatter_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                             const Index& index, const ConstTensor& src, const Index& src_index,
                             const ConstTensor& grad, const FusedOptions& options = {});

}  // namespace strew
