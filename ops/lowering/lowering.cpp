#include "ops/lowering/lowering.hpp"

#include <limits>

#include "ops/core/names.hpp"
#include "ops/kernels/problem/word_loop.hpp"
#include "ops/kernels/reducers/with_weighted_reducer.hpp"

namespace strew::detail {

Dim remove_columns(StridedLoop& shared, const StridedLoop& others, int64_t key_stride) {
  if (shared.rank == 0) return {};
  const auto distance = [&](int dim) {
    return std::abs(shared.dims[dim].step.table) + std::abs(shared.dims[dim].step.dense);
  };
  int nearest = 0;
  for (int dim = 1; dim < shared.rank; ++dim) {
    if (distance(dim) <= distance(nearest)) nearest = dim;
  }
  const Offsets step = shared.dims[nearest].step;
  int64_t dense_step = std::numeric_limits<int64_t>::max();
  for (int dim = 0; dim < others.rank; ++dim) {
    dense_step = min(dense_step, std::abs(others.dims[dim].step.dense));
  }
  const bool is_closer =
      std::abs(step.table) < std::abs(key_stride) || std::abs(step.dense) < dense_step;
  return is_closer ? shared.remove(nearest) : Dim{};
}

Features features_of(const Problem& problem) {
  const Dim& columns = problem.columns;
  const bool is_scalar = columns.extent == 1;
  return {
      .element_bytes = size_of(problem.dtype),
      .slices = problem.slices.size(),
      .count = problem.list.extent,
      .extent = problem.keys.extent,
      .width = columns.extent,
      .contiguous_rows = is_scalar || (columns.step.table == 1 && columns.step.dense == 1),
      .packed_list =
          (is_scalar || columns.step.dense == 1) && problem.list.step.dense == columns.extent,
  };
}

void describe_reducer(const ScatterProblem& problem, const StridedLoop& list, bool is_weighted,
                      Order order, Features& features) {
  const auto describe = [&](auto reducer) {
    using R = decltype(reducer);
    features.has_fast_kernels = R::has_fast_kernels;
    features.has_staged_kernel = has_staged_kernel<R>;
    features.works_in_place = !has_wider_cells<R> && !problem.needs_lengths();
    const bool commutes = !R::order_matters && !R::keeps_last;
    const bool is_free = order == Order::any || commutes;
    features.has_atomic = R::atomic != Atomic::none && is_free && !problem.needs_lengths();
    if (has_chunked_kernel<R> && R::order_matters) features.chunking = Chunking::ordered;
    if (has_chunked_kernel<R> && is_free && !problem.needs_lengths())
      features.chunking = Chunking::free;
  };
  features.reduce = problem.reduce;
  features.order = order == Order::exact && !problem.is_exact ? Order::fixed : order;
  if (is_weighted) {
    with_weighted_reducer(problem.dtype, problem.reduce, {}, describe);
  } else {
    with_reducer(problem.dtype, problem.reduce, describe);
  }
  if (problem.is_exact) {
    const bool has_tiles =
        size_of(problem.dtype) > 2 && (problem.reduce == Reduce::sum || !is_complex(problem.dtype));
    features.chunking = has_tiles ? Chunking::free : Chunking::none;
    features.has_atomic = has_tiles && !is_complex(problem.dtype) && !problem.needs_lengths();
  }
  // Stored tuning records look up grouped calls by a problem class that is never "in-place".
  features.works_in_place &= !features.has_only_groups;
  features.alignment = row_alignment(problem, list, problem.table, problem.dense);
}

void record_decision(Runtime& runtime, const Features& features, int64_t index_bytes,
                     const Choice& choice, const FactsFound& facts_found) {
  const int64_t elements = features.slices * features.count * features.width;
  runtime.decision = {name_of(choice.strategy), policy_of(choice), choice.reason,
                      index_bytes + 2 * elements * features.element_bytes, facts_found};
}

}  // namespace strew::detail
