#pragma once

// From a grouping to the kernels for gradients and winners.

#include "ops/kernels/gradients/gradient_problem.hpp"
#include "ops/selection/grouping.hpp"

namespace strew::detail {

/// The operands of a GradientProblem: the own values, the gradient of the result, the source, and
/// the outputs (`_out`) for the own values and the source. The first three members have the table's
/// shape, and the others the grouping's. Those that are not needed are null.
struct GradientOperands {
  const ConstTensor* own = nullptr;
  const ConstTensor* grad = nullptr;
  const Tensor* own_out = nullptr;
  const ConstTensor* src = nullptr;
  const Tensor* src_out = nullptr;
  const Shape* numbering = nullptr;  ///< for winners: replaces the strides of `src_out`
};

template <class AnyTensor>
const AnyTensor* address_of(const std::optional<AnyTensor>& tensor) {
  return tensor ? &*tensor : nullptr;
}

/// If `operands.own` is set, each destination's old value takes part in its reduction.
/// `operands.src` is required.
GradientProblem gradient_problem(const Grouping& grouping, const GradientOperands& operands,
                                 Reduce reduce);

/// The choice for the kernels that do a call's main work, which the call then reports.
Choice choose_for_gradients(Runtime& runtime, const GradientProblem& problem, Strategy forced);

/// The choice for auxiliary kernels, which is not reported. A forced strategy that is not legal for
/// them is ignored.
Choice auxiliary_choice(const Runtime& runtime, const GradientProblem& problem, Strategy forced);

/// Checks that `winners` suits this reduction, and registers it as a destination of the call.
void expect_winners(Call& call, const Tensor& winners, const Shape& table, Reduce reduce);

/// `problem.own_out` must point to `winners`. Positions follow `numbering` if `by_offset`, and are
/// list positions otherwise.
void write_winners(Runtime& runtime, const GradientProblem& problem, const Tensor& winners,
                   bool by_offset, Strategy forced);

/// The gradient of a broadcast: sums `items` along the dimensions in which `total` has stride 0.
/// Both have the same shape, and `items` has the accumulation type.
void sum_over_broadcast(Runtime& runtime, const Tensor& total, const ConstTensor& items,
                        Order order, Strategy forced);

}  // namespace strew::detail
