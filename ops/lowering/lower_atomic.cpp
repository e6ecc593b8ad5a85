#include "ops/lowering/lower_atomic.hpp"

#include <algorithm>
#include <vector>

#include "ops/kernels/exact/cell_store.hpp"
#include "ops/kernels/reduce/reduce.hpp"
#include "ops/lowering/lowering.hpp"

namespace strew::detail {
namespace {

/// Numbers the elements that the problem can reach without gaps, in the order of the table's
/// memory. The problem's steps in the table become steps between those numbers. Returns the loop
/// that finds a number's element.
StridedLoop number_cells(ScatterProblem& problem) {
  Dim rows{problem.keys.extent, {.table = problem.key_stride}};
  std::vector<Dim*> dims{&rows, &problem.columns};
  for (int d = 0; d < problem.slices.rank; ++d) dims.push_back(&problem.slices.dims[d]);
  std::ranges::sort(dims, std::greater<>(), [](Dim* dim) { return std::abs(dim->step.table); });

  StridedLoop elements;
  for (const Dim* dim : dims) elements.push({dim->extent, {.table = dim->step.table}});
  int64_t inner = elements.size();
  for (Dim* dim : dims) dim->step.table = inner /= dim->extent;
  problem.key_stride = rows.step.table;
  return elements;
}

}  // namespace

void reduce_in_any_order(Runtime& runtime, const Tensor& table, const IndexResolver& resolver,
                         ScatterProblem problem) {
  // An earlier kernel flags a bad index on the device, and the atomic kernel then writes nothing,
  // so the host need not wait between the two.
  const int* const bad_index_flag =
      problem.own == InitialValue::zero ? nullptr : resolver.launch_index_check();
  clear_unvisited(runtime, table, problem, false);
  reduce_atomically(runtime, problem, bad_index_flag);
  resolver.check_flag();
}

bool try_sum_in_cells(Runtime& runtime, const Tensor& table, const IndexResolver& resolver,
                      ScatterProblem problem) {
  const Workspace::Scope scope(runtime.workspace);
  clear_unvisited(runtime, table, problem, false);
  const StridedLoop elements = number_cells(problem);
  const CellStore store = CellStore::in_workspace(runtime, elements.size(), problem.dtype);
  // A bad index counts as an error of the cells, which stops them from being written. So the
  // indices are read once, and the host waits once.
  static_assert(error_flag::outside_view == 1, "that is the value of a raised flag");
  problem.keys.fault = &store.handle().cells->errors;
  add_atomically_to_cells(runtime, problem, store.handle());
  const int errors = store.write(runtime, elements, {}, problem.table, true);
  if ((errors & error_flag::outside_view) != 0) resolver.validate();
  return errors == 0;
}

}  // namespace strew::detail
