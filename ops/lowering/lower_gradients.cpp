#include "ops/lowering/lower_gradients.hpp"

#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/resolve/resolve.hpp"
#include "ops/lowering/lowering.hpp"

namespace strew::detail {
namespace {

int64_t stride_of(const ConstTensor* operand, int64_t dim) {
  return operand != nullptr && dim >= 0 ? operand->strides()[static_cast<int>(dim)] : 0;
}

GradientOffsets steps_of(const GradientOperands& of, int64_t table_dim, int64_t source_dim) {
  return {stride_of(of.own, table_dim), stride_of(of.grad, table_dim),
          stride_of(of.own_out, table_dim), stride_of(of.src, source_dim),
          of.numbering != nullptr && source_dim >= 0 ? (*of.numbering)[static_cast<int>(source_dim)]
                                                     : stride_of(of.src_out, source_dim)};
}

template <class AnyTensor>
auto data_of(const AnyTensor* operand) {
  return operand != nullptr ? operand->data() : nullptr;
}

Features features_of(const GradientProblem& problem) {
  return {.element_bytes = size_of(problem.dtype),
          .slices = problem.slices.size(),
          .count = problem.groups.members,
          .extent = problem.groups.count,
          .width = problem.columns.extent};
}

}  // namespace

GradientProblem gradient_problem(const Grouping& grouping, const GradientOperands& operands,
                                 Reduce reduce) {
  GradientProblem problem{.groups = grouping.groups,
                          .rows = grouping.groups.order,
                          .own = data_of(operands.own),
                          .grad = data_of(operands.grad),
                          .src = operands.src->data(),
                          .own_out = data_of(operands.own_out),
                          .src_out = data_of(operands.src_out),
                          .dtype = operands.src->dtype(),
                          .reduce = reduce,
                          .has_own = operands.own != nullptr};
  for (int d = 0; d < grouping.key_extents.rank(); ++d) {
    problem.keys.push({grouping.key_extents[d], steps_of(operands, d, Selection::no_dim)});
  }
  for (int d = 0; d < grouping.shape.rank(); ++d) {
    const int64_t table_dim = grouping.table_dims[d];
    (table_dim == Selection::no_dim ? problem.sources : problem.slices)
        .push({grouping.shape[d], steps_of(operands, table_dim, d)});
  }
  problem.columns = problem.slices.remove_innermost();
  return problem;
}

Choice choose_for_gradients(Runtime& runtime, const GradientProblem& problem, Strategy forced) {
  if (problem.is_empty()) return {};
  const Features features = features_of(problem);
  const Choice choice = choose(Direction::gradient, features, runtime.device, forced);
  record_decision(runtime, features, features.count * size_of(problem.rows.dtype()), choice);
  return choice;
}

Choice auxiliary_choice(const Runtime& runtime, const GradientProblem& problem, Strategy forced) {
  const Features features = features_of(problem);
  const bool applies = why_illegal(Direction::gradient, forced, features).empty();
  return choose(Direction::gradient, features, runtime.device,
                applies ? forced : Strategy::automatic);
}

void expect_winners(Call& call, const Tensor& winners, const Shape& table, Reduce reduce) {
  if (reduce != Reduce::amin && reduce != Reduce::amax) {
    reject("only amin and amax have winners, and reduce is ", name_of(reduce));
  }
  require_dtype(winners, "winners", DType::int64);
  require_shape(winners, "winners", table);
  call.writes(winners, "winners");
}

void write_winners(Runtime& runtime, const GradientProblem& problem, const Tensor& winners,
                   bool by_offset, Strategy forced) {
  fill_with_minus_one(runtime, winners);
  find_winners(runtime, problem, by_offset, auxiliary_choice(runtime, problem, forced));
}

void sum_over_broadcast(Runtime& runtime, const Tensor& total, const ConstTensor& items,
                        Order order, Strategy forced) {
  Grouping grouping{items.shape(), {}, {}, {}, {}};
  for (int d = 0; d < items.rank(); ++d) {
    grouping.table_dims.push_back(total.strides()[d] == 0 ? Selection::no_dim : d);
  }
  const int64_t count = grouping.positions();
  StridedLoop ends;
  ends.push({2, {.dense = count}});
  grouping.groups = {.begin = dense_offsets(runtime, ends, {}, 2), .count = 1, .members = count};
  if (order == Order::exact) {
    grouping.key_extents = filled_shape(total.rank(), 1);
    return sum_groups_exactly(runtime, grouping, total, items,
                              {.own = InitialValue::none, .order = order});
  }
  GradientProblem problem =
      gradient_problem(grouping, {.own_out = &total, .src = &items}, Reduce::sum);
  problem.dtype = total.dtype();
  sum_broadcast_gradients(runtime, problem, auxiliary_choice(runtime, problem, forced));
}

}  // namespace strew::detail
