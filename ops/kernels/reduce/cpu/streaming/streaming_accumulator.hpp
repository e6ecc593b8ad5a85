#pragma once

// Reduces in the fixed order without sorting. Each destination has a running result: the value of
// its unfinished run, and the length of its list so far. Contributions are added as they arrive.
// After every 256th, the finished run is carried into the upper levels of the fixed order, and a
// new run starts. Nothing is written to the table before `commit`.

#include "ops/core/memory.hpp"
#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/common/intrinsics.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/reducers/reducers.hpp"

namespace strew::detail {

template <class R>
struct RunningResult {
  typename R::Acc run;
  std::uint32_t length;
};

/// The unfinished runs above the first level. They are stored apart from `RunningResult`, because
/// only one contribution in 256 touches them.
template <class R>
using UpperLevels = fixed_order::OpenRuns<R, std::uint32_t>;

/// One worker's running results, for `extent` destinations that lie `stride` apart.
template <class R>
class StreamingAccumulator {
  using Value = typename R::Value;
  using Acc = typename R::Acc;

 public:
  STREW_INLINE StreamingAccumulator(const R& reducer, RunningResult<R>* accumulators,
                                    UpperLevels<R>* upper, Value* table, int64_t stride,
                                    int64_t extent, InitialValue own)
      : reducer_(reducer),
        running_(accumulators),
        upper_(upper),
        table_(table),
        stride_(stride),
        extent_(extent),
        own_(own) {
    if (own != InitialValue::self) {
      const RunningResult<R> start = own == InitialValue::zero
                                         ? RunningResult<R>{reducer.load(Value{}), 1}
                                         : RunningResult<R>{R::identity(), 0};
      for (int64_t key = 0; key < extent; ++key) accumulators[key] = start;
    } else {
      for (int64_t key = 0; key < extent; ++key) {
        accumulators[key].run = reducer_.load(table[key * stride]);
        accumulators[key].length = 1;
      }
    }
  }

  STREW_INLINE void add(int64_t key, Value value) {
    RunningResult<R>& running = running_[key];
    const bool is_first = !R::has_identity && fixed_order::starts_run(running.length);
    const Acc run = is_first ? reducer_.load(value) : R::combine(running.run, reducer_.load(value));
    const std::uint32_t length = running.length + 1;
    running.run = run;
    running.length = length;
    if (R::order_matters && unlikely(fixed_order::starts_run(length))) end_run(key);
  }

  /// Adds the already folded `result` of `items` contributions, which must all fit in the current
  /// run.
  STREW_INLINE void append(int64_t key, Acc result, int64_t items) {
    RunningResult<R>& running = running_[key];
    running = {R::combine(running.run, result), static_cast<std::uint32_t>(running.length + items)};
    if (!is_within_run(key)) end_run(key);
  }

  [[nodiscard]] STREW_INLINE bool is_within_run(int64_t key) const {
    return !fixed_order::starts_run(running_[key].length);
  }

  /// Empties every list, for a caller whose appended results already include the own values.
  STREW_INLINE void drop_own_values() {
    for (int64_t key = 0; key < extent_; ++key) running_[key] = {R::identity(), 0};
  }

  /// Writes the destinations that received a contribution, or all of them with InitialValue::zero.
  STREW_INLINE void commit() const {
    const R op = reducer_;
    RunningResult<R>* const accumulators = running_;
    Value* const table = table_;
    const int64_t extent = extent_;
    const int64_t stride = stride_;
    for (int64_t key = 0; has_carried_ && key < extent; ++key) {
      RunningResult<R>& running = accumulators[key];
      if (unlikely(running.length >= run_length))
        running.run = upper_[key].total(running.run, running.length);
    }
    const std::uint32_t length_if_untouched = own_ == InitialValue::self ? 1 : 0;
    if (stride == 1) {
      STREW_SIMD
      for (int64_t key = 0; key < extent; ++key) {
        const Acc result = accumulators[key].run;
        const std::uint32_t length = accumulators[key].length;
        if (length > length_if_untouched) table[key] = op.finish(result, length);
      }
    } else {
      for (int64_t key = 0; key < extent; ++key) {
        if (accumulators[key].length > length_if_untouched)
          table[key * stride] = op.finish(accumulators[key].run, accumulators[key].length);
      }
    }
  }

 private:
  STREW_INLINE void end_run(int64_t key) {
    upper_[key].carry(running_[key].run, running_[key].length);
    running_[key].run = R::identity();
    has_carried_ = true;
  }

  R reducer_;
  RunningResult<R>* running_;
  UpperLevels<R>* upper_;
  Value* table_;
  int64_t stride_;
  int64_t extent_;
  InitialValue own_;
  bool has_carried_ = false;
};

/// Scratch memory for the streaming accumulators of several workers.
template <class R>
struct AccumulatorPool {
  R reducer;
  int64_t capacity;
  RunningResult<R>* accumulators;
  UpperLevels<R>* upper;

  AccumulatorPool(Workspace& workspace, const R& any_reducer, int64_t workers, int64_t extent)
      : reducer(any_reducer),
        capacity(private_stride<RunningResult<R>>(extent)),
        accumulators(workspace.take<RunningResult<R>>(workers * capacity)),
        upper(workspace.take<UpperLevels<R>>(R::order_matters ? workers * capacity : 0)) {}

  /// Initialises the worker's accumulator for `extent` destinations that lie `stride` apart.
  [[nodiscard]] STREW_INLINE StreamingAccumulator<R> open(int64_t worker, typename R::Value* table,
                                                          int64_t stride, int64_t extent,
                                                          InitialValue own) const {
    return {reducer,
            accumulators + worker * capacity,
            upper + (R::order_matters ? worker * capacity : 0),
            table,
            stride,
            extent,
            own};
  }

  /// The same for the rows of the problem's table, from `offset` on.
  [[nodiscard]] STREW_INLINE StreamingAccumulator<R> open(int64_t worker,
                                                          const ScatterProblem& problem,
                                                          int64_t offset, int64_t extent) const {
    return open(worker, static_cast<typename R::Value*>(problem.table) + offset, problem.key_stride,
                extent, problem.own);
  }
};

}  // namespace strew::detail
