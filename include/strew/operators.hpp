#pragma once

#include "strew/context.hpp"
#include "strew/gradients.hpp"
#include "strew/index.hpp"
#include "strew/options.hpp"

/// \file
/// The gathers, the scatters and the fused operators. docs/operators.md has their exact rules.
///
/// The operand that is written comes first, and the caller allocates it. Calls are ordered on the
/// context's execution space instance; fence the context before reading a result, even if the
/// call "blocks", since its last kernel may still be running. A bad operand throws ArgumentError,
/// and an index that is out of range throws IndexError.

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

/// result[i] = input.flat[index[i]], flattened in row-major order. `result` has the shape of
/// `index`.
void take(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
          const GatherOptions& options = {});

/// ONNX's GatherND: the last dimension of `index` holds coordinates.
void gather_nd(Context& context, const Tensor& result, const ConstTensor& input, const Index& index,
               int batch_dims = 0, const GatherOptions& options = {});

/// result = input[mask]: a vector of the elements where `mask` is true. `input` and `mask`
/// broadcast against each other.
void masked_select(Context& context, const Tensor& result, const ConstTensor& input,
                   const ConstTensor& mask, const GatherOptions& options = {});

/// Writes the coordinates of each nonzero element of `input` as one row of the int64 `result`. -0
/// is zero, and NaN is not.
void nonzero(Context& context, const Tensor& result, const ConstTensor& input);

/// Writes the bucket of each element of `input` to the int64 `result`: the number of `boundaries`
/// below it, or all of them for a NaN. The two may have any real types. Two integers are compared
/// exactly, and an integer and a float as float64. Throws ArgumentError if the vector `boundaries`
/// decreases anywhere or holds a NaN. It blocks.
void bucketize(Context& context, const Tensor& result, const ConstTensor& input,
               const ConstTensor& boundaries, const BucketizeOptions& options = {});

/// Finds the distinct values of the integers `input`, and returns their number. They go to the
/// start of the vector `values` in ascending order, and how often each occurs to the start of
/// `counts`. `inverse` has the shape of `input`, and gets each element's position in `values`.
/// `values` has the type of `input`, and the other two any integer type that can hold its size.
/// Vectors as long as `input` always have room. It blocks.
std::int64_t unique(Context& context, const Tensor& values, const Tensor& inverse,
                    const Tensor& counts, const ConstTensor& input);

/// A stable sort of a vector of integers: writes the permutation for which keys[order[i]] ascends.
/// `order` may have any integer type that can hold the positions. It blocks.
void argsort(Context& context, const Tensor& order, const ConstTensor& keys);

///@{
/// The shape that each operator's `result` must have. Those that take a context block if they have
/// to count the true elements of a mask, or the nonzeros.
Shape index_select_shape(const ConstTensor& input, int dim, const Index& index);
Shape index_shape(Context& context, const ConstTensor& input, const Indices& indices);
Shape gather_nd_shape(const ConstTensor& input, const Index& index, int batch_dims = 0);
Shape masked_select_shape(Context& context, const ConstTensor& input, const ConstTensor& mask);
Shape nonzero_shape(Context& context, const ConstTensor& input);
Shape bucketize_shape(const ConstTensor& input, const ConstTensor& boundaries);
Shape segment_reduce_shape(const ConstTensor& src, const Index& offsets);
Shape embedding_bag_shape(const ConstTensor& input, const Index& offsets);
///@}

/// Updates input[index[i][j]][j] with src[i][j], for `dim` 0: the mirror of `gather`. Like every
/// scatter, it updates `input` in place as `options.reduce` says. The default is to assign.
void scatter(Context& context, const Tensor& input, int dim, const Index& index,
             const ConstTensor& src, const ScatterOptions& options = {});

/// Updates input[index[i]][j] with src[i][j], for `dim` 0: the mirror of `index_select`. The
/// default is to sum.
void index_reduce(Context& context, const Tensor& input, int dim, const Index& index,
                  const ConstTensor& src, const ScatterOptions& options = {});

/// Updates input[indices] with `src`, which broadcasts: the mirror of `index`. The default is to
/// assign; PyTorch's `accumulate=True` is Reduce::sum.
void index_put(Context& context, const Tensor& input, const Indices& indices,
               const ConstTensor& src, const ScatterOptions& options = {});

/// Updates input.flat[index[i]] with src[i]: the mirror of `take`. The default is to assign.
void put(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
         const ScatterOptions& options = {});

/// ONNX's ScatterND: the mirror of `gather_nd`. The default is to assign.
void scatter_nd(Context& context, const Tensor& input, const Index& index, const ConstTensor& src,
                const ScatterOptions& options = {});

/// Assigns the first elements of `src`, in order, to the elements of `input` where `mask` is true.
void masked_scatter(Context& context, const Tensor& input, const ConstTensor& mask,
                    const ConstTensor& src, const ScatterOptions& options = {});

/// Row k of `result` is the reduction of the rows of `src` from offsets[k] to offsets[k + 1] - 1.
/// `offsets` has one more entry than `result` has rows. An empty segment gives 0. It takes no
/// `weights`.
void segment_reduce(Context& context, const Tensor& result, const ConstTensor& src,
                    const Index& offsets, const FusedOptions& options = {});

/// `segment_reduce` of options.weights * input[index], without storing the gathered rows. An
/// `index` of any rank is read in row-major order, and `offsets` ends with its size.
void embedding_bag(Context& context, const Tensor& result, const ConstTensor& input,
                   const Index& index, const Index& offsets, const FusedOptions& options = {});

/// `index_reduce` along dimension 0 of options.weights * src[src_index], without storing the
/// gathered rows. This is message passing along the edges src_index[i] -> index[i] of a graph.
void gather_scatter(Context& context, const Tensor& input, const Index& index,
                    const ConstTensor& src, const Index& src_index,
                    const FusedOptions& options = {});

///@{
/// The sum of all elements, and the dot product of two tensors of one shape. In fixed order, the
/// terms form one list in row-major order. They take the real floating types, round the result to
/// the operands' type, and block.
double total(Context& context, const ConstTensor& src, const TotalOptions& options = {});
double dot(Context& context, const ConstTensor& src, const ConstTensor& weights,
           const TotalOptions& options = {});
///@}

}  // namespace strew
