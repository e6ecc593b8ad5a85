#include "ops/api/indexing.hpp"
#include "ops/core/layout.hpp"
#include "ops/selection/grouping.hpp"
#include "strew/plan.hpp"

namespace strew {

using namespace detail;

struct detail::SelectionPlan {
  Selection selection;
  ScatterSpec scatter;
  PlanUse use;
  /// The mask's shape if the table had to be broadcast to it, which only `masked_select` allows.
  std::optional<Shape> broadcast_mask_shape{};

  [[nodiscard]] Select select(PlanUse asked, bool scatters) const {
    return [this, asked, scatters](const Call& call, const Shape& table) {
      check_planned_use(use, asked);
      selection.plan->memory.require_reachable(call.runtime());
      if (table != selection.table_shape)
        reject("input has shape ", table, ", but the plan was made for ", selection.table_shape);
      if (scatters && broadcast_mask_shape)
        reject("mask has shape ", *broadcast_mask_shape,
               ", which does not broadcast to that of input, ", table);
      return selection;
    };
  }
};

namespace {

std::shared_ptr<SelectionPlan> plan_selection(Context& context, const ConstTensor& input,
                                              const Select& select, ScatterSpec scatter,
                                              const IndexPlanOptions& options) {
  scatter.name = "IndexPlan::reduce";
  scatter.backward_name = "IndexPlan::reduce_backward";
  return as_operator("IndexPlan", [&] {
    const Call call(context);
    const bool with_groups = options.use != PlanUse::gather;
    return std::make_shared<SelectionPlan>(SelectionPlan{
        planned_selection(call.runtime(), select(call, input.shape()), options.bounds, with_groups),
        scatter, options.use});
  });
}

}  // namespace

IndexPlan::IndexPlan(std::shared_ptr<const SelectionPlan> plan) : plan_(std::move(plan)) {}

IndexPlan IndexPlan::for_gather(Context& context, const ConstTensor& input, int dim,
                                const Index& index, const IndexPlanOptions& options) {
  return IndexPlan(
      plan_selection(context, input, by_elements(dim, index), scatter_spec::scatter, options));
}

IndexPlan IndexPlan::for_index(Context& context, const ConstTensor& input, const Indices& indices,
                               const IndexPlanOptions& options) {
  return IndexPlan(
      plan_selection(context, input, by_subscript(indices), scatter_spec::index_put, options));
}

IndexPlan IndexPlan::for_take(Context& context, const ConstTensor& input, const Index& index,
                              const IndexPlanOptions& options) {
  return IndexPlan(
      plan_selection(context, input, by_flat_index(index), scatter_spec::put, options));
}

IndexPlan IndexPlan::for_gather_nd(Context& context, const ConstTensor& input, const Index& index,
                                   int batch_dims, const IndexPlanOptions& options) {
  return IndexPlan(plan_selection(context, input, by_tuples(index, batch_dims),
                                  scatter_spec::scatter_nd, options));
}

IndexPlan IndexPlan::for_masked_select(Context& context, const ConstTensor& input,
                                       const ConstTensor& mask, const IndexPlanOptions& options) {
  const auto plan =
      plan_selection(context, input, by_mask(mask, true), scatter_spec::masked_scatter, options);
  if (broadcast_shapes(input.shape(), mask.shape()) != input.shape())
    plan->broadcast_mask_shape = mask.shape();
  return IndexPlan(plan);
}

void IndexPlan::gather(Context& context, const Tensor& result, const ConstTensor& input,
                       const GatherOptions& options) const {
  gather_by("IndexPlan::gather", context, result, input, plan_->select(PlanUse::gather, false),
            options);
}

void IndexPlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                       const ScatterOptions& options) const {
  scatter_by(plan_->scatter, context, input, plan_->select(PlanUse::reduce, true), src, options);
}

void IndexPlan::gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                                const GatherOptions& options) const {
  gather_backward_by("IndexPlan::gather_backward", context, input_grad,
                     plan_->select(PlanUse::reduce, false), grad, options);
}

void IndexPlan::reduce_backward(Context& context, const Gradients& gradients,
                                const ConstTensor& input, const ConstTensor& src,
                                const ConstTensor& grad, const ScatterOptions& options) const {
  scatter_backward_by(plan_->scatter, context, gradients, input, plan_->select(PlanUse::all, true),
                      src, grad, options);
}

Shape IndexPlan::result_shape() const { return plan_->selection.shape; }

}  // namespace strew
