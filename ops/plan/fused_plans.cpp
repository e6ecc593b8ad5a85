#include "ops/api/fused.hpp"
#include "ops/api/selector_plan.hpp"
#include "strew/plan.hpp"

namespace strew {

using namespace detail;

namespace {

FusedOperands planned_by(const FusedIndices& indices) {
  return {.op = indices.op, .plan = &indices};
}

}  // namespace

BagPlan::BagPlan(Context& context, const Index& index, int64_t extent, const Index& offsets,
                 std::optional<Bounds> bounds)
    : indices_(
          plan_bag_indices(context, {Fused::embedding_bag, &offsets, &index}, extent, bounds)) {}

BagPlan::BagPlan(Context& context, int64_t extent, const Index& offsets)
    : indices_(plan_bag_indices(context, {Fused::segment_reduce, &offsets}, extent, std::nullopt)) {
}

void BagPlan::reduce(Context& context, const Tensor& result, const ConstTensor& table,
                     const FusedOptions& options) const {
  fused_reduce(context, planned_by(*indices_), result, table, options);
}

void BagPlan::reduce_backward(Context& context, const Gradients& gradients,
                              const ConstTensor& table, const ConstTensor& grad,
                              const FusedOptions& options) const {
  fused_reduce_backward(context, planned_by(*indices_), gradients, nullptr, table, grad, options);
}

int64_t BagPlan::reduce_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                        const ConstTensor& table, const ConstTensor& grad,
                                        const FusedOptions& options) const {
  return bags_sparse_backward(context, planned_by(*indices_), rows, sums, table, grad, options);
}

EdgePlan::EdgePlan(Context& context, const Index& index, int64_t extent, const Index& src_index,
                   int64_t src_extent, std::optional<Bounds> bounds)
    : indices_(plan_fused_indices("EdgePlan", context, {Fused::gather_scatter, &index, &src_index},
                                  extent, src_extent, bounds)) {}

void EdgePlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                      const FusedOptions& options) const {
  fused_reduce(context, planned_by(*indices_), input, src, options);
}

void EdgePlan::reduce_backward(Context& context, const Gradients& gradients,
                               const ConstTensor& input, const ConstTensor& src,
                               const ConstTensor& grad, const FusedOptions& options) const {
  fused_reduce_backward(context, planned_by(*indices_), gradients, &input, src, grad, options);
}

}  // namespace strew
