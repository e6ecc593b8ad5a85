#pragma once

// What the team kernels of fold_rows.hpp and fold_scalars.hpp share: where a run's operands are,
// what its accumulator starts with, and where its result goes.

#include "ops/kernels/group/team/run_map.hpp"
#include "ops/kernels/reduce/group_results.hpp"

namespace strew::detail {

template <class R>
struct TeamFolder : GroupResults<R> {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  using GroupResults<R>::problem, GroupResults<R>::reducer;
  static constexpr bool is_plain_float = std::is_same_v<Value, float> && !R::is_weighted;
  static constexpr bool needs_most_registers = sizeof(Acc) > sizeof(double) ||
                                               (R::is_weighted && sizeof(Value) != sizeof(float));
  static constexpr int registers = is_plain_float         ? threshold::lane_registers
                                   : needs_most_registers ? threshold::most_lane_registers
                                                          : threshold::more_lane_registers;

  RunMap runs;
  Acc* partials;   ///< [slot][point]: the results of the runs of long lists
  int64_t points;  ///< slices times columns; a point is one column of one slice

  /// False for the unused numbers of `RunMap`, and for an empty group whose row stays as it is.
  [[nodiscard]] STREW_INLINE bool needs_fold(const ListRun& run) const {
    return run.first_item < run.length && (run.all_members.size() > 0 || problem.clears_empty);
  }

  [[nodiscard]] STREW_INLINE const Value* source_of(const Offsets& slice) const {
    return static_cast<const Value*>(problem.dense) + slice.dense;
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
};

}  // namespace strew::detail
