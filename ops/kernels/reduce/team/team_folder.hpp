#pragma once

// What the team kernels of fold_rows.hpp and fold_scalars.hpp share: where a run's operands are,
// what its accumulator starts with, and where its result goes.

#include "ops/kernels/group/team/run_map.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

template <class R>
struct TeamFolder {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  static constexpr bool is_plain_float = std::is_same_v<Value, float> && !R::is_weighted;
  static constexpr bool needs_most_registers = sizeof(Acc) > sizeof(double) ||
                                               (R::is_weighted && sizeof(Value) != sizeof(float));
  static constexpr int registers = is_plain_float         ? threshold::lane_registers
                                   : needs_most_registers ? threshold::most_lane_registers
                                                          : threshold::more_lane_registers;

  ScatterProblem problem;
  R reducer;
  RunMap runs;
  Acc* partials;   ///< [slot][point]: the results of the runs of long lists
  int64_t points;  ///< slices times columns; a point is one column of one slice

  /// False for the unused numbers of `RunMap`, and for an empty group whose row stays as it is.
  [[nodiscard]] STREW_INLINE bool needs_fold(const ListRun& run) const {
    return run.first_item < run.length && (run.all_members.size() > 0 || problem.clears_empty);
  }

  /// Only a list's first run starts with the own value. An empty group yields zero.
  [[nodiscard]] STREW_INLINE InitialValue initial_value_of(const ListRun& run) const {
    return run.all_members.size() == 0 ? InitialValue::zero
           : run.first_item > 0        ? InitialValue::none
                                       : problem.own;
  }

  [[nodiscard]] STREW_INLINE const Value* source_of(const Offsets& slice) const {
    return static_cast<const Value*>(problem.dense) + slice.dense;
  }

  [[nodiscard]] STREW_INLINE Value* row_of(const Offsets& slice, int64_t group) const {
    return static_cast<Value*>(problem.table) + slice.table +
           runs.groups.key[group] * problem.key_stride;
  }

  /// Where a run of a list with several runs stores its partial results, one for each column.
  [[nodiscard]] STREW_INLINE Acc* partials_of(int64_t slice, const ListRun& run) const {
    return partials + slot_of(run) * points + slice * problem.columns.extent;
  }

  /// The initial accumulator of a run. `own` is read only for InitialValue::self.
  [[nodiscard]] STREW_INLINE Acc start(InitialValue kind, const Value& own) const {
    if (kind == InitialValue::none) return R::identity();
    return reducer.load(kind == InitialValue::self ? own : Value{});
  }

  /// `is_first` marks the first item of a run without an own value. If the reducer has no exact
  /// identity, that item replaces `acc` instead of being combined with it.
  STREW_INLINE static Acc add(const Acc& acc, const Acc& item, bool is_first) {
    return !R::has_identity && is_first ? item : R::combine(acc, item);
  }

  // The interface that `join_by_levels` requires.
  using Partial = Acc;
  STREW_INLINE static Acc combine(const Acc& a, const Acc& b) { return R::combine(a, b); }
  STREW_INLINE void finish(const ListRun& list, int64_t point, const Acc& result) const {
    const Dim& columns = problem.columns;
    Value* const row = row_of(problem.slices.locate(point / columns.extent), list.group);
    row[point % columns.extent * columns.step.table] = reducer.finish(result, list.length);
  }
};

}  // namespace strew::detail
