// Reducing groups that are formed already: those of a plan, a fused operator or a sort.

#include <numeric>

#include "framework/core/layout.hpp"
#include "ops/kernels/map.hpp"
#include "ops/kernels/reduce.hpp"
#include "ops/kernels/resolve.hpp"
#include "ops/lowering.hpp"

namespace strew::detail {

void clear_unvisited(const Runtime& runtime, const Tensor& table, ScatterProblem& problem,
                     bool visits_every_key) {
  const int64_t visited = problem.slices.size() * problem.keys.extent * problem.columns.extent;
  if (!problem.clears_empty || (visits_every_key && visited == table.size())) return;
  fill_with_zeros(runtime, table);
  problem.clears_empty = false;
}

void fold_groups(Runtime& runtime, ScatterProblem problem, const Walk& list, Groups groups,
                 const Weights& weights, const Choice& choice) {
  if (list.rank > 1) {
    groups.order = dense_offsets(runtime, list, groups.order, groups.members);
    problem.list.step.dense = 1;
  }
  reduce_groups(runtime, problem, groups, weights, choice);
}

void run_grouped(Runtime& runtime, const Grouping& grouping, const Tensor& table,
                 const ConstTensor& source, const Reduction& reduction, const Weights& weights) {
  Groups groups = grouping.groups;
  if (groups.members == 0 || source.size() == 0 || table.size() == 0) {
    if (reduction.clears_empty) fill_with_zeros(runtime, table);
    return;
  }
  Walk keyed;
  for (int d = 0; d < table.rank(); ++d) {
    keyed.push({grouping.key_extents[d], {.dense = table.strides()[d]}});
  }
  Walk list;
  Walk shared;
  for (int d = 0; d < source.rank(); ++d) {
    const auto table_dim = static_cast<int>(grouping.table_dims[d]);
    const int64_t table_stride = table_dim < 0 ? 0 : table.strides()[table_dim];
    (table_dim < 0 ? list : shared).push({grouping.shape[d], {table_stride, source.strides()[d]}});
  }
  int64_t key_stride = keyed.dims[0].step.dense;
  for (int d = 1; d < keyed.rank; ++d) key_stride = std::gcd(key_stride, keyed.dims[d].step.dense);
  ScatterProblem problem{{.list = {groups.members, list.dims[std::max(list.rank - 1, 0)].step},
                          .keys = {.extent = keyed.size()},
                          .key_stride = key_stride,
                          .dtype = table.dtype()},
                         table.data(),
                         source.data(),
                         reduction.reduce,
                         reduction.own,
                         reduction.clears_empty};
  problem.columns = remove_columns(shared, list, problem.key_stride);
  problem.slices = shared;

  Features features = features_of(problem);
  features.must_fold = true;
  describe_reducer(problem, list, weights.data != nullptr, reduction.order, features);
  const Choice choice = choose(Direction::scatter, features, runtime.device, reduction.strategy);
  record_decision(runtime, features, groups.members * size_of(groups.order.dtype()), choice);
  clear_unvisited(runtime, table, problem, groups.key.data == nullptr);
  if (keyed.rank > 1) {
    groups.key = dense_offsets(runtime, keyed, groups.key, groups.count);
    problem.key_stride = 1;
  }
  fold_groups(runtime, problem, list, groups, weights, choice);
}

}  // namespace strew::detail
