// What each family of a Selector picks. Its calls are in gathers.cpp and scatters.cpp.

#include "strew/selector.hpp"

#include "ops/api/selector_plan.hpp"

namespace strew {

using namespace detail;

namespace {

void require_operand_count(Family family, std::size_t given) {
  const bool takes_two = family == Family::embedding_bag || family == Family::gather_scatter;
  if (given == (takes_two ? 2 : 1)) return;
  const FamilyTraits& traits = traits_of(family);
  reject((is_fused(family) ? traits.reduce : traits.gather).forward, ": it takes ",
         takes_two ? "two index operands" : "one index operand", ", but got ", given);
}

Selection select_planned_rows(const Call& call, const SelectorPlan& plan, const Shape& table,
                              int dim) {
  Selection rows = select_slices(call, table, dim, plan.row_keys);
  if (const int64_t extent = plan.selection.table_shape[0]; rows.axes.front().extent != extent) {
    reject("input has shape ", table, ", but the plan was made for ", extent,
           " rows along dimension ", dim);
  }
  rows.plan = plan.selection.plan;
  return rows;
}

}  // namespace

Selector::Selector(Family family, const Indices& indices, int dim)
    : family_(family), dim_(is_fused(family) ? 0 : dim), subscript_(&indices) {
  if (family == Family::index) return;
  require_operand_count(family, indices.size());
  for (std::size_t k = 0; const std::optional<Index>& entry : indices) {
    if (!entry) reject("an index operand is missing; only index and index_put take a colon");
    operands_[k++] = &*entry;
  }
}

Selector::Selector(Family family, const Index& index, int dim)
    : family_(family), dim_(is_fused(family) ? 0 : dim), operands_{&index} {
  if (family == Family::index) reject("index: it takes Indices, and not a single Index");
  require_operand_count(family, 1);
}

Selector::Selector(Family family, int dim, std::shared_ptr<const SelectorPlan> plan)
    : family_(family), dim_(dim), plan_(std::move(plan)) {}

const SelectorPlan& Selector::plan() const {
  if (!plan_) reject("the selector is not planned");
  return *plan_;
}

const FamilyTraits& Selector::traits() const { return plan_ ? plan_->traits : traits_of(family_); }

const OperatorNames& Selector::gather_names() const {
  if (is_fused(family_)) reject("a fused operator has no gather");
  return traits().gather;
}

Selection Selector::select(const Call& call, const Shape& table, PlanUse use,
                           bool writes_table) const {
  if (!plan_) {
    const Index* const index = operands_[0];
    switch (family_) {
      case Family::gather: return select_elements(call, table, dim_, *index);
      case Family::index_select: return select_slices(call, table, dim_, *index);
      case Family::index: return select_advanced(call, table, *subscript_);
      case Family::take: return select_flat(call, table, *index);
      case Family::gather_nd: return select_tuples(call, table, *index, dim_);
      default: return select_masked(call, table, index->values(), !writes_table);
    }
  }
  const Selection& planned = plan_->selection;
  check_planned_use(plan_->use, use);
  planned.plan->memory.require_reachable(call.runtime());
  if (family_ == Family::index_select) return select_planned_rows(call, *plan_, table, dim_);
  if (table != planned.table_shape)
    reject("input has shape ", table, ", but the plan was made for ", planned.table_shape);
  if (writes_table && plan_->broadcast_mask_shape) {
    reject("mask has shape ", *plan_->broadcast_mask_shape,
           ", which does not broadcast to that of input, ", table);
  }
  return planned;
}

FusedOperands Selector::fused_operands() const {
  if (plan_) return {.op = plan_->fused->op, .plan = plan_->fused.get()};
  if (family_ == Family::embedding_bag) return {Fused::embedding_bag, operands_[1], operands_[0]};
  return {family_ == Family::segment_reduce ? Fused::segment_reduce : Fused::gather_scatter,
          operands_[0], operands_[1]};
}

Shape Selector::planned_shape() const {
  return plan().fused ? Shape{plan_->fused->extent} : plan_->selection.shape;
}

Shape Selector::result_shape(Context& context, const ConstTensor& table) const {
  if (plan_) {
    const bool serves_any_rows = family_ == Family::index_select || is_fused(family_);
    return serves_any_rows ? shape_of_slices(table.shape(), dim_, planned_shape())
                           : planned_shape();
  }
  switch (family_) {
    case Family::gather:
    case Family::take: return operands_[0]->values().shape();
    case Family::index_select: return index_select_shape(table, dim_, *operands_[0]);
    case Family::gather_nd: return gather_nd_shape(table, *operands_[0], dim_);
    case Family::segment_reduce: return segment_reduce_shape(table, *operands_[0]);
    case Family::embedding_bag: return embedding_bag_shape(table, *operands_[1]);
    case Family::gather_scatter: return table.shape();
    default:
      return as_operator(gather_names().forward, [&] {
        return select(Call(context), table.shape(), PlanUse::gather).shape;
      });
  }
}

}  // namespace strew
