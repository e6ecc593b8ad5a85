#pragma once

#include "ops/kernels/fold/lists.hpp"

namespace strew::detail {

/// What the kernels of a reduction share, on tasks and on teams. It is their `Join`.
template <class R>
struct GroupResults {
  using Partial = typename R::Acc;

  ScatterProblem problem;
  Positions keys;  ///< of the groups
  R reducer;

  /// Only a list's first run starts with the own value. An empty group yields zero.
  [[nodiscard]] STREW_INLINE InitialValue initial_value_of(const ListRun& run) const {
    return run.all_members.size() == 0 ? InitialValue::zero
           : run.first_item > 0        ? InitialValue::none
                                       : problem.own;
  }

  [[nodiscard]] STREW_INLINE typename R::Value* row_of(const Offsets& slice, int64_t group) const {
    return static_cast<typename R::Value*>(problem.table) + slice.table +
           keys[group] * problem.key_stride;
  }

  STREW_INLINE static Partial combine(const Partial& a, const Partial& b) {
    return R::combine(a, b);
  }

  STREW_INLINE void finish(const ListRun& list, int64_t slice, Range columns,
                           const Partial* results) const {
    const int64_t step = problem.columns.step.table;
    auto* const row = row_of(problem.slices.locate(slice), list.group) + columns.first * step;
    for (int64_t c = 0; c < columns.size(); ++c)
      row[c * step] = reducer.finish(results[c], list.length);
  }
};

}  // namespace strew::detail
