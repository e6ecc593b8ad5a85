#include "ops/distributed/partial_sums.hpp"

#include <algorithm>

#include "framework/core/layout.hpp"
#include "ops/lowering/lower_gradients.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {

PartialSums::Lists::Lists(Context& context, const HostKeys& of_positions, int64_t copies) {
  HostKeys starts;
  HostKeys members;
  for (const auto& [key, position] : sorted_with_positions(of_positions)) {
    if (key == no_key) continue;
    if (keys.empty() || keys.back() != key) {
      keys.push_back(key);
      sizes.push_back(0);
      starts.push_back(std::ssize(members));
    }
    ++sizes.back();
    for (int64_t copy = 0; copy < copies; ++copy) members.push_back(position * copies + copy);
  }
  starts.push_back(std::ssize(members));
  begin = uploaded(context, starts);
  order = uploaded(context, members);
  groups = {.begin = Positions::of(begin),
            .order = Positions::of(order),
            .count = std::ssize(keys),
            .members = std::ssize(members),
            .longest = sizes.empty() ? 0 : copies * *std::max_element(sizes.begin(), sizes.end())};
}

PartialSums::SplitKeys PartialSums::split(Context& context, Ranks& ranks,
                                          const RowPartition& partition, const RowRange& owned,
                                          const HostKeys& keys) {
  const auto is_own = [&](int64_t key) { return key >= owned.first && key < owned.last; };
  HostKeys foreign = keys;
  std::erase_if(foreign, is_own);
  const HostKeys reached = distinct_keys(downloaded(
      context, RowExchange(context, ranks, partition, distinct_keys(std::move(foreign))).rows()));
  SplitKeys parts{HostKeys(keys.size(), no_key), keys};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const int64_t row = keys[i] - owned.first;
    if (!is_own(keys[i]) || std::binary_search(reached.begin(), reached.end(), row)) continue;
    parts.interior[i] = row;
    parts.shared[i] = no_key;
  }
  return parts;
}

PartialSums::PartialSums(Context& context, Ranks& ranks, const RowPartition& partition,
                         const RowRange& owned, const HostKeys& keys)
    : PartialSums(context, ranks, partition, owned, split(context, ranks, partition, owned, keys)) {
}

PartialSums::PartialSums(Context& context, Ranks& ranks, const RowPartition& partition,
                         const RowRange& owned, const SplitKeys& keys)
    : ranks_(ranks),
      interior_(context, uploaded(context, keys.interior), owned.last - owned.first,
                {.bounds = Bounds::skip, .use = PlanUse::reduce}),
      mine_(context, keys.shared, 1),
      exchange_(context, ranks, partition, mine_.keys),
      arrived_(context, downloaded(context, exchange_.rows()), ExactOptions::parts),
      rows_(uploaded(context, arrived_.keys)) {
  arrived_.groups.key = Positions::of(rows_);
  const HostKeys sizes = exchange_.send(context, mine_.sizes);
  const HostKeys rows = downloaded(context, exchange_.rows());
  HostKeys totals(arrived_.keys.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto row = std::lower_bound(arrived_.keys.begin(), arrived_.keys.end(), rows[i]);
    totals[static_cast<std::size_t>(row - arrived_.keys.begin())] += sizes[i];
  }
  contributions_ = uploaded(context, totals);
}

bool PartialSums::reduce(Context& context, const Tensor& table, const ConstTensor& src,
                         const Reduction& reduction) const {
  Runtime& runtime = Runtime::of(context);
  const auto sum = [&](const Lists& lists, const Tensor& to, const ConstTensor& from,
                       const Reduction& how, const ExactOptions& options) {
    const GradientOperands operands{
        .own = how.own == InitialValue::self ? &to : nullptr, .own_out = &to, .src = &from};
    GradientProblem problem =
        gradient_problem(by_rows(lists.groups, to.shape()[0], from.shape()), operands, how.reduce);
    problem.has_own = how.own != InitialValue::none;
    sum_lists_exactly(runtime, problem, to.dtype(), options,
                      auxiliary_choice(runtime, problem, reduction.strategy));
  };

  const Shape shape = with_row_count(table.shape(), mine_.groups.count);
  const int64_t width = element_count(with_row_count(shape, 1));
  const Tensor partial =
      scratch_tensor(runtime, is_complex(table.dtype()) ? DType::complex128 : DType::float64,
                     {shape[0], ExactOptions::parts * width});
  int* const overflowed = runtime.scratch_zero<int>();
  sum(mine_,
      restrided(partial, shape,
                with_row_count(row_major_strides(shape), ExactOptions::parts * width)),
      src, {Reduce::sum, InitialValue::none}, {overflowed, width});
  if (ranks_.holds_on_any(runtime.fetch(overflowed) != 0)) return false;

  const ConstTensor parts = exchange_.send(context, partial, 1);
  const Shape arrived = with_row_count(shape, arrived_.groups.members);
  if (reduction.clears_empty) {
    interior_.gather_backward(context, table, src,
                              {.order = Order::exact, .strategy = reduction.strategy});
  } else {
    interior_.reduce(context, table, src,
                     {reduction.reduce, reduction.own == InitialValue::self, Bounds::error,
                      Order::exact, reduction.strategy});
  }
  // The ranks that have no such rows have not seen whether the strategy is legal.
  if (reduction.strategy != Strategy::automatic) ranks_.check_for_failures();
  sum(arrived_, table, restrided(parts, arrived, row_major_strides(arrived)), reduction,
      {.contributions = static_cast<const int64_t*>(contributions_.data())});
  return true;
}

}  // namespace strew::detail
