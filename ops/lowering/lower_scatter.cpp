#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/elementwise/arithmetic.hpp"
#include "ops/kernels/exact/cpu/short_groups.hpp"
#include "ops/kernels/exact/cpu/tiles.hpp"
#include "ops/kernels/group/group.hpp"
#include "ops/kernels/reduce/cpu/direct/duplicate_bound.hpp"
#include "ops/kernels/reduce/cpu/direct/reduce_direct.hpp"
#include "ops/kernels/reduce/cpu/unsorted.hpp"
#include "ops/kernels/reduce/reduce.hpp"
#include "ops/lowering/lower_atomic.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/policy/tasks.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

/// The dimensions that form the list: those with no table stride. Only along these can two
/// contributions have the same destination, so only their order matters.
StridedLoop list_dims(const Selection& selection, const Keys& keys, const Shape& source_strides) {
  StridedLoop list;
  for (int d = 0; d < selection.shape.rank(); ++d) {
    if (keys.table_strides[d] == 0) list.push(dim_of(selection, keys, source_strides, d));
  }
  return list;
}

/// Kernels step through a list's indices with a single stride, so indices that have none are first
/// copied to the workspace.
Keys evenly_spaced_keys(const Selection& selection, const IndexResolver& resolver) {
  const Keys keys = resolver.keys();
  const bool is_even = list_dims(selection, keys, keys.index_strides).rank <= 1;
  return is_even ? keys : resolver.combined(false);
}

struct Lowered {
  ScatterProblem problem;
  StridedLoop list;  // has several dimensions if the source's rows are not evenly spaced
  Features features;
  Sample sample{};
  bool is_checked = false;  // a pass has read every index
};

/// Replaces the estimates from a sample with the exact facts that a plan has.
void describe_plan(const Groups& groups, Features& features) {
  features.planned = std::max(features.planned, Planned::groups);
  features.looks_sorted = groups.order.data == nullptr;
  if (features.may_need_runs())
    features.long_list =
        groups.may_have_group_of(run_length) ? Likelihood::likely : Likelihood::none;
}

/// Computes `Features::band`. Short lists do not count if the reduction works in place, because
/// `direct` has a special loop for those.
int64_t band_of(const Problem& problem, bool works_in_place) {
  const Dim inner = problem.slices.innermost();
  const int64_t step = std::abs(inner.step.index);
  const bool is_interleaved = step > 0 && step < std::abs(problem.list.step.index);
  const bool is_short = !works_in_place && problem.list.extent <= threshold::short_list;
  return is_interleaved || is_short ? inner.extent : 1;
}

Spacing spacing_of(const StridedLoop& list) {
  if (list.rank <= 1) return Spacing::even;
  if (!PeriodicRows::can_describe(list)) return Spacing::irregular;
  return list.dims[0].step.dense == 1 ? Spacing::by_corners : Spacing::periodic;
}

Lowered lower(Runtime& runtime, const Selection& selection, const Keys& keys, const Tensor& table,
              const ConstTensor& source, const Reduction& reduction,
              const PlannedSegments* segments) {
  StridedLoop shared;
  StridedLoop varying;
  for (int d = 0; d < source.rank(); ++d) {
    const Dim dim = dim_of(selection, keys, source.strides(), d);
    if (dim.step.table != 0) (dim.step.index == 0 ? shared : varying).push(dim);
  }
  const StridedLoop list = list_dims(selection, keys, source.strides());
  ScatterProblem problem =
      scatter_problem({.keys = keys.reader, .key_stride = keys.key_stride, .dtype = source.dtype()},
                      address_at(table, keys.origin), source, reduction);
  problem.columns = remove_columns(shared, list, keys.key_stride);
  problem.list = {list.size(), list.dims[std::max(list.rank - 1, 0)].step};
  problem.slices = shared;
  for (int dim = 0; dim < varying.rank; ++dim) problem.slices.push(varying.dims[dim]);

  Lowered lowered{problem, list, features_of(problem)};
  Features& features = lowered.features;
  features.index_per_slice = varying.rank > 0;
  features.source = spacing_of(list);
  features.every_key_is_a_row = keys.every_key_is_a_row;
  describe_reducer(problem, list, false, reduction.order, features);
  features.band = band_of(problem, features.works_in_place);
  const bool rounds = order_matters(source.dtype(), reduction.reduce);
  if (rounds && reduction.order == Order::fixed && features.count >= run_length)
    features.long_list = Likelihood::possible;
  // On a GPU, sampling costs a copy to the host and only decides whether to use atomics, so it is
  // skipped if that is decided already.
  const bool wants_sample = !runtime.device.is_gpu || (features.has_atomic && !selection.plan &&
                                                       reduction.strategy == Strategy::automatic);
  // Segments that were planned per run (planned_runs.hpp) need a reducer that works in place.
  const bool has_runs = rounds && features.works_in_place;
  if (segments != nullptr && !problem.is_exact && (segments->runs.count == 0 || has_runs)) {
    features.planned = Planned::segments;
    features.spread = segments->spread;
  } else if (wants_sample && features.count >= threshold::sampled_count &&
             !features.index_per_slice) {
    lowered.sample = sample_keys(runtime, problem.keys_of({}));
    describe_sample(lowered.sample, features);
  }
  if (selection.plan) {
    describe_plan(selection.plan->filled, features);
    if (problem.is_exact && !features.index_per_slice && list.rank <= 1 &&
        ShortGroups::suit(problem, selection.plan->filled))
      features.planned = Planned::short_groups;
  }
  return lowered;
}

/// Runs a kernel that may write before it meets a bad index. An error must leave the destination
/// unchanged, so this checks the indices first or backs up the destination, whichever is cheaper.
template <class Write>
void guard_destination(Runtime& runtime, const Tensor& destination, const IndexResolver& resolver,
                       const Lowered& lowered, const Write& write) {
  std::optional<ConstTensor> backup;
  if (!lowered.is_checked && lowered.problem.own != InitialValue::zero && resolver.may_fail()) {
    if (destination.size() * size_of(destination.dtype()) * threshold::backup_cost <
        resolver.index_bytes()) {
      backup = private_copy(runtime, destination);
    } else {
      resolver.validate();
    }
  }
  write();
  try {
    resolver.check_flag();
  } catch (const IndexError&) {
    if (backup) copy_elements(runtime, destination, *backup);
    throw;
  }
}

void sort_and_reduce(Runtime& runtime, const Tensor& table, const IndexResolver& resolver,
                     Lowered& lowered, const Choice& choice) {
  GroupedProblem problem{lowered.problem, group_keys(runtime, lowered.problem.keys_of({}), choice)};
  if (problem.groups.members < problem.list.extent) resolver.check_flag();
  // If some keys fall between the table's rows, the kernel must not clear the rows of empty groups.
  clear_unvisited(runtime, table, problem,
                  problem.groups.key.data == nullptr && lowered.features.every_key_is_a_row &&
                      !problem.is_exact);
  locate_members(runtime, problem, lowered.list);
  fold_groups(runtime, problem, choice);
}

/// Turns exact sums of a real type into means, on a CPU. The divisors come from scattering ones; an
/// element that gets no contribution is divided by 1.
void divide_by_lengths(Runtime& runtime, Selection selection, const Tensor& table,
                       const Reduction& reduction) {
  for (int d = 0; d < selection.shape.rank(); ++d) {
    const auto table_dim = static_cast<int>(selection.table_dims[d]);
    if (table_dim != Selection::no_dim && !selection.varies_along(d) &&
        selection.shape[d] == selection.table_shape[table_dim])
      selection.shape[d] = selection.table_shape[table_dim] = 1;
  }
  const DType dtype = table.dtype();
  alignas(double) std::byte one[sizeof(double)];
  std::ignore = store_element(dtype, one, 1);
  const auto ones = [&](const Shape& shape) {
    return ConstTensor(one, dtype, shape, filled_shape(shape.rank(), 0), runtime.memory());
  };
  const Tensor lengths = scratch_tensor(runtime, dtype, selection.table_shape);
  copy_elements(runtime, lengths, ones(lengths.shape()));
  const bool may_round = dtype == DType::float32 && element_count(selection.shape) >= 1 << 24;
  const Decision decision = runtime.decision;
  run_scatter(
      runtime, selection, lengths, ones(selection.shape),
      {Reduce::sum, reduction.own, false, reduction.bounds, may_round ? Order::exact : Order::any});
  runtime.decision = decision;
  apply_elementwise(runtime, Elementwise::divide, table, table,
                    broadcast_to(lengths, table.shape()));
}

/// Lowers a scatter for whichever input the chooser asks about, and runs what it chose.
class Scatter final : public ScatterFacts {
 public:
  Scatter(Runtime& runtime, const Selection& selection, const IndexResolver& resolver,
          const Tensor& table, const ConstTensor& source, const Reduction& reduction,
          const Grouping* grouping)
      : runtime_(runtime),
        selection_(selection),
        resolver_(resolver),
        table_(table),
        source_(source),
        reduction_(reduction),
        grouping_(grouping) {
    if (selection.plan) {
      grouped = Grouped::by_plan;
      has_strided_keys = resolver.reads_in_place();
    }
    if (grouping != nullptr) grouped = Grouped::for_winners;
  }

  Features describe(ScatterInput input) override {
    if (input == ScatterInput::groups) {
      const Grouping grouping =
          grouping_ != nullptr
              ? *grouping_
              : group(runtime_, selection_, reduction_.bounds, reduction_.clears_empty);
      return from_groups_.emplace(grouping, table_, source_, reduction_, Weights{}).features();
    }
    const Keys keys = input == ScatterInput::one_list ? resolver_.combined(true)
                                                      : evenly_spaced_keys(selection_, resolver_);
    const bool reads_plan =
        selection_.plan && input == ScatterInput::indices && resolver_.reads_in_place();
    const PlannedSegments* const segments = reads_plan ? selection_.plan->segments.get() : nullptr;
    return from_keys_
        .emplace(lower(runtime_, selection_, keys, table_, source_, reduction_, segments))
        .features;
  }

  bool prove_short_lists() override {
    const KeyList keys = from_keys_->problem.keys_of({});
    from_keys_->is_checked = detail::prove_short_lists(
        runtime_, keys, chunk_count(runtime_.device, keys.count, threshold::row_overhead_bytes));
    resolver_.check_flag();
    return from_keys_->is_checked;
  }

  void run(const ScatterChoice& choice) {
    if (choice.input == ScatterInput::groups)
      return from_groups_->run(runtime_, choice, selection_.plan.get());
    Lowered& lowered = *from_keys_;
    record_decision(runtime_, lowered.features, resolver_.index_bytes(), choice,
                    choice.facts_found);
    if (is_sorting_strategy(choice.strategy))
      return sort_and_reduce(runtime_, table_, resolver_, lowered, choice);
    if (choice.strategy == Strategy::atomic) return run_atomic(lowered.problem);
    // With one slice per band, `streamed` is the same as `direct` with one owner.
    if (choice.strategy == Strategy::direct ||
        (choice.strategy == Strategy::streamed && choice.band == 1))
      return run_direct(lowered, choice);
    if (lowered.problem.is_exact) return run_exact_chunks(lowered, choice);
    clear_unvisited(runtime_, table_, lowered.problem, true);
    if (choice.strategy == Strategy::streamed) {
      return guard_destination(runtime_, table_, resolver_, lowered,
                               [&] { reduce_bands(runtime_, lowered.problem, choice); });
    }
    if (choice.strategy == Strategy::chunked) {
      reduce_chunked(runtime_, lowered.problem, lowered.features.chunking, choice.workers);
    } else {
      reduce_binned(runtime_, lowered.problem, lowered.list, lowered.sample, choice);
    }
    resolver_.check_flag();
  }

 private:
  void sort_instead(std::string_view why) {
    describe(ScatterInput::groups);
    run({choose(Direction::scatter, from_groups_->features(), runtime_.device),
         ScatterInput::groups,
         {why}});
  }

  void run_atomic(const ScatterProblem& problem) {
    if (!problem.is_exact) return reduce_in_any_order(runtime_, table_, resolver_, problem);
    if (!try_sum_in_cells(runtime_, table_, resolver_, problem))
      sort_instead("the values span too wide a range for atomics");
  }

  void run_exact_chunks(const Lowered& lowered, const Choice& choice) {
    ScatterProblem problem = lowered.problem;
    const std::vector<TiledSums> sums = add_to_tiles(
        runtime_, problem, lowered.list, choice.workers, exact_sum_budget(lowered.features));
    resolver_.check_flag();
    if (sums.empty()) return sort_instead("sums for each thread would have taken too much memory");
    PartialSums all;
    for (const TiledSums& of_worker : sums) all.tiled.push_back(&of_worker);
    clear_unvisited(runtime_, table_, problem, true);
    write_tiles(runtime_, with_real_rows(problem), all);
    if (problem.reduce == Reduce::mean) divide_by_lengths(runtime_, selection_, table_, reduction_);
  }

  void run_direct(Lowered& lowered, const Choice& choice) {
    KnownKeys known;
    const Features& features = lowered.features;
    // An owner that reduces into a private copy reads every index before it writes the table.
    lowered.is_checked |= choice.copies_rows && !features.index_per_slice;
    if (features.planned == Planned::segments && (choice.workers == 1 || choice.owners > 1)) {
      known.planned = selection_.plan->segments.get();
    } else if (choice.surveys) {
      known.survey = survey_keys(runtime_, lowered.problem.keys_of({}), choice.owners);
      resolver_.check_flag();
      lowered.is_checked = true;
    }
    guard_destination(runtime_, table_, resolver_, lowered, [&] {
      clear_unvisited(runtime_, table_, lowered.problem, false);
      reduce_direct(runtime_, lowered.problem, lowered.list, known, choice);
    });
  }

  Runtime& runtime_;
  const Selection& selection_;
  const IndexResolver& resolver_;
  const Tensor& table_;
  const ConstTensor& source_;
  const Reduction& reduction_;
  const Grouping* grouping_;
  std::optional<Lowered> from_keys_;
  std::optional<GroupedScatter> from_groups_;
};

}  // namespace

void check_reduction(DType dtype, Reduce reduce, Order order) {
  if (order == Order::exact && reduce == Reduce::prod && is_real_float(part_type(dtype)))
    reject("order exact is for sums, and a prod of ", name_of(dtype), " has only fixed and any");
  if (dtype == DType::opaque && reduce != Reduce::assign)
    reject_type("structs can only be assigned, but reduce is ", name_of(reduce));
  const bool needs_order = reduce == Reduce::amin || reduce == Reduce::amax;
  if ((needs_order && is_complex(dtype)) || (reduce == Reduce::mean && dtype == DType::boolean)) {
    reject_type("reduce ", name_of(reduce), " is not defined for ", name_of(dtype));
  }
}

void run_scatter(Runtime& runtime, const Selection& selection, const Tensor& table,
                 const ConstTensor& source, const Reduction& reduction, const Grouping* grouping) {
  if (runtime.is_dry()) return;
  const IndexResolver resolver(runtime, selection, table.strides(), reduction.bounds);
  const bool skips_every_index = (grouping != nullptr && grouping->groups.members == 0) ||
                                 (selection.plan && selection.plan->filled.members == 0);
  if (source.size() == 0 || table.size() == 0 || skips_every_index) {
    resolver.validate();
    if (reduction.clears_empty) fill_with_zeros(runtime, table);
    return;
  }
  Scatter scatter(runtime, selection, resolver, table, source, reduction, grouping);
  scatter.run(choose_scatter(scatter, runtime.device, reduction.strategy));
}

}  // namespace strew::detail
