// Plan and IndexPlan: planned selectors, with constructors and members for their families.

#include "strew/plan.hpp"

#include "ops/api/selector_plan.hpp"
#include "ops/kernels/group/regroup.hpp"

namespace strew {

using namespace detail;

namespace {

const Groups& groups_of(const SelectorPlan& plan) {
  if (plan.use == PlanUse::gather)
    reject("a plan that was made only for PlanUse::gather has no groups");
  return plan.selection.plan->filled;
}

}  // namespace

Plan::Plan(Context& context, const Index& index, int64_t extent, const PlanOptions& options)
    : Selector(Selector(Family::index_select, index, options.dim)
                   .planned(context, {extent}, {options.bounds, options.use})) {}

void Plan::gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                  const ConstTensor& grad, const GatherOptions& options) const {
  Selector::gather_sparse_backward(context, rows, sums, extent(), grad, options);
}

void Plan::compressed_rows(Context& context, const Tensor& offsets, const Tensor& positions) const {
  as_operator("Plan::compressed_rows", [&] {
    Call call(context);
    const Groups& groups = groups_of(plan());
    plan().selection.plan->memory.require_reachable(call.runtime());
    call.writes_positions(offsets, "offsets", groups.members);
    call.writes_positions(positions, "positions", index_count() - 1);
    require_shape(offsets, "offsets", {extent() + 1});
    require_shape(positions, "positions", {groups.members});
    write_positions(call.runtime(), offsets, row_offsets(call.runtime(), groups, extent()));
    write_positions(call.runtime(), positions, groups.order);
  });
}

int64_t Plan::extent() const { return plan().selection.table_shape[0]; }
int64_t Plan::index_count() const { return plan().row_keys.size(); }
int64_t Plan::contributions() const { return groups_of(plan()).members; }
int64_t Plan::distinct_rows() const { return groups_of(plan()).count; }

IndexPlan IndexPlan::for_gather(Context& context, const ConstTensor& input, int dim,
                                const Index& index, const IndexPlanOptions& options) {
  return IndexPlan(Selector(Family::gather, index, dim).planned(context, input.shape(), options));
}

IndexPlan IndexPlan::for_index(Context& context, const ConstTensor& input, const Indices& indices,
                               const IndexPlanOptions& options) {
  return IndexPlan(Selector(Family::index, indices).planned(context, input.shape(), options));
}

IndexPlan IndexPlan::for_take(Context& context, const ConstTensor& input, const Index& index,
                              const IndexPlanOptions& options) {
  return IndexPlan(Selector(Family::take, index).planned(context, input.shape(), options));
}

IndexPlan IndexPlan::for_gather_nd(Context& context, const ConstTensor& input, const Index& index,
                                   int batch_dims, const IndexPlanOptions& options) {
  return IndexPlan(
      Selector(Family::gather_nd, index, batch_dims).planned(context, input.shape(), options));
}

IndexPlan IndexPlan::for_masked_select(Context& context, const ConstTensor& input,
                                       const ConstTensor& mask, const IndexPlanOptions& options) {
  const Index operand = mask;
  return IndexPlan(
      Selector(Family::masked_select, operand).planned(context, input.shape(), options));
}

}  // namespace strew
