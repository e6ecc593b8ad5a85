#pragma once

#include <utility>

#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/problem/key_list.hpp"

namespace strew::detail {

/// What every operator is lowered to. For each slice, each position in the list and each column,
/// one element of the dense operand corresponds to one in the table's row that the key names.
///
/// The *table* is the operand that is indexed, and the *dense operand* is the other: a gather's
/// result, or a scatter's source. `list` is the axis along the indices, and not the list of items
/// that one destination reduces.
struct Problem {
  StridedLoop slices{};
  Dim list{};
  Dim columns{};
  KeyReader keys{};
  int64_t key_stride = 0;  ///< elements from one row of the table to the next
  DType dtype = DType::float32;

  [[nodiscard]] STREW_INLINE KeyList keys_of(const Offsets& slice) const {
    return {keys, slice.index, list.step.index, list.extent};
  }
};

struct GatherProblem : Problem {
  const void* table = nullptr;
  void* dense = nullptr;
};

/// What a destination's list starts with: its *own value*. `self` is what it held before the call.
enum class InitialValue : std::uint8_t { none, self, zero };

/// Whether the result depends on how the items of a list are associated.
constexpr bool order_matters(DType dtype, Reduce reduce) {
  return is_real_float(part_type(dtype)) &&
         (reduce == Reduce::sum || reduce == Reduce::mean || reduce == Reduce::prod);
}

/// Whether the order makes this reduction an exact sum. It changes no other.
constexpr bool sums_exactly(DType dtype, Reduce reduce, Order order) {
  return order == Order::exact && is_real_float(part_type(dtype)) &&
         (reduce == Reduce::sum || reduce == Reduce::mean);
}

struct ScatterProblem : Problem {
  void* table = nullptr;
  const void* dense = nullptr;
  Reduce reduce = Reduce::sum;
  InitialValue own = InitialValue::self;
  bool clears_empty = false;  ///< the rows of empty groups become zero
  bool is_exact = false;      ///< a floating sum or mean in exact order

  [[nodiscard]] STREW_INLINE int64_t own_items() const { return own == InitialValue::none ? 0 : 1; }
  /// Whether a result depends on its list's length, or on whether the list is empty.
  [[nodiscard]] bool needs_lengths() const {
    return reduce == Reduce::mean || (own == InitialValue::none && reduce != Reduce::assign);
  }
};

/// The same problem, in which the columns of a row that is not contiguous are slices.
inline ScatterProblem with_contiguous_rows(ScatterProblem problem) {
  if (problem.columns.step.table != 1 || problem.columns.step.dense != 1)
    problem.slices.push(std::exchange(problem.columns, {}));
  return problem;
}

/// The same, and the two parts of a complex element are columns.
inline ScatterProblem with_real_rows(ScatterProblem problem) {
  problem = with_contiguous_rows(problem);
  if (!is_complex(problem.dtype)) return problem;
  const auto in_parts = [](Dim& dim) {
    dim.step = {2 * dim.step.table, 2 * dim.step.dense, dim.step.index};
  };
  for (Dim& dim : problem.slices.dims) in_parts(dim);
  in_parts(problem.list);
  problem.key_stride *= 2;
  problem.columns = {2 * problem.columns.extent, {1, 1}};
  problem.dtype = part_type(problem.dtype);
  return problem;
}

}  // namespace strew::detail
