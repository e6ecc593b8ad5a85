#pragma once

// The steps of the gathers, the scatters and their gradients: each allocates its results, makes its
// plan if it has one, and binds its call.
//
// A `Family` is a gather and the scatter that mirrors it. It has `operands`, the tuple of arguments
// that say what is selected; `result_shape`, that of the gather; and `plan`.

#include <tuple>

#include "framework/batch/operators/step_helpers.hpp"

namespace strew::detail {

/// Binds call(plan) if the step is planned, and else call_once(operands...).
template <class Family, class CallPlan, class CallOnce>
std::function<void()> bind_call(const std::string& name, Context& context, const Arguments& a,
                                PlanUse use, const CallPlan& call_plan, const CallOnce& call_once) {
  if (!a.options.plan)
    return [call_once, operands = Family::operands(a)] { std::apply(call_once, operands); };
  return [name, call_plan, plan = with_operator_name(name, [&] {
                             return plan_for(a, [&] { return Family::plan(context, a, use); });
                           })] { with_operator_name(name, [&] { call_plan(plan); }); };
}

template <class Family, auto Gather>
Prepared gather_step(const std::string& name, Context& context, const Arguments& a) {
  const ConstTensor& input = input_of(a);
  const Tensor result = new_result(context, input.dtype(), Family::result_shape(context, a));
  const GatherOptions options = gather_options(a.options);
  Prepared step = with_results(a, {result});
  step.run = bind_call<Family>(
      name, context, a, PlanUse::gather,
      [=, &context](const auto& plan) { plan.gather(context, result, input, options); },
      [=, &context](const auto&... operands) {
        Gather(context, result, input, operands..., options);
      });
  return step;
}

template <class Family, auto Backward>
Prepared gather_backward_step(const std::string& name, Context& context, const Arguments& a) {
  const ConstTensor& grad = grad_of(a);
  const Tensor result = new_result(context, input_of(a).dtype(), input_of(a).shape());
  const GatherOptions options = gather_options(a.options);
  Prepared step = with_results(a, {result});
  step.run = bind_call<Family>(
      name, context, a, PlanUse::reduce,
      [=, &context](const auto& plan) { plan.gather_backward(context, result, grad, options); },
      [=, &context](const auto&... operands) {
        Backward(context, result, operands..., grad, options);
      });
  return step;
}

template <class Family, auto Scatter>
Prepared scatter_step(const std::string& name, Context& context, const Arguments& a) {
  Prepared step = updating_input(context, a);
  const Tensor& result = step.results.front();
  const ConstTensor& src = src_of(a);
  const ScatterOptions options = scatter_options(a.options, step.results);
  step.run = bind_call<Family>(
      name, context, a, PlanUse::reduce,
      [=, &context](const auto& plan) { plan.reduce(context, result, src, options); },
      [=, &context](const auto&... operands) {
        Scatter(context, result, operands..., src, options);
      });
  return step;
}

template <class Family, auto Backward>
Prepared scatter_backward_step(const std::string& name, Context& context, const Arguments& a) {
  Prepared step = with_results(a, {});
  const Gradients gradients = new_gradients(context, a, step);
  const ScatterOptions options = scatter_options(a.options, {});
  step.run = bind_call<Family>(
      name, context, a, PlanUse::all,
      [=, &context, &a](const auto& plan) {
        plan.reduce_backward(context, gradients, input_of(a), src_of(a), grad_of(a), options);
      },
      [=, &context, &a](const auto&... operands) {
        Backward(context, gradients, input_of(a), operands..., src_of(a), grad_of(a), options);
      });
  return step;
}

}  // namespace strew::detail
