#pragma once

// From a grouping to the kernels for gradients and winners.

#include "ops/kernels/gradients/gradient_problem.hpp"
#include "ops/selection/grouping.hpp"

namespace strew::detail {

/// The first three have the table's shape, the others the grouping's. Any may be left out.
struct GradientOperands {
  const ConstTensor* own = nullptr;
  const ConstTensor* grad = nullptr;
  const Tensor* own_out = nullptr;
  const ConstTensor* src = nullptr;
  const Tensor* src_out = nullptr;
  const Shape* numbering = nullptr;  ///< takes the place of the strides of `src_out`
};

template <class AnyTensor>
const AnyTensor* address_of(const std::optional<AnyTensor>& tensor) {
  return tensor ? &*tensor : nullptr;
}

/// The lists have own values if `own` is given. `src` is required.
GradientProblem gradient_problem(const Grouping& grouping, const GradientOperands& operands,
                                 Reduce reduce);

/// The choice for the kernels that do a call's main work, which the call then reports.
Choice choose_for_gradients(Runtime& runtime, const GradientProblem& problem, Strategy forced);

/// The choice for kernels that only help: a forced strategy applies to them if it can.
Choice helper_choice(const Runtime& runtime, const GradientProblem& problem, Strategy forced);

/// Checks that the tensor can take the winners of this reduction, and makes it a destination.
void expect_winners(Call& call, const Tensor& winners, const Shape& table, Reduce reduce);

/// `problem` has the tensor as its `own_out`.
void write_winners(Runtime& runtime, const GradientProblem& problem, const Tensor& winners,
                   bool by_offset, Strategy forced);

/// Sums `items`, which have the accumulation type, along the dimensions in which `total`, a
/// tensor of their shape, has stride 0.
void sum_over_repeats(Runtime& runtime, const Tensor& total, const ConstTensor& items,
                      Strategy forced);

}  // namespace strew::detail
