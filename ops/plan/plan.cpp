#include "strew/plan.hpp"

#include "ops/api/indexing.hpp"
#include "ops/core/layout.hpp"
#include "ops/kernels/group/regroup.hpp"
#include "ops/selection/grouping.hpp"

namespace strew {

using namespace detail;

struct detail::RowPlan {
  int dim;
  int64_t extent;
  PlanUse use;
  ConstTensor keys;  ///< in the shape of the index
  std::shared_ptr<const PlannedGroups> plan;

  [[nodiscard]] const Groups& groups() const {
    if (use == PlanUse::gather)
      reject("a plan that was made only for PlanUse::gather has no groups");
    return plan->filled;
  }

  [[nodiscard]] Select select(PlanUse asked) const {
    return [this, asked](const Call& call, const Shape& table) {
      check_planned_use(use, asked);
      plan->memory.require_reachable(call.runtime());
      Selection selection = select_slices(call, table, dim, keys);
      if (selection.axes.front().extent != extent) {
        reject("input has shape ", table, ", but the plan was made for ", extent,
               " rows along dimension ", dim);
      }
      selection.plan = plan;
      return selection;
    };
  }
};

namespace {
constexpr ScatterSpec planned_reduce{"Plan::reduce", "Plan::reduce_backward", Reduce::sum,
                                     SourceShape::same_shape};
}

Plan::Plan(Context& context, const Index& index, int64_t extent, const PlanOptions& options)
    : plan_(as_operator("Plan", [&] {
        const Call call(context);
        require_extent(extent);
        Selection rows = select_slices(call, {extent}, 0, index);
        rows.axes.front().named_dim = options.dim;
        const Selection planned =
            planned_selection(call.runtime(), rows, options.bounds, options.use != PlanUse::gather);
        const IndexedAxis& axis = planned.axes.front();
        return std::make_shared<RowPlan>(RowPlan{
            options.dim, extent, options.use,
            restrided(axis.index.values(), planned.shape, axis.index_strides), planned.plan});
      })) {}

void Plan::gather(Context& context, const Tensor& result, const ConstTensor& input,
                  const GatherOptions& options) const {
  gather_by("Plan::gather", context, result, input, plan_->select(PlanUse::gather), options);
}

void Plan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                  const ScatterOptions& options) const {
  scatter_by(planned_reduce, context, input, plan_->select(PlanUse::reduce), src, options);
}

void Plan::gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                           const GatherOptions& options) const {
  gather_backward_by("Plan::gather_backward", context, input_grad, plan_->select(PlanUse::reduce),
                     grad, options);
}

void Plan::reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                           const ConstTensor& src, const ConstTensor& grad,
                           const ScatterOptions& options) const {
  scatter_backward_by(planned_reduce, context, gradients, input, plan_->select(PlanUse::all), src,
                      grad, options);
}

void Plan::gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                  const ConstTensor& grad, const GatherOptions& options) const {
  sparse_backward_by("Plan::gather_sparse_backward", context, rows, sums, plan_->extent, plan_->dim,
                     plan_->select(PlanUse::reduce), grad, options);
}

void Plan::compressed_rows(Context& context, const Tensor& offsets, const Tensor& positions) const {
  as_operator("Plan::compressed_rows", [&] {
    Call call(context);
    const Groups& groups = plan_->groups();
    plan_->plan->memory.require_reachable(call.runtime());
    call.writes_positions(offsets, "offsets", groups.members);
    call.writes_positions(positions, "positions", index_count() - 1);
    require_shape(offsets, "offsets", {extent() + 1});
    require_shape(positions, "positions", {groups.members});
    write_positions(call.runtime(), offsets, row_offsets(call.runtime(), groups, extent()));
    write_positions(call.runtime(), positions, groups.order);
  });
}

int64_t Plan::extent() const { return plan_->extent; }
int64_t Plan::index_count() const { return plan_->keys.size(); }
int64_t Plan::contributions() const { return plan_->groups().members; }
int64_t Plan::distinct_rows() const { return plan_->groups().count; }

}  // namespace strew
