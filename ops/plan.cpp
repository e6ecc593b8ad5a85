#include "strew/plan.hpp"

#include "framework/core/layout.hpp"
#include "ops/fused.hpp"
#include "ops/indexing.hpp"
#include "ops/kernels/regroup.hpp"

namespace strew {

using namespace detail;

struct detail::RowPlan {
  int dim;
  int64_t extent;
  ConstTensor keys;  ///< in the shape of the index
  std::shared_ptr<const KeptGroups> kept;

  [[nodiscard]] Select select() const {
    return [this](const Call& call, const Shape& table) {
      Selection selection = select_slices(call, table, dim, keys);
      if (selection.axes.front().extent != extent) {
        reject("input has shape ", table, ", but the plan was made for ", extent,
               " rows along dimension ", dim);
      }
      selection.kept = kept;
      return selection;
    };
  }
};

namespace {
constexpr Mirror planned_reduce{"Plan::reduce", "Plan::reduce_backward", Reduce::sum,
                                Fit::same_shape};
}

Plan::Plan(Context& context, const Index& index, int64_t extent, const PlanOptions& options)
    : plan_(as_operator("Plan", [&] {
        const Call call(context);
        require_extent(extent);
        const Selection planned =
            keep(call.runtime(), select_slices(call, {extent}, 0, index), options.bounds, true);
        const IndexedAxis& axis = planned.axes.front();
        return std::make_shared<RowPlan>(RowPlan{
            options.dim, extent, restrided(axis.index.values(), planned.shape, axis.index_strides),
            planned.kept});
      })) {}

void Plan::gather(Context& context, const Tensor& result, const ConstTensor& input,
                  const GatherOptions& options) const {
  gather_by("Plan::gather", context, result, input, plan_->select(), options);
}

void Plan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                  const ScatterOptions& options) const {
  scatter_by(planned_reduce, context, input, plan_->select(), src, options);
}

void Plan::gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                           const GatherOptions& options) const {
  gather_backward_by("Plan::gather_backward", context, input_grad, plan_->select(), grad, options);
}

void Plan::reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                           const ConstTensor& src, const ConstTensor& grad,
                           const ScatterOptions& options) const {
  scatter_backward_by(planned_reduce, context, gradients, input, plan_->select(), src, grad,
                      options);
}

void Plan::gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                  const ConstTensor& grad, const GatherOptions& options) const {
  sparse_backward_by("Plan::gather_sparse_backward", context, rows, sums, plan_->extent, plan_->dim,
                     plan_->select(), grad, options);
}

void Plan::compressed_rows(Context& context, const Tensor& offsets, const Tensor& positions) const {
  as_operator("Plan::compressed_rows", [&] {
    Call call(context);
    const Groups& groups = plan_->kept->filled;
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
int64_t Plan::contributions() const { return plan_->kept->filled.members; }
int64_t Plan::distinct_rows() const { return plan_->kept->filled.count; }

namespace {

std::shared_ptr<const Links> keep_bags(Context& context, const LinkOperands& operands,
                                       int64_t extent, Bounds bounds) {
  const int64_t bags =
      as_operator("BagPlan", [&] { return segment_count(*operands.destinations); });
  return keep_links("BagPlan", context, operands, bags, extent, bounds);
}

LinkOperands planned_by(const Links& links) { return {.op = links.op, .kept = &links}; }

}  // namespace

BagPlan::BagPlan(Context& context, const Index& index, int64_t extent, const Index& offsets,
                 Bounds bounds)
    : links_(keep_bags(context, {Fused::embedding_bag, &offsets, &index}, extent, bounds)) {}

BagPlan::BagPlan(Context& context, int64_t extent, const Index& offsets)
    : links_(keep_bags(context, {Fused::segment_reduce, &offsets}, extent, Bounds::error)) {}

void BagPlan::reduce(Context& context, const Tensor& result, const ConstTensor& table,
                     const FusedOptions& options) const {
  reduce_links(context, planned_by(*links_), result, table, options);
}

void BagPlan::reduce_backward(Context& context, const Gradients& gradients,
                              const ConstTensor& table, const ConstTensor& grad,
                              const FusedOptions& options) const {
  reduce_links_backward(context, planned_by(*links_), gradients, nullptr, table, grad, options);
}

EdgePlan::EdgePlan(Context& context, const Index& index, int64_t extent, const Index& src_index,
                   int64_t src_extent, Bounds bounds)
    : links_(keep_links("EdgePlan", context, {Fused::gather_scatter, &index, &src_index}, extent,
                        src_extent, bounds)) {}

void EdgePlan::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                      const FusedOptions& options) const {
  reduce_links(context, planned_by(*links_), input, src, options);
}

void EdgePlan::reduce_backward(Context& context, const Gradients& gradients,
                               const ConstTensor& input, const ConstTensor& src,
                               const ConstTensor& grad, const FusedOptions& options) const {
  reduce_links_backward(context, planned_by(*links_), gradients, &input, src, grad, options);
}

}  // namespace strew
