#pragma once

// Exact sums of grouped lists, on every backend.

#include "ops/kernels/fold/lists.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// Options for one rank's part of a distributed sum.
struct PartialSumOptions {
  static constexpr int parts = 3;

  /// If set, nothing is rounded: a result is the sum of `parts` doubles, which lie `part_step`
  /// elements apart. The flag is raised if they are not enough.
  int* overflowed = nullptr;
  int64_t part_step = 0;
  /// If set, a mean takes each group's number of contributions from here, instead of counting its
  /// members.
  const int64_t* contributions = nullptr;
};

/// Writes the exact sum or mean of each list that has members. The table has `result_type`, and the
/// source `problem.dtype`.
void sum_lists_exactly(Runtime& runtime, GroupedProblem problem, DType result_type,
                       PartialSumOptions options, const Choice& choice);

}  // namespace strew::detail
