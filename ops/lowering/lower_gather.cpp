#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/move/move.hpp"
#include "ops/kernels/problem/short_lists.hpp"
#include "ops/kernels/problem/word_loop.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

FillPattern fill_pattern(DType dtype, const Scalar& fill) {
  FillPattern pattern;
  if (!store_element(dtype, pattern.bytes, fill))
    reject("fill ", fill, " does not fit ", name_of(dtype));
  const int64_t size = size_of(dtype);
  for (int64_t at = size; at < bytes_of<FillPattern>; ++at)
    pattern.bytes[at] = pattern.bytes[at - size];
  return pattern;
}

/// Removes the dimension to use as the gather's list. Any would be correct. The best has the
/// smallest stride in the result and, if whole rows are to be prefetched, is long.
Dim remove_list(StridedLoop& varying, bool of_rows) {
  if (varying.rank == 0) return {};
  const auto cost = [&](int dim) {
    const Dim& candidate = varying.dims[dim];
    return std::pair(of_rows ? -min(candidate.extent, threshold::short_list) : 0,
                     std::abs(candidate.step.dense));
  };
  int best = 0;
  for (int dim = 1; dim < varying.rank; ++dim) {
    if (cost(dim) <= cost(best)) best = dim;
  }
  return varying.remove(best);
}

/// If the result's rows are evenly spaced, it is fastest to write them in order. An index with
/// another layout, such as a LayoutLeft cell-to-node map, is then first copied to the workspace.
Keys keys_for(const Runtime& runtime, const Selection& selection, const IndexResolver& resolver,
              const Tensor& result) {
  const Keys keys = resolver.keys();
  StridedLoop in_result;
  StridedLoop in_both;
  for (int d = 0; d < result.rank(); ++d) {
    const Dim dim = dim_of(selection, keys, result.strides(), d);
    if (selection.table_dims[d] != Selection::no_dim) continue;
    in_result.push({dim.extent, {.dense = dim.step.dense}});
    in_both.push(dim);
  }
  const bool copies = runtime.is_on_host() && in_result.rank == 1 && in_both.rank > 1 &&
                      in_both.innermost().extent <= threshold::short_list &&
                      result.size() > in_result.size();
  return copies ? resolver.combined(false) : keys;
}

GatherProblem lower(const Selection& selection, const Keys& keys, const ConstTensor& table,
                    const Tensor& result) {
  StridedLoop shared;
  StridedLoop varying;
  for (int d = 0; d < result.rank(); ++d) {
    const Dim dim = dim_of(selection, keys, result.strides(), d);
    (dim.step.index == 0 ? shared : varying).push(dim);
  }
  GatherProblem problem{
      {.keys = keys.reader, .key_stride = keys.key_stride, .dtype = table.dtype()},
      address_at(table, keys.origin),
      result.data()};
  problem.columns = remove_columns(shared, varying, keys.key_stride);
  problem.list = remove_list(varying.rank > 0 ? varying : shared, problem.columns.extent > 1);
  problem.slices = shared;
  for (int dim = 0; dim < varying.rank; ++dim) problem.slices.push(varying.dims[dim]);
  return problem;
}

/// How much cache the rows that one slice may read would fill.
int64_t reachable_bytes(const GatherProblem& problem) {
  const int64_t size = size_of(problem.dtype);
  const int64_t spacing = std::abs(problem.key_stride) * size;
  const int64_t row = max(problem.columns.extent * size, min(spacing, cache_line));
  return problem.keys.extent * (problem.list.step.table != 0 ? max(spacing, row) : row);
}

/// Whether the result's rows are contiguous, and the table's would be in a row-major copy, but now
/// have each element in another cache line.
bool transposes_rows(const GatherProblem& problem, const ConstTensor& table) {
  const Dim& columns = problem.columns;
  return columns.extent > 1 && columns.step.dense == 1 &&
         std::abs(columns.step.table) * size_of(problem.dtype) >= cache_line &&
         table.strides()[table.rank() - 1] == columns.step.table;
}

void move(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
          const Choice& choice) {
  if (!choice.by_teams) {
    const bool is_short = choice.strategy == Strategy::scalar && has_short_lists(problem);
    return (is_short ? move_short_lists : move_rows)(runtime, problem, fill, choice);
  }
  move_by_teams(runtime, problem, fill, choice.word_bytes);
}

}  // namespace

void run_gather(Runtime& runtime, const Selection& selection, const Tensor& result,
                const ConstTensor& table, const GatherOptions& options) {
  const FillPattern fill = fill_pattern(table.dtype(), options.fill);
  if (runtime.is_dry()) return;
  const IndexResolver resolver(runtime, selection, table.strides(), options.bounds);
  if (result.size() == 0) return resolver.validate();

  const GatherProblem problem =
      lower(selection, keys_for(runtime, selection, resolver, result), table, result);
  Features features = features_of(problem);
  if (options.strategy == Strategy::automatic && transposes_rows(problem, table) &&
      prefers_packed_table(features, table.size(), runtime.device))
    return run_gather(runtime, selection, result, private_copy(runtime, table), options);
  features.alignment = row_alignment(problem, {{problem.list}, 1}, problem.table, problem.dense);
  features.table_bytes = reachable_bytes(problem);
  const Choice choice = choose(Direction::gather, features, runtime.device, options.strategy);
  record_decision(runtime, features, resolver.index_bytes(), choice);
  move(runtime, problem, fill, choice);
  resolver.check_flag();
}

}  // namespace strew::detail
