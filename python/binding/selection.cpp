#include "python/binding/selection.hpp"

#include <algorithm>

namespace strew::python {
namespace {

[[noreturn]] void reject_fused() { throw ArgumentError("a fused operator has no gather"); }

}  // namespace

Selection Selection::planned(Context& context, const Options& options, PlanUse use,
                             const ConstTensor& table, const Shape& extents) const {
  const std::optional<Bounds> bounds = options.bounds;
  const IndexPlanOptions shared{bounds, use};
  return Selection([&]() -> Source {
    switch (options.family) {
      case Family::gather:
        return IndexPlan::for_gather(context, table, options.dim, index(), shared);
      case Family::index_select:
        return Plan(context, index(), extents[0], {options.dim, bounds, use});
      case Family::index: return IndexPlan::for_index(context, table, indices(), shared);
      case Family::take: return IndexPlan::for_take(context, table, index(), shared);
      case Family::gather_nd:
        return IndexPlan::for_gather_nd(context, table, index(), options.dim, shared);
      case Family::masked_select:
        return IndexPlan::for_masked_select(context, table, mask(), shared);
      case Family::segment_reduce: return BagPlan(context, extents[0], index());
      case Family::embedding_bag: return BagPlan(context, index(), extents[0], index(1), bounds);
      default: return EdgePlan(context, index(), extents[0], index(1), extents[1], bounds);
    }
  }());
}

void Selection::steady(Context& context, Snapshots& snapshots) {
  if (as<Indices>() == nullptr) return;
  for (std::optional<Index>& entry : std::get<Indices>(source_)) {
    if (entry) entry = snapshots.of(context, entry->values());
  }
}

bool Selection::has_mask() const {
  return as<Indices>() != nullptr &&
         std::ranges::any_of(indices(), [](const std::optional<Index>& entry) {
           return entry && entry->values().dtype() == DType::boolean;
         });
}

bool Selection::affords_snapshots(const Options& options, const ConstTensor& src) const {
  constexpr std::int64_t few_bytes = 8 << 10;
  constexpr std::int64_t src_bytes_per_index_byte = 32;
  if (as<Indices>() == nullptr || is_fused(options.family) || has_mask()) return true;
  std::int64_t bytes = 0;
  for (const std::optional<Index>& entry : indices())
    bytes += entry ? Snapshots::bytes_for(entry->values()) : 0;
  return bytes <= std::max(few_bytes, src.size() * src.element_bytes() / src_bytes_per_index_byte);
}

Shape Selection::planned_shape() const {
  return as<IndexPlan>() != nullptr ? as<IndexPlan>()->result_shape() : Shape();
}

bool Selection::needs_plan(const Options& options) const {
  return as<Indices>() != nullptr && options.family == Family::gather_nd && options.dim != 0;
}

Shape Selection::result_shape(Context& context, const Options& options,
                              const ConstTensor& table) const {
  switch (options.family) {
    case Family::gather:
    case Family::take: return index().values().shape();
    case Family::index_select: return index_select_shape(table, options.dim, index());
    case Family::index: return index_shape(context, table, indices());
    case Family::gather_nd: return gather_nd_shape(table, index(), options.dim);
    case Family::masked_select: return masked_select_shape(context, table, mask());
    case Family::segment_reduce: return segment_reduce_shape(table, index());
    case Family::embedding_bag: return embedding_bag_shape(table, index(1));
    default: reject_fused();
  }
}

void Selection::gather(Context& context, const Options& options, const Tensor& result,
                       const ConstTensor& input) const {
  const GatherOptions own = options.for_gather();
  if (const auto* plan = as<Plan>()) return plan->gather(context, result, input, own);
  if (const auto* plan = as<IndexPlan>()) return plan->gather(context, result, input, own);
  const int dim = options.dim;
  switch (options.family) {
    case Family::gather: return strew::gather(context, result, input, dim, index(), own);
    case Family::index_select: return index_select(context, result, input, dim, index(), own);
    case Family::index: return strew::index(context, result, input, indices(), own);
    case Family::take: return take(context, result, input, index(), own);
    case Family::gather_nd: return gather_nd(context, result, input, index(), dim, own);
    case Family::masked_select: return masked_select(context, result, input, mask(), own);
    default: reject_fused();
  }
}

void Selection::gather_backward(Context& context, const Options& options, const Tensor& input_grad,
                                const ConstTensor& grad) const {
  const GatherOptions own = options.for_gather();
  if (const auto* plan = as<Plan>()) return plan->gather_backward(context, input_grad, grad, own);
  if (const auto* plan = as<IndexPlan>())
    return plan->gather_backward(context, input_grad, grad, own);
  const int dim = options.dim;
  switch (options.family) {
    case Family::gather:
      return strew::gather_backward(context, input_grad, dim, index(), grad, own);
    case Family::index_select:
      return index_select_backward(context, input_grad, dim, index(), grad, own);
    case Family::index: return index_backward(context, input_grad, indices(), grad, own);
    case Family::take: return take_backward(context, input_grad, index(), grad, own);
    case Family::gather_nd: return gather_nd_backward(context, input_grad, index(), dim, grad, own);
    case Family::masked_select:
      return masked_select_backward(context, input_grad, mask(), grad, own);
    default: reject_fused();
  }
}

void Selection::scatter(Context& context, const Options& options, const Tensor& input,
                        const ConstTensor& src) const {
  if (needs_plan(options))
    return planned(context, options, PlanUse::all, input, {}).scatter(context, options, input, src);
  const ScatterOptions own = options.for_scatter();
  if (const auto* plan = as<Plan>()) return plan->reduce(context, input, src, own);
  if (const auto* plan = as<IndexPlan>()) return plan->reduce(context, input, src, own);
  const FusedOptions fused = options.for_fused();
  if (const auto* plan = as<BagPlan>()) return plan->reduce(context, input, src, fused);
  if (const auto* plan = as<EdgePlan>()) return plan->reduce(context, input, src, fused);
  switch (options.family) {
    case Family::gather: return strew::scatter(context, input, options.dim, index(), src, own);
    case Family::index_select: return index_reduce(context, input, options.dim, index(), src, own);
    case Family::index: return index_put(context, input, indices(), src, own);
    case Family::take: return put(context, input, index(), src, own);
    case Family::gather_nd: return scatter_nd(context, input, index(), src, own);
    case Family::masked_select: return masked_scatter(context, input, mask(), src, own);
    case Family::segment_reduce: return segment_reduce(context, input, src, index(), fused);
    case Family::embedding_bag: return embedding_bag(context, input, src, index(), index(1), fused);
    default: return gather_scatter(context, input, index(), src, index(1), fused);
  }
}

void Selection::scatter_backward(Context& context, const Options& options, Gradients gradients,
                                 const ConstTensor& input, const ConstTensor& src,
                                 const ConstTensor& grad) const {
  if (needs_plan(options)) {
    return planned(context, options, PlanUse::all, input, {})
        .scatter_backward(context, options, gradients, input, src, grad);
  }
  if (options.family == Family::embedding_bag) gradients.input = std::exchange(gradients.src, {});
  const ScatterOptions own = options.for_scatter();
  if (const auto* plan = as<Plan>())
    return plan->reduce_backward(context, gradients, input, src, grad, own);
  if (const auto* plan = as<IndexPlan>())
    return plan->reduce_backward(context, gradients, input, src, grad, own);
  const FusedOptions fused = options.for_fused();
  if (const auto* plan = as<BagPlan>())
    return plan->reduce_backward(context, gradients, src, grad, fused);
  if (const auto* plan = as<EdgePlan>())
    return plan->reduce_backward(context, gradients, input, src, grad, fused);
  const int dim = options.dim;
  switch (options.family) {
    case Family::gather:
      return strew::scatter_backward(context, gradients, input, dim, index(), src, grad, own);
    case Family::index_select:
      return index_reduce_backward(context, gradients, input, dim, index(), src, grad, own);
    case Family::index:
      return index_put_backward(context, gradients, input, indices(), src, grad, own);
    case Family::take: return put_backward(context, gradients, input, index(), src, grad, own);
    case Family::gather_nd:
      return scatter_nd_backward(context, gradients, input, index(), src, grad, own);
    case Family::masked_select:
      return masked_scatter_backward(context, gradients, input, mask(), src, grad, own);
    case Family::segment_reduce:
      return segment_reduce_backward(context, gradients, src, index(), grad, fused);
    case Family::embedding_bag:
      return embedding_bag_backward(context, gradients, src, index(), index(1), grad, fused);
    default:
      return gather_scatter_backward(context, gradients, input, index(), src, index(1), grad,
                                     fused);
  }
}

}  // namespace strew::python
