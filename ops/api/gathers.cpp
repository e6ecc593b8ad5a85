// The gathers and their gradients.

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/group/regroup.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/opaque.hpp"
#include "strew/selector.hpp"

namespace strew {

using namespace detail;

void Selector::gather(Context& context, const Tensor& result, const ConstTensor& input,
                      const GatherOptions& options) const {
  as_operator(gather_names().forward, [&] {
    const Call call(context, result, "result", Elements::any);
    const ConstTensor table = call.values(input, "input");
    const Selection selection = select(call, table.shape(), PlanUse::gather);
    require_shape(result, "result", selection.shape);
    if (table.dtype() != DType::opaque)
      return run_gather(call.runtime(), selection, result, table, options);

    if (options.fill.real() != 0 || options.fill.imag() != 0)
      reject("fill is ", options.fill, ", but structs can be filled only with zero bytes");
    const OpaqueWords words(result, table);
    run_gather(call.runtime(), select_words(selection, words), words.of(result), words.of(table),
               {options.bounds, 0, options.order, options.strategy});
  });
}

void Selector::gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                               const GatherOptions& options) const {
  as_operator(gather_names().backward, [&] {
    Call call(context, input_grad, "the gradient of input");
    call.differentiates(input_grad, "input");
    const Selection selection = select(call, input_grad.shape(), PlanUse::reduce);
    run_scatter(call.runtime(), selection, input_grad, call.grad(grad, selection.shape),
                sum_into_zeros(options));
  });
}

int64_t Selector::gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                         int64_t extent, const ConstTensor& grad,
                                         const GatherOptions& options) const {
  if (family_ != Family::index_select)
    reject("of the gathers, only index_select has a sparse gradient");
  return as_operator(plan_ ? "Plan::gather_sparse_backward" : "index_select_sparse_backward", [&] {
    Call call(context, sums, "sums");
    Runtime& runtime = call.runtime();
    call.differentiates(sums, "sums");
    require_extent(extent);
    if (sums.rank() == 0) reject("sums is a scalar, but must have a dimension for the rows");
    call.writes_positions(rows, "rows", extent - 1);
    const int dim = checked_dim(dim_, sums.shape());
    Shape shape = sums.shape();
    shape[dim] = extent;
    element_count(shape);
    const Selection selection = select(call, shape, PlanUse::reduce);
    const ConstTensor source = call.grad(grad, selection.shape);
    if (runtime.is_dry()) return rows.size();

    Grouping grouping = group(runtime, selection, options.bounds);
    Groups& groups = grouping.groups;
    compact_indexed_rows(runtime, groups, rows, sums.shape()[dim]);
    shape[dim] = grouping.key_extents[dim] = groups.count;
    run_grouped(runtime, grouping, restrided(sums, shape, sums.strides()), source,
                sum_into_zeros(options));
    return groups.count;
  });
}

}  // namespace strew
