#pragma once

// From a grouping to the kernels for gradients and winners.

#include "ops/grouping.hpp"
#include "ops/kernels/lists.hpp"

namespace strew::detail {

/// The first three have the table's shape, the others the grouping's. Any may be left out.
struct ListOperands {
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
Lists lists_of(const Grouping& grouping, const ListOperands& operands, Reduce reduce);

/// The choice for the kernels that do a call's main work, which the call then reports.
Choice decide_for_lists(Runtime& runtime, const Lists& lists, Strategy forced);

/// The choice for kernels that only help: a forced strategy applies to them if it can.
Choice helper_choice(const Runtime& runtime, const Lists& lists, Strategy forced);

/// Checks that the tensor can take the winners of this reduction, and makes it a destination.
void expect_winners(Call& call, const Tensor& winners, const Shape& table, Reduce reduce);

/// `lists` has the tensor as its `own_out`.
void write_winners(Runtime& runtime, const Lists& lists, const Tensor& winners, bool by_offset,
                   Strategy forced);

/// Sums `items`, which have the accumulation type, along the dimensions in which `total`, a
/// tensor of their shape, has stride 0.
void sum_over_repeats(Runtime& runtime, const Tensor& total, const ConstTensor& items,
                      Strategy forced);

}  // namespace strew::detail
