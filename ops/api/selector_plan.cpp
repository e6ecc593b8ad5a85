// Making a planned Selector.

#include "ops/api/selector_plan.hpp"

#include "ops/core/layout.hpp"

namespace strew {

using namespace detail;

std::shared_ptr<const FusedIndices> detail::plan_bag_indices(Context& context,
                                                             const FusedOperands& operands,
                                                             int64_t extent,
                                                             std::optional<Bounds> bounds) {
  const int64_t bags =
      as_operator("BagPlan", [&] { return segment_count(*operands.destinations); });
  return plan_fused_indices("BagPlan", context, operands, bags, extent, bounds);
}

Selector Selector::planned(Context& context, const Shape& extents,
                           const IndexPlanOptions& options) const {
  if (plan_) reject("the selector is planned already");
  const int extent_count = family_ == Family::gather_scatter ? 2 : 1;
  if ((is_fused(family_) || family_ == Family::index_select) && extents.rank() != extent_count)
    reject("the extents of this plan are ", extents, ", but it takes ", extent_count);

  const auto made = std::make_shared<SelectorPlan>(SelectorPlan{traits(), options.use});
  const auto keep = [&](const Call& call, const Selection& selection) {
    made->selection = planned_selection(call.runtime(), selection, options.bounds,
                                        options.use != PlanUse::gather);
  };
  if (family_ == Family::gather_scatter) {
    made->fused = plan_fused_indices("EdgePlan", context, fused_operands(), extents[0], extents[1],
                                     options.bounds);
  } else if (is_fused(family_)) {
    made->fused = plan_bag_indices(context, fused_operands(), extents[0], options.bounds);
  } else if (family_ == Family::index_select) {
    made->traits.gather = {"Plan::gather", "Plan::gather_backward"};
    made->traits.reduce = {"Plan::reduce", "Plan::reduce_backward"};
    as_operator("Plan", [&] {
      const Call call(context);
      require_extent(extents[0]);
      Selection rows = select_slices(call, extents, 0, *operands_[0]);
      rows.axes.front().named_dim = dim_;
      keep(call, rows);
    });
    const IndexedAxis& keys = made->selection.axes.front();
    made->row_keys = restrided(keys.index.values(), made->selection.shape, keys.index_strides);
  } else {
    made->traits.gather = {"IndexPlan::gather", "IndexPlan::gather_backward"};
    made->traits.reduce = {"IndexPlan::reduce", "IndexPlan::reduce_backward"};
    as_operator("IndexPlan", [&] {
      const Call call(context);
      element_count(extents);  // throws unless it is a valid shape
      keep(call, select(call, extents, options.use));
    });
    if (family_ == Family::masked_select) {
      const Shape& mask = operands_[0]->values().shape();
      if (broadcast_shapes(extents, mask) != extents) made->broadcast_mask_shape = mask;
    }
  }
  return {family_, dim_, made};
}

}  // namespace strew
