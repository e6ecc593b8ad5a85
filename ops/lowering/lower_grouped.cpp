// Reducing groups that are formed already: those of a plan, a fused operator or a sort.

#include <algorithm>
#include <numeric>

#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cpu/short_groups.hpp"
#include "ops/kernels/gradients/gradient_problem.hpp"
#include "ops/kernels/group/runs.hpp"
#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/resolve/resolve.hpp"
#include "ops/lowering/lowering.hpp"

namespace strew::detail {
namespace {

/// The largest product of slices and columns whose partial results fit in the workspace budget.
int64_t max_slab_points(const Runtime& runtime, const Groups& groups,
                        const ScatterProblem& problem) {
  const DType dtype = problem.dtype;
  if (!groups.may_have_group_of(run_length)) return INT64_MAX;
  const DeviceProfile& device = runtime.device;
  const int64_t left =
      groups.members * threshold::workspace_per_index - runtime.workspace.bytes_in_use();
  const int64_t bytes =
      std::max({left, groups.members * bytes_of<std::uint32_t>,
                device.is_gpu ? device.shared_cache_bytes : device.private_cache_bytes});
  const int64_t accumulator = problem.is_exact
                                  ? bytes_of<CompensatedSum> * (is_complex(dtype) ? 2 : 1)
                              : !is_integer(dtype)             ? max(size_of(dtype), 4)
                              : problem.reduce == Reduce::mean ? 16
                                                               : 8;
  return bytes / accumulator / max(partial_slot_count(groups), 1);
}

/// Halves the problem, slices first, until slices times columns is at most `points`, and calls
/// `fold` on each part.
template <class Fold>
void in_slabs(ScatterProblem problem, int64_t points, const Fold& fold) {
  Dim* const slices = std::find_if(problem.slices.dims, problem.slices.dims + problem.slices.rank,
                                   [](const Dim& dim) { return dim.extent > 1; });
  const bool cuts_rows = slices == problem.slices.dims + problem.slices.rank;
  Dim& cut = cuts_rows ? problem.columns : *slices;
  // Rows are cut at multiples of slab_columns, so that the parts stay aligned and wide.
  const int64_t unit = cuts_rows ? threshold::slab_columns : 1;
  if (problem.slices.size() * problem.columns.extent <= points || cut.extent < 2 * unit)
    return fold(problem);
  const int64_t whole = cut.extent;
  cut.extent = whole / 2 / unit * unit;
  in_slabs(problem, points, fold);
  const int64_t bytes = cut.extent * size_of(problem.dtype);
  problem.table = static_cast<std::byte*>(problem.table) + bytes * cut.step.table;
  problem.dense = static_cast<const std::byte*>(problem.dense) + bytes * cut.step.dense;
  cut.extent = whole - cut.extent;
  in_slabs(problem, points, fold);
}

/// Exact sums share their kernels with the gradients.
void sum_groups_exactly(Runtime& runtime, const ScatterProblem& problem, const Groups& groups,
                        const Weights& weights, const Choice& choice) {
  const auto restated = [](const Dim& dim) {
    return BasicDim<GradientOffsets>{
        dim.extent, {.own = dim.step.table, .own_out = dim.step.table, .src = dim.step.dense}};
  };
  GradientProblem lists{
      .groups = groups,
      .rows = groups.order,
      .weights = weights,
      .keys = {{restated({problem.keys.extent, {.table = problem.key_stride}})}, 1},
      .sources = {{restated(problem.list)}, 1},
      .columns = restated(problem.columns),
      .own = problem.own == InitialValue::self ? problem.table : nullptr,
      .src = problem.dense,
      .own_out = problem.table,
      .dtype = problem.dtype,
      .reduce = problem.reduce,
      .has_own = problem.own != InitialValue::none};
  for (int d = 0; d < problem.slices.rank; ++d) lists.lines.push(restated(problem.slices.dims[d]));
  sum_lists_exactly(runtime, lists, problem.dtype, {}, choice);
}

struct GroupedScatterFacts final : ScatterFacts {
  explicit GroupedScatterFacts(const Features& of_groups) : features(of_groups) {
    grouped = Grouped::without_indices;
  }

  Features describe(ScatterInput /*input*/) override { return features; }
  bool prove_short_lists() override { return false; }

  const Features& features;
};

}  // namespace

void clear_unvisited(const Runtime& runtime, const Tensor& table, ScatterProblem& problem,
                     bool visits_every_key) {
  const int64_t visited = problem.slices.size() * problem.keys.extent * problem.columns.extent;
  if (!problem.clears_empty || (visits_every_key && visited == table.size())) return;
  fill_with_zeros(runtime, table);
  problem.clears_empty = false;
}

void fold_groups(Runtime& runtime, ScatterProblem problem, const StridedLoop& list, Groups groups,
                 const Weights& weights, const Choice& choice) {
  if (list.rank > 1) {
    groups.order = dense_offsets(runtime, list, groups.order, groups.members);
    problem.list.step.dense = 1;
  }
  in_slabs(problem, max_slab_points(runtime, groups, problem), [&](const ScatterProblem& slab) {
    const Workspace::Scope scope(runtime.workspace);
    Choice sized = choice;
    sized.grain = divide_up(choice.grain, problem.slices.size() / slab.slices.size());
    if (slab.is_exact) return sum_groups_exactly(runtime, slab, groups, weights, sized);
    reduce_groups(runtime, slab, groups, weights, sized);
  });
}

GroupedScatter::GroupedScatter(const Grouping& grouping, const Tensor& table,
                               const ConstTensor& source, const Reduction& reduction,
                               const Weights& weights)
    : table_(table), groups_(grouping.groups), weights_(weights) {
  for (int d = 0; d < table.rank(); ++d) {
    keyed_.push({grouping.key_extents[d], {.dense = table.strides()[d]}});
  }
  StridedLoop shared;
  for (int d = 0; d < source.rank(); ++d) {
    const auto table_dim = static_cast<int>(grouping.table_dims[d]);
    const int64_t table_stride = table_dim < 0 ? 0 : table.strides()[table_dim];
    (table_dim < 0 ? list_ : shared).push({grouping.shape[d], {table_stride, source.strides()[d]}});
  }
  int64_t key_stride = keyed_.dims[0].step.dense;
  for (int d = 1; d < keyed_.rank; ++d)
    key_stride = std::gcd(key_stride, keyed_.dims[d].step.dense);
  problem_ = {{.list = {groups_.members, list_.innermost().step},
               .keys = {.extent = keyed_.size()},
               .key_stride = key_stride,
               .dtype = table.dtype()},
              table.data(),
              source.data(),
              reduction.reduce,
              reduction.own,
              reduction.clears_empty,
              sums_exactly(table.dtype(), reduction.reduce, reduction.order)};
  problem_.columns = remove_columns(shared, list_, key_stride);
  problem_.slices = shared;

  features_ = features_of(problem_);
  features_.has_only_groups = true;
  describe_reducer(problem_, list_, weights.data != nullptr, reduction.order, features_);
}

void GroupedScatter::run(Runtime& runtime, const ScatterChoice& choice, const PlannedGroups* plan) {
  record_decision(runtime, features_, groups_.members * size_of(groups_.order.dtype()), choice,
                  choice.facts_found);
  clear_unvisited(runtime, table_, problem_, groups_.key.data == nullptr && !problem_.is_exact);
  if (plan != nullptr && problem_.is_exact && !choice.by_teams && keyed_.rank <= 1 &&
      list_.rank <= 1 && ShortGroups::suit(problem_, plan->filled)) {
    return plan->short_groups->sum(runtime, problem_, plan->filled);
  }
  if (keyed_.rank > 1) {
    groups_.key = dense_offsets(runtime, keyed_, groups_.key, groups_.count);
    problem_.key_stride = 1;
  }
  fold_groups(runtime, problem_, list_, groups_, weights_, choice);
}

void run_grouped(Runtime& runtime, const Grouping& grouping, const Tensor& table,
                 const ConstTensor& source, const Reduction& reduction, const Weights& weights) {
  if (grouping.groups.members == 0 || source.size() == 0 || table.size() == 0) {
    if (reduction.clears_empty) fill_with_zeros(runtime, table);
    return;
  }
  GroupedScatter scatter(grouping, table, source, reduction, weights);
  GroupedScatterFacts facts(scatter.features());
  scatter.run(runtime, choose_scatter(facts, runtime.device, reduction.strategy));
}

}  // namespace strew::detail
