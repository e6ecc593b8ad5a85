#include "framework/batch/operators/fused_steps.hpp"

#include "framework/batch/operators/step_helpers.hpp"
#include "strew/plan.hpp"

namespace strew::detail {
namespace {

/// The state common to the three fused steps: results, options and, if there is one, the plan.
template <class AnyPlan>
struct FusedStep {
  Prepared prepared;
  Tensor result{};
  Gradients gradients{};
  FusedOptions options{};
  std::optional<AnyPlan> plan{};

  /// `forward()` allocates the results of a step without `grad`.
  template <class Forward, class MakePlan>
  FusedStep(const char* name, Context& context, const Arguments& a, const Forward& forward,
            const MakePlan& make_plan)
      : prepared(is_backward(a) ? with_results(a, {}) : forward()) {
    if (is_backward(a)) {
      gradients = new_gradients(context, a, prepared);
    } else {
      result = prepared.results.front();
    }
    options = fused_options(a, prepared.results);
    if (a.options.plan) plan = with_operator_name(name, [&] { return plan_for(a, make_plan); });
  }

  /// The prepared step, which runs call(*this).
  template <class Call>
  [[nodiscard]] Prepared running(const Call& call) const {
    Prepared step = prepared;
    step.run = [call, self = *this] { call(self); };
    return step;
  }
};

}  // namespace

Prepared segment_reduce_step(Context& context, const Arguments& a) {
  const ConstTensor& src = src_of(a);
  const Index& offsets = a.indices.front().value();
  const FusedStep<BagPlan> step(
      "segment_reduce", context, a,
      [&] {
        return reducing_into(context, a,
                             new_result(context, src.dtype(), segment_reduce_shape(src, offsets)));
      },
      [&] { return BagPlan(context, src.shape()[0], offsets); });
  if (!is_backward(a)) {
    return step.running([&](const auto& s) {
      if (s.plan) return s.plan->reduce(context, s.result, src, s.options);
      segment_reduce(context, s.result, src, offsets, s.options);
    });
  }
  return step.running([&, &grad = grad_of(a)](const auto& s) {
    if (s.plan) return s.plan->reduce_backward(context, s.gradients, src, grad, s.options);
    segment_reduce_backward(context, s.gradients, src, offsets, grad, s.options);
  });
}

Prepared embedding_bag_step(Context& context, const Arguments& a) {
  const ConstTensor& input = input_of(a);
  const Index& offsets = a.indices.front().value();
  const Index& index = a.indices.back().value();
  const FusedStep<BagPlan> step(
      "embedding_bag", context, a,
      [&] {
        return reducing_into(
            context, a, new_result(context, input.dtype(), embedding_bag_shape(input, offsets)));
      },
      [&] { return BagPlan(context, index, input.shape()[0], offsets, a.options.bounds); });
  if (!is_backward(a)) {
    return step.running([&](const auto& s) {
      if (s.plan) return s.plan->reduce(context, s.result, input, s.options);
      embedding_bag(context, s.result, input, index, offsets, s.options);
    });
  }
  return step.running([&, &grad = grad_of(a)](const auto& s) {
    if (s.plan) return s.plan->reduce_backward(context, s.gradients, input, grad, s.options);
    embedding_bag_backward(context, s.gradients, input, index, offsets, grad, s.options);
  });
}

Prepared gather_scatter_step(Context& context, const Arguments& a) {
  const ConstTensor& input = input_of(a);
  const ConstTensor& src = src_of(a);
  const Index& index = a.indices.front().value();
  const Index& src_index = a.indices.back().value();
  const FusedStep<EdgePlan> step(
      "gather_scatter", context, a, [&] { return updating_input(context, a); },
      [&] {
        return EdgePlan(context, index, input.shape()[0], src_index, src.shape()[0],
                        a.options.bounds);
      });
  if (!is_backward(a)) {
    return step.running([&](const auto& s) {
      if (s.plan) return s.plan->reduce(context, s.result, src, s.options);
      gather_scatter(context, s.result, index, src, src_index, s.options);
    });
  }
  return step.running([&, &grad = grad_of(a)](const auto& s) {
    if (s.plan) return s.plan->reduce_backward(context, s.gradients, input, src, grad, s.options);
    gather_scatter_backward(context, s.gradients, input, index, src, src_index, grad, s.options);
  });
}

}  // namespace strew::detail
