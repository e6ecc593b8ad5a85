// Reducing groups that are formed already: those of a plan, a fused operator or a sort.

#include <algorithm>
#include <numeric>

#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cpu/short_groups.hpp"
#include "ops/kernels/group/runs.hpp"
#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"
#include "ops/kernels/resolve/resolve.hpp"
#include "ops/lowering/lowering.hpp"

namespace strew::detail {
namespace {

/// The largest product of slices and columns whose partial results fit in the workspace budget.
int64_t max_slab_points(const Runtime& runtime, const GroupedProblem& problem) {
  const Groups& groups = problem.groups;
  const DType dtype = problem.dtype;
  if (!groups.may_have_group_of(run_length)) return INT64_MAX;
  const DeviceProfile& device = runtime.device;
  const int64_t left =
      groups.members * threshold::workspace_per_index - runtime.workspace.bytes_in_use();
  const int64_t bytes =
      std::max({left, groups.members * bytes_of<std::uint32_t>,
                device.is_gpu ? device.shared_cache_bytes : device.private_cache_bytes});
  int64_t accumulator = bytes_of<CompensatedSum> * (is_complex(dtype) ? 2 : 1);
  if (!problem.is_exact) {
    with_reducer(dtype, problem.reduce, [&](auto reducer) {
      // Integers with weights accumulate in 64 bits.
      accumulator = max(bytes_of<typename decltype(reducer)::Acc>, is_integer(dtype) ? 8 : 4);
    });
  }
  return bytes / accumulator / max(partial_slot_count(groups), 1);
}

/// Halves the problem, slices first, until slices times columns is at most `points`, and calls
/// `fold` on each part.
template <class Fold>
void in_slabs(GroupedProblem problem, int64_t points, const Fold& fold) {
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

void locate_members(Runtime& runtime, GroupedProblem& problem, const StridedLoop& list) {
  if (list.rank <= 1) return;
  problem.groups.order = dense_offsets(runtime, list, problem.groups.order, problem.groups.members);
  problem.list.step.dense = 1;
}

void fold_groups(Runtime& runtime, const GroupedProblem& problem, const Choice& choice) {
  in_slabs(problem, max_slab_points(runtime, problem), [&](const GroupedProblem& slab) {
    const Workspace::Scope scope(runtime.workspace);
    Choice sized = choice;
    sized.grain = divide_up(choice.grain, problem.slices.size() / slab.slices.size());
    if (slab.is_exact) return sum_lists_exactly(runtime, slab, slab.dtype, {}, sized);
    reduce_groups(runtime, slab, sized);
  });
}

GroupedScatter::GroupedScatter(const Grouping& grouping, const Tensor& table,
                               const ConstTensor& source, const Reduction& reduction,
                               const Weights& weights)
    : table_(table) {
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
  problem_ = {scatter_problem({.list = {grouping.groups.members, list_.innermost().step},
                               .keys = {.extent = keyed_.size()},
                               .key_stride = key_stride,
                               .dtype = source.dtype()},
                              table.data(), source, reduction),
              grouping.groups, weights};
  problem_.columns = remove_columns(shared, list_, key_stride);
  problem_.slices = shared;

  features_ = features_of(problem_);
  features_.has_only_groups = true;
  describe_reducer(problem_, list_, weights.data != nullptr, reduction.order, features_);
}

GroupedProblem GroupedScatter::with_offsets(Runtime& runtime) const {
  GroupedProblem problem = problem_;
  if (keyed_.rank > 1) {
    problem.groups.key = dense_offsets(runtime, keyed_, problem.groups.key, problem.groups.count);
    problem.key_stride = 1;
  }
  locate_members(runtime, problem, list_);
  return problem;
}

void GroupedScatter::run(Runtime& runtime, const ScatterChoice& choice, const PlannedGroups* plan) {
  const Groups& groups = problem_.groups;
  record_decision(runtime, features_, groups.members * size_of(groups.order.dtype()), choice,
                  choice.facts_found);
  clear_unvisited(runtime, table_, problem_, groups.key.data == nullptr && !problem_.is_exact);
  if (plan != nullptr && problem_.is_exact && !choice.by_teams && keyed_.rank <= 1 &&
      list_.rank <= 1 && ShortGroups::suit(problem_, plan->filled)) {
    return plan->short_groups->sum(runtime, problem_, plan->filled);
  }
  fold_groups(runtime, with_offsets(runtime), choice);
}

void sum_groups_exactly(Runtime& runtime, const Grouping& grouping, const Tensor& table,
                        const ConstTensor& source, const Reduction& reduction,
                        const PartialSumOptions& options) {
  if (grouping.groups.members == 0 || source.size() == 0) return;
  const GroupedScatter scatter(grouping, table, source, reduction, {});
  sum_lists_exactly(runtime, scatter.with_offsets(runtime), table.dtype(), options,
                    choose(Direction::scatter, scatter.features(), runtime.device));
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
