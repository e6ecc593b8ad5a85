#pragma once

// The implementation that all gathers and scatters share. The public operators and plans call it
// with a `Select`, which is what sets them apart.

#include <functional>

#include "ops/selection/selection.hpp"

namespace strew::detail {

/// Makes an operator's selection from a table of the given shape.
using Select = std::function<Selection(const Call& call, const Shape& table)>;

// These capture their arguments by reference, so the arguments must outlive the returned function.
Select by_elements(const int& dim, const Index& index);
Select by_slices(const int& dim, const Index& index);
Select by_subscript(const Indices& indices);
Select by_flat_index(const Index& index);
Select by_tuples(const Index& index, const int& batch_dims);
Select by_mask(const ConstTensor& mask, bool table_broadcasts);

Shape selected_shape(const char* name, Context& context, const Shape& table, const Select& select);

void gather_by(const char* name, Context& context, const Tensor& result, const ConstTensor& input,
               const Select& select, const GatherOptions& options);
void gather_backward_by(const char* name, Context& context, const Tensor& input_grad,
                        const Select& select, const ConstTensor& grad,
                        const GatherOptions& options);

/// `select` picks slices along `dim`. Returns the number of rows.
int64_t sparse_backward_by(const char* name, Context& context, const Tensor& rows,
                           const Tensor& sums, int64_t extent, int dim, const Select& select,
                           const ConstTensor& grad, const GatherOptions& options);

/// How the shape of `src`, unless it is a scalar, must relate to the selection's: at least as large
/// in each dimension, equal, broadcastable, or with at least as many elements.
enum class SourceShape : std::uint8_t { leading_corner, same_shape, broadcast, first_elements };

/// What distinguishes one scatter operator from another, apart from its selection.
struct ScatterSpec {
  const char* name;
  const char* backward_name;
  Reduce default_reduce;
  SourceShape fit;
};

namespace scatter_spec {
inline constexpr ScatterSpec scatter{"scatter", "scatter_backward", Reduce::assign,
                                     SourceShape::leading_corner};
inline constexpr ScatterSpec index_reduce{"index_reduce", "index_reduce_backward", Reduce::sum,
                                          SourceShape::same_shape};
inline constexpr ScatterSpec index_put{"index_put", "index_put_backward", Reduce::assign,
                                       SourceShape::broadcast};
inline constexpr ScatterSpec put{"put", "put_backward", Reduce::assign, SourceShape::same_shape};
inline constexpr ScatterSpec scatter_nd{"scatter_nd", "scatter_nd_backward", Reduce::assign,
                                        SourceShape::same_shape};
inline constexpr ScatterSpec masked_scatter{"masked_scatter", "masked_scatter_backward",
                                            Reduce::assign, SourceShape::first_elements};
}  // namespace scatter_spec

void scatter_by(const ScatterSpec& op, Context& context, const Tensor& input, const Select& select,
                const ConstTensor& src, const ScatterOptions& options);
void scatter_backward_by(const ScatterSpec& op, Context& context, const Gradients& gradients,
                         const ConstTensor& input, const Select& select, const ConstTensor& src,
                         const ConstTensor& grad, const ScatterOptions& options);

}  // namespace strew::detail
