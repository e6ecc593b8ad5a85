#include "tests/support/families.hpp"

namespace strew::test {

Operands::Operands(Context& context, Family family, Picks picks, Bounds bounds, bool is_planned)
    : context_(context), family_(family), picks_(std::move(picks)) {
  if (!is_planned) return;
  if (family == Family::slices) {
    plan_.emplace(context, index(), picks_.table[picks_.dim], PlanOptions{picks_.dim, bounds});
  } else {
    index_plan_ = index_plan(bounds);
    EXPECT_EQ(index_plan_->result_shape(), picks_.shape);
  }
}

IndexPlan Operands::index_plan(Bounds bounds) const {
  const ConstTensor input = meta_tensor(DType::float32, picks_.table);
  switch (family_) {
    case Family::elements:
      return IndexPlan::for_gather(context_, input, picks_.dim, index(), {bounds});
    case Family::advanced: return IndexPlan::for_index(context_, input, picks_.indices, {bounds});
    case Family::flat: return IndexPlan::for_take(context_, input, index(), {bounds});
    case Family::tuples: return IndexPlan::for_gather_nd(context_, input, index(), 0, {bounds});
    default: return IndexPlan::for_masked_select(context_, input, index().values(), {bounds});
  }
}

void Operands::gather(const Tensor& result, const ConstTensor& input,
                      const GatherOptions& options) const {
  if (plan_) return plan_->gather(context_, result, input, options);
  if (index_plan_) return index_plan_->gather(context_, result, input, options);
  switch (family_) {
    case Family::elements:
      return strew::gather(context_, result, input, picks_.dim, index(), options);
    case Family::slices:
      EXPECT_EQ(index_select_shape(input, picks_.dim, index()), picks_.shape);
      return index_select(context_, result, input, picks_.dim, index(), options);
    case Family::advanced:
      EXPECT_EQ(index_shape(context_, input, picks_.indices), picks_.shape);
      return strew::index(context_, result, input, picks_.indices, options);
    case Family::flat: return take(context_, result, input, index(), options);
    case Family::tuples:
      EXPECT_EQ(gather_nd_shape(input, index()), picks_.shape);
      return gather_nd(context_, result, input, index(), 0, options);
    case Family::masked:
      EXPECT_EQ(masked_select_shape(context_, input, index().values()), picks_.shape);
      return masked_select(context_, result, input, index().values(), options);
  }
}

void Operands::gather_backward(const Tensor& input_grad, const ConstTensor& grad,
                               const GatherOptions& options) const {
  if (plan_) return plan_->gather_backward(context_, input_grad, grad, options);
  if (index_plan_) return index_plan_->gather_backward(context_, input_grad, grad, options);
  switch (family_) {
    case Family::elements:
      return strew::gather_backward(context_, input_grad, picks_.dim, index(), grad, options);
    case Family::slices:
      return index_select_backward(context_, input_grad, picks_.dim, index(), grad, options);
    case Family::advanced:
      return index_backward(context_, input_grad, picks_.indices, grad, options);
    case Family::flat: return take_backward(context_, input_grad, index(), grad, options);
    case Family::tuples: return gather_nd_backward(context_, input_grad, index(), 0, grad, options);
    case Family::masked:
      return masked_select_backward(context_, input_grad, index().values(), grad, options);
  }
}

void Operands::scatter(const Tensor& input, const ConstTensor& src,
                       const ScatterOptions& options) const {
  if (plan_) return plan_->reduce(context_, input, src, options);
  if (index_plan_) return index_plan_->reduce(context_, input, src, options);
  switch (family_) {
    case Family::elements:
      return strew::scatter(context_, input, picks_.dim, index(), src, options);
    case Family::slices: return index_reduce(context_, input, picks_.dim, index(), src, options);
    case Family::advanced: return index_put(context_, input, picks_.indices, src, options);
    case Family::flat: return put(context_, input, index(), src, options);
    case Family::tuples: return scatter_nd(context_, input, index(), src, options);
    case Family::masked: return masked_scatter(context_, input, index().values(), src, options);
  }
}

void Operands::scatter_backward(const Gradients& gradients, const ConstTensor& input,
                                const ConstTensor& src, const ConstTensor& grad,
                                const ScatterOptions& options) const {
  if (plan_) return plan_->reduce_backward(context_, gradients, input, src, grad, options);
  if (index_plan_)
    return index_plan_->reduce_backward(context_, gradients, input, src, grad, options);
  switch (family_) {
    case Family::elements:
      return strew::scatter_backward(context_, gradients, input, picks_.dim, index(), src, grad,
                                     options);
    case Family::slices:
      return index_reduce_backward(context_, gradients, input, picks_.dim, index(), src, grad,
                                   options);
    case Family::advanced:
      return index_put_backward(context_, gradients, input, picks_.indices, src, grad, options);
    case Family::flat: return put_backward(context_, gradients, input, index(), src, grad, options);
    case Family::tuples:
      return scatter_nd_backward(context_, gradients, input, index(), src, grad, options);
    case Family::masked:
      return masked_scatter_backward(context_, gradients, input, index().values(), src, grad,
                                     options);
  }
}

void StrategyTest::for_each_strategy(const std::function<void(Strategy)>& check) {
  for (const Strategy strategy : every<Strategy>()) {
    SCOPED_TRACE(name_of(strategy));
    try {
      check(strategy);
      if (Runtime::of(context_).decision.strategy == name_of(strategy)) ++runs_[strategy];
    } catch (const ArgumentError& error) {
      ASSERT_NE(strategy, Strategy::automatic) << error.what();
      ASSERT_TRUE(mentions(error.what(), "is not legal here"));
    }
  }
}

void StrategyTest::expect_runs_up_to(Strategy last) {
  for (const Strategy strategy : every<Strategy>()) {
    if (strategy == Strategy::automatic || strategy > last) continue;
    if (strategy > Strategy::team && Runtime::of(context_).device.is_gpu) continue;
    EXPECT_GE(runs_[strategy], 5) << name_of(strategy);
  }
}

}  // namespace strew::test
