#include "ops/distributed/spread_rows.hpp"

#include "framework/core/layout.hpp"
#include "ops/lowering.hpp"

namespace strew::detail {

SpreadRows::SpreadRows(Context& context, Spreading spreading, const Index& index,
                       const RowRange& owned, Uses uses)
    : spreading_(std::move(spreading)), owned_(owned), shape_(index.values().shape()) {
  spreading_.run([&] {
    Ranks& ranks = *spreading_.ranks;
    const Ownership ownership(ranks, owned);
    const HostKeys keys = spreading_.keys_of(context, index, "index", ownership.extent());
    if (uses.fetches) halo_.emplace(context, ranks, ownership, keys);
    if (!uses.delivers) return;
    delivery_.emplace(context, ranks, ownership, keys, spreading_.numbers_for(context, shape_));
    arrivals_.emplace(context, delivery_->rows(), owned.last - owned.first);
  });
}

Shape SpreadRows::selected_from(const ConstTensor& table) const {
  return shape_of_slices(table.shape(), 0, shape_);
}

void SpreadRows::fetch(Context& context, const Tensor& result, const ConstTensor& own_rows,
                       GatherOptions options) const {
  options.bounds = Bounds::skip;
  index_select(context, result, halo_.value().fetch(context, own_rows), 0,
               restrided(halo_->slots(), shape_, row_major_strides(shape_)), options);
}

void SpreadRows::gather(Context& context, const Tensor& result, const ConstTensor& input,
                        const GatherOptions& options) const {
  spreading_.run([&] {
    const Call call(context, result, "result");
    check_planned_bounds(spreading_.bounds, options.bounds);
    spreading_.require_table(input, "input", owned_);
    require_shape(result, "result", selected_from(input));
    fetch(context, result, call.values(input, "input"), options);
  });
}

void SpreadRows::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                        ScatterOptions options) const {
  spreading_.run([&] {
    const Call call(context, input, "input");
    check_planned_bounds(spreading_.bounds, std::exchange(options.bounds, Bounds::error));
    check_reduction(input.dtype(), options.reduce.value_or(Reduce::sum));
    refuse_winners(options.winners);
    // A scalar index into a vector has a scalar src too, which is then a contribution.
    const bool is_shared = src.rank() == 0 && shape_.rank() + input.rank() > 1;
    spreading_.require_table(input, "input", owned_, is_shared ? 1 : 0);
    const ConstTensor values = call.values(src, "src");
    if (!is_shared) require_shape(src, "src", selected_from(input));
    arrivals_.value().reduce(context, input,
                             is_shared ? values : delivery_->forth(context, values, shape_.rank()),
                             options);
  });
}

void SpreadRows::gather_backward(Context& context, const Tensor& input_grad,
                                 const ConstTensor& grad, GatherOptions options) const {
  spreading_.run([&] {
    Call call(context, input_grad, "the gradient of input");
    call.differentiates(input_grad, "input");
    check_planned_bounds(spreading_.bounds, std::exchange(options.bounds, Bounds::error));
    spreading_.require_table(input_grad, "the gradient of input", owned_);
    const ConstTensor flow = call.grad(grad, selected_from(input_grad));
    arrivals_.value().gather_backward(context, input_grad,
                                      delivery_->forth(context, flow, shape_.rank()), options);
  });
}

void SpreadRows::reduce_backward(Context& context, const Gradients& gradients,
                                 const ConstTensor& input, const ConstTensor& src,
                                 const ConstTensor& grad, const ScatterOptions& options) const {
  spreading_.run([&] {
    Call call(context);
    call.differentiates(input, "input");
    call.writes_gradients(gradients, &input, &src, nullptr);
    check_planned_bounds(spreading_.bounds, options.bounds);
    require_sum(options.reduce.value_or(Reduce::sum));
    spreading_.require_table(input, "input", owned_, gradients.src ? 1 : 0);
    const ConstTensor flow = call.grad(grad, input.shape());
    if (gradients.src) require_shape(src, "src", selected_from(input));
    if (gradients.input) {
      const Shape arrived = with_row_count(input.shape(), arrivals_.value().index_count());
      arrivals_->reduce_backward(context, {.input = gradients.input}, flow,
                                 zeros_like(context, input.dtype(), arrived), flow,
                                 {.include_self = options.include_self});
    }
    if (gradients.src) fetch(context, *gradients.src, flow, {.strategy = options.strategy});
  });
}

}  // namespace strew::detail
