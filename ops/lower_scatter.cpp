#include "framework/core/layout.hpp"
#include "framework/core/names.hpp"
#include "ops/kernels/group.hpp"
#include "ops/kernels/list_bound.hpp"
#include "ops/kernels/map.hpp"
#include "ops/kernels/reduce.hpp"
#include "ops/kernels/reducers.hpp"

#include "ops/lowering.hpp"
#include "ops/scratch.hpp"

namespace strew::detail {
namespace {

/// Only dimensions that stay on one table element lengthen a list, so only their order matters.
Walk list_dims(const Selection& selection, const Keys& keys, const Shape& source_strides) {
  Walk list;
  for (int d = 0; d < selection.shape.rank(); ++d) {
    if (keys.table_strides[d] == 0) list.push(dim_of(selection, keys, source_strides, d));
  }
  return list;
}

/// Kernels step through a list's indices with a single stride.
Keys evenly_spaced_keys(const Selection& selection, const Keying& keying) {
  const Keys keys = keying.keys();
  const bool is_even = list_dims(selection, keys, keys.index_strides).rank <= 1;
  return is_even ? keys : keying.combined(false);
}

struct Lowered {
  ScatterProblem problem;
  Walk list;  // has more than one dimension if no single stride leads through the source
  Features features;
  Sample sample{};
  KeySpans spans{};
};

/// Needs `features.count` to be set.
void describe_reduction(const Reduction& reduction, DType dtype, Features& features) {
  const Reduce reduce = reduction.reduce;
  const bool rounds = (is_real_float(dtype) || is_complex(dtype)) &&
                      (reduce == Reduce::sum || reduce == Reduce::mean || reduce == Reduce::prod);
  const bool accumulates_wider = rounds && size_of(dtype) == 2;
  features.works_in_place =
      reduce == Reduce::assign ||
      (reduce != Reduce::mean && reduction.own != Own::nothing && !accumulates_wider);
  features.may_need_runs =
      rounds && reduction.order == Order::fixed && features.count >= run_length;
}

/// A plan knows exactly what a sample can only suggest.
void describe_plan(const Groups& groups, Features& features) {
  features.is_grouped = true;
  features.looks_sorted = groups.order.data == nullptr;
  features.may_need_runs = features.may_need_runs && groups.may_reach(run_length);
  features.may_be_direct = !features.may_need_runs;
}

int64_t interleaved_slices(const Problem& problem) {
  const Dim inner = problem.slices.innermost();
  const int64_t step = std::abs(inner.step.index);
  return step > 0 && step < std::abs(problem.list.step.index) ? inner.extent : 1;
}

Lowered lower(Runtime& runtime, const Selection& selection, const Keys& keys, const Tensor& table,
              const ConstTensor& source, const Reduction& reduction) {
  Walk shared;
  Walk varying;
  for (int d = 0; d < source.rank(); ++d) {
    const Dim dim = dim_of(selection, keys, source.strides(), d);
    if (dim.step.table != 0) (dim.step.index == 0 ? shared : varying).push(dim);
  }
  const Walk list = list_dims(selection, keys, source.strides());
  ScatterProblem problem{
      {.keys = keys.reader, .key_stride = keys.key_stride, .dtype = source.dtype()},
      address_at(table, keys.origin),
      source.data(),
      reduction.reduce,
      reduction.own,
      reduction.clears_empty};
  problem.columns = remove_columns(shared, list, keys.key_stride);
  problem.list = {list.size(), list.dims[std::max(list.rank - 1, 0)].step};
  problem.slices = shared;
  for (int dim = 0; dim < varying.rank; ++dim) problem.slices.push(varying.dims[dim]);

  Lowered lowered{problem, list, features_of(problem)};
  Features& features = lowered.features;
  features.index_per_slice = varying.rank > 0;
  features.interleaved = interleaved_slices(problem);
  features.even_source = list.rank <= 1;
  features.even_destination = keys.every_key_is_a_row;
  describe_reduction(reduction, source.dtype(), features);
  describe_reducer(problem, list, false, reduction.order, features);
  // A sample costs a GPU a trip to the host, and steers it only towards atomics or away from them.
  const bool may_steer = !runtime.device.is_gpu || (features.has_atomic && !selection.kept &&
                                                    reduction.strategy == Strategy::automatic);
  if (may_steer && features.count >= threshold::sampled_count && !features.index_per_slice) {
    lowered.sample = sample_keys(runtime, problem.keys_of({}));
    features.looks_sorted = lowered.sample.looks_sorted;
    features.has_frequent_keys = lowered.sample.has_frequent_keys;
    features.has_hot_keys = lowered.sample.hot_count > 0;
    features.has_dominant_key = lowered.sample.dominant >= 0;
  }
  if (selection.kept) describe_plan(selection.kept->filled, features);
  return lowered;
}

/// `streamed` and `direct`, which write as they go.
[[maybe_unused]] void reduce_unsorted(Runtime& runtime, const Tensor& destination,
                                      const Keying& keying, Lowered& lowered,
                                      const Choice& choice) {
  const Features& features = lowered.features;
  const bool is_direct = choice.strategy == Strategy::direct;
  // They may write before they meet a bad index. Either a pass over the indices rules that out, or
  // a copy of the destination undoes it, whichever moves less.
  const bool writes_unchecked = is_direct ? !features.may_need_runs : features.index_per_slice;
  std::optional<ConstTensor> backup;
  if (writes_unchecked && lowered.problem.own != Own::zero && keying.may_fail()) {
    if (destination.size() * size_of(destination.dtype()) * threshold::backup_cost <
        keying.index_bytes()) {
      backup = private_copy(runtime, destination);
    } else {
      keying.validate();
    }
  }
  clear_unvisited(runtime, destination, lowered.problem, !is_direct);
  if (is_direct) {
    reduce_direct(runtime, lowered.problem, lowered.spans, choice);
  } else {
    reduce_streamed(runtime, lowered.problem, choice);
  }
  try {
    keying.check_flag();
  } catch (const IndexError&) {
    if (backup) copy_elements(runtime, destination, *backup);
    throw;
  }
}

/// A flag that stays on the device keeps the kernel from writing if an index is bad.
void reduce_in_any_order(Runtime& runtime, const Tensor& table, const Keying& keying,
                         ScatterProblem& problem) {
  const int* const gate = problem.own == Own::zero ? nullptr : keying.flag_ahead();
  clear_unvisited(runtime, table, problem, false);
  reduce_atomically(runtime, problem, gate);
  keying.check_flag();
}

void sort_and_reduce(Runtime& runtime, const Tensor& table, const Keying& keying, Lowered& lowered,
                     const Choice& choice) {
  ScatterProblem& problem = lowered.problem;
  const Groups groups = group_keys(runtime, problem.keys_of({}), choice);
  if (groups.members < problem.list.extent) keying.check_flag();
  // Keys that are no rows must not be cleared with the empty groups.
  clear_unvisited(runtime, table, problem,
                  groups.key.data == nullptr && lowered.features.even_destination);
  fold_groups(runtime, problem, lowered.list, groups, {}, choice);
}

}  // namespace

void check_reduction(DType dtype, Reduce reduce) {
  const bool needs_order = reduce == Reduce::amin || reduce == Reduce::amax;
  if ((needs_order && is_complex(dtype)) || (reduce == Reduce::mean && dtype == DType::boolean)) {
    reject("reduce ", name_of(reduce), " is not defined for ", name_of(dtype));
  }
}

void run_scatter(Runtime& runtime, const Selection& selection, const Tensor& table,
                 const ConstTensor& source, Reduction reduction) {
  if (runtime.is_dry()) return;
  const Keying keying(runtime, selection, table.strides(), reduction.bounds);
  if (source.size() == 0 || table.size() == 0) {
    keying.validate();
    if (reduction.clears_empty) fill_with_zeros(runtime, table);
    return;
  }
  const auto fold_planned = [&] {
    run_grouped(runtime, group(runtime, selection, reduction.bounds, reduction.clears_empty), table,
                source, reduction);
  };
  if (selection.kept && folds_groups(reduction.strategy)) return fold_planned();
  if (selection.kept && reduction.strategy == Strategy::automatic && !keying.reads_in_place())
    return fold_planned();

  Lowered lowered =
      lower(runtime, selection, evenly_spaced_keys(selection, keying), table, source, reduction);
  const auto decide = [&] {
    return choose(Direction::scatter, lowered.features, runtime.device, reduction.strategy);
  };
  Choice choice = decide();
  // A GPU may have put another in its place.
  if (reduction.strategy != Strategy::automatic) reduction.strategy = choice.strategy;
  if (selection.kept && folds_groups(choice.strategy)) return fold_planned();
  const auto is_unsorted = [&] {
    return choice.strategy == Strategy::streamed || choice.strategy == Strategy::direct;
  };
  if (lowered.features.index_per_slice && !is_unsorted() && choice.strategy != Strategy::atomic) {
    // The other strategies want one list, so the slice becomes part of the key.
    lowered = lower(runtime, selection, keying.combined(true), table, source, reduction);
    choice = decide();
  }
  ScatterProblem& problem = lowered.problem;
  if constexpr (!on_gpu) {
    if (choice.strategy == Strategy::direct && lowered.features.may_need_runs) {
      const auto spans = prove_short_lists(runtime, problem.keys_of({}), choice.workers);
      keying.check_flag();
      lowered.features.may_be_direct = spans.has_value();
      lowered.spans = spans.value_or(KeySpans{});
      if (!spans) choice = decide();
    }
  }
  record_decision(runtime, lowered.features, keying.index_bytes(), choice);

  if (folds_groups(choice.strategy))
    return sort_and_reduce(runtime, table, keying, lowered, choice);
  if (choice.strategy == Strategy::atomic)
    return reduce_in_any_order(runtime, table, keying, problem);
  if constexpr (!on_gpu) {
    if (is_unsorted()) return reduce_unsorted(runtime, table, keying, lowered, choice);
    clear_unvisited(runtime, table, problem, true);
    if (choice.strategy == Strategy::chunked) {
      reduce_chunked(runtime, problem, lowered.features.chunking, choice.workers);
    } else {
      reduce_binned(runtime, problem, lowered.sample, choice);
    }
    keying.check_flag();
  }
}

}  // namespace strew::detail
