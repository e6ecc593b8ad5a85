// The gathers and their gradients.

#include "framework/core/layout.hpp"
#include "framework/core/names.hpp"
#include "ops/indexing.hpp"
#include "ops/kernels/regroup.hpp"
#include "ops/lowering.hpp"

namespace strew::detail {

Shape selected_shape(const char* name, Context& context, const Shape& table, const Select& select) {
  return as_operator(name, [&] { return select(Call(context), table).shape; });
}

int64_t count_distinct(const char* name, Context& context, const Shape& table, const Select& select,
                       Bounds bounds) {
  return as_operator(name, [&] {
    const Call call(context);
    Runtime& runtime = call.runtime();
    const Selection selection = select(call, table);
    if (runtime.is_dry()) {
      runtime.has_guessed = true;
      return lesser(selection.axes.front().extent, selection.axes.front().index.values().size());
    }
    return without_empty_groups(runtime, group(runtime, selection, bounds).groups).count;
  });
}

void gather_by(const char* name, Context& context, const Tensor& result, const ConstTensor& input,
               const Select& select, const GatherOptions& options) {
  as_operator(name, [&] {
    const Call call(context, result, "result");
    const ConstTensor table = call.values(input, "input");
    const Selection selection = select(call, table.shape());
    require_shape(result, "result", selection.shape);
    run_gather(call.runtime(), selection, result, table, options);
  });
}

void gather_backward_by(const char* name, Context& context, const Tensor& input_grad,
                        const Select& select, const ConstTensor& grad,
                        const GatherOptions& options) {
  as_operator(name, [&] {
    Call call(context, input_grad, "the gradient of input");
    call.differentiates(input_grad, "input");
    const Selection selection = select(call, input_grad.shape());
    run_scatter(call.runtime(), selection, input_grad, call.grad(grad, selection.shape),
                sum_into_zeros(options));
  });
}

int64_t sparse_backward_by(const char* name, Context& context, const Tensor& rows,
                           const Tensor& sums, int64_t extent, int dim, const Select& select,
                           const ConstTensor& grad, const GatherOptions& options) {
  return as_operator(name, [&] {
    Call call(context, sums, "sums");
    Runtime& runtime = call.runtime();
    call.differentiates(sums, "sums");
    require_extent(extent);
    if (sums.rank() == 0) reject("sums is a scalar, but must have a dimension for the rows");
    call.writes_positions(rows, "rows", extent - 1);
    dim = checked_dim(dim, sums.shape());
    Shape shape = sums.shape();
    shape[dim] = extent;
    element_count(shape);
    const Selection selection = select(call, shape);
    const ConstTensor source = call.grad(grad, selection.shape);
    if (runtime.is_dry()) return rows.size();

    Grouping grouping = group(runtime, selection, options.bounds);
    Groups& groups = grouping.groups;
    list_named_rows(runtime, groups, rows, sums.shape()[dim]);
    shape[dim] = grouping.key_extents[dim] = groups.count;
    run_grouped(runtime, grouping, restrided(sums, shape, sums.strides()), source,
                sum_into_zeros(options));
    return groups.count;
  });
}

}  // namespace strew::detail
