#pragma once

// The inner loops of the CPU kernels that reduce groups. A run is folded a block of columns at a
// time, with the accumulators in registers.

#include "ops/kernels/fold/by_tasks.hpp"
#include "ops/kernels/reduce/group_results.hpp"
#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {

/// One run of one list, for all columns.
template <class R>
struct Run {
  const typename R::Value* source;  ///< the start of this slice of the source
  typename R::Value* row;           ///< the destination row
  typename R::Acc* partial;         ///< null if this run is the whole list
  Range members;
  InitialValue own;
  int64_t length;  ///< of the whole list
};

template <class R>
struct Folder : GroupResults<R> {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  using GroupResults<R>::problem, GroupResults<R>::reducer;

  Groups groups;
  int64_t lookahead;  ///< how many members or groups ahead to prefetch

  Folder(const GroupedProblem& grouped, const R& op, const Choice& choice)
      : GroupResults<R>{grouped, grouped.groups.key, op},
        groups(grouped.groups),
        lookahead(choice.lookahead) {}

  template <class Visit>
  STREW_INLINE void for_each_run(const RunRange& runs, const Visit& visit) const {
    const Positions keys = groups.key;
    const Offsets at = problem.slices.locate(runs.slice);
    Value* const table = static_cast<Value*>(problem.table) + at.table;
    const Value* const source = static_cast<const Value*>(problem.dense) + at.dense;
    const int64_t row_bytes =
        min((problem.columns.step.table == 1 ? problem.columns.extent : 1) * bytes_of<Value>,
            threshold::prefetch_row_bytes);
    runs.for_each([&](const ListRun& run) STREW_LAMBDA {
      const int64_t soon = run.group + lookahead;
      if (keys.data != nullptr && soon < groups.count)
        prefetch_bytes(table + keys[soon] * problem.key_stride, row_bytes);
      visit(Run<R>{source, table + keys[run.group] * problem.key_stride, runs.partials_of<Acc>(run),
                   run.members, this->initial_value_of(run), run.length});
    });
  }

  /// Folds `N` columns from `column` on, with the accumulators in registers.
  template <int N, bool UnitStride>
  STREW_INLINE void fold(const Run<R>& run, int64_t column) const {
    const R op = reducer;
    const int64_t from_step = UnitStride ? 1 : problem.columns.step.dense;
    const int64_t to_step = problem.columns.step.table;
    const int64_t row_step = problem.list.step.dense;
    const Positions order = groups.order;
    const Value* const source = run.source + column * from_step;
    Value* const row = run.row + column * to_step;

    Acc acc[static_cast<unsigned>(N)];
    int64_t member = run.members.first;
    if (R::keeps_last && run.members.size() > 0) {
      load<N>(loader(op, run.members.last - 1), acc,
              source + order[run.members.last - 1] * row_step, from_step);
      member = run.members.last;
    } else if (run.own == InitialValue::self) {
      load_own<N, UnitStride>(op, acc, row, to_step);
    } else if (run.own == InitialValue::zero) {
      for (int c = 0; c < N; ++c) acc[c] = op.load(Value{});
    } else {
      for (int c = 0; c < N; ++c) acc[c] = R::identity();
    }

    const Range rest{member, run.members.last};
    if constexpr (R::is_weighted && R::has_fast_kernels && UnitStride && sizeof acc <= cache_line) {
      // Each member takes four lookups in `Positions`, and each lookup tests the integer width. For
      // a short row those tests cost more than the additions, so the usual case gets its own loop.
      const bool is_usual = order.data != nullptr && !order.is_64_bit &&
                            !op.weights.order.is_64_bit && op.weights.step == 1 &&
                            rest.last + lookahead <= groups.members;
      if (is_usual) {
        add_members<N, true>(acc, source, from_step, rest);
      } else {
        add_members<N, false>(acc, source, from_step, rest);
      }
    } else {
      add_members<N, false>(acc, source, from_step, rest);
    }

    const int64_t length = run.length;
    if (unlikely(run.partial != nullptr)) {
      for (int c = 0; c < N; ++c) run.partial[column + c] = acc[c];
    } else if (UnitStride && to_step == 1) {
      STREW_SIMD
      for (int c = 0; c < N; ++c) row[c] = op.finish(acc[c], length);
    } else {
      Value results[static_cast<unsigned>(N)];
      for (int c = 0; c < N; ++c) results[c] = op.finish(acc[c], length);
      copy_strided<N>(row, to_step, results, 1);
    }
  }

  /// Folds any number of columns: in blocks of `N`, and the remainder in smaller blocks.
  template <int N, bool UnitStride>
  STREW_INLINE void fold_blocks(const Run<R>& run, Range columns) const {
    for (; columns.size() >= N; columns.first += N) fold<N, UnitStride>(run, columns.first);
    if constexpr (N > 1) {
      if (columns.size() > 0) fold_blocks<N / 2, UnitStride>(run, columns);
    }
  }

 private:
  /// The object whose `load` converts this member's values, and applies its weight if it has one.
  STREW_INLINE static auto loader(const R& op, [[maybe_unused]] int64_t member) {
    if constexpr (R::is_weighted) {
      return op.scaled_for(member);
    } else {
      return op;
    }
  }

  /// Adds the source rows of these members to the accumulators. `IsUsual` promises that
  /// `groups.order` is a stored array, that neither it nor the weights' order is 64-bit, that the
  /// weights are contiguous, and that the prefetches do not look past the last member.
  template <int N, bool IsUsual>
  STREW_INLINE void add_members(Acc* acc, const Value* source, int64_t column_step,
                                Range members) const {
    R op = reducer;
    Positions order = groups.order;
    if constexpr (IsUsual) {  // lets the compiler drop the tests in `Positions::operator[]`
      assume(order.data != nullptr);
      order.is_64_bit = op.weights.order.is_64_bit = false;
      op.weights.step = 1;
    }
    const int64_t row_step = problem.list.step.dense;
    const int64_t ahead = lookahead;
    const int64_t last_member = groups.members - 1;
    for (int64_t member = members.first; member < members.last; ++member) {
      const int64_t soon = IsUsual ? member + ahead : min(member + ahead, last_member);
      prefetch_columns<N>(source + order[soon] * row_step, column_step);
      if constexpr (R::is_weighted) {
        // The hardware prefetches weights that are read in order.
        if (op.weights.order.data != nullptr) prefetch(op.weights.template of<Value>(soon));
      }
      const auto item = loader(op, member);
      const Value* const values = source + order[member] * row_step;
      STREW_SIMD
      for (int c = 0; c < N; ++c) acc[c] = R::combine(acc[c], item.load(values[c * column_step]));
    }
  }

  template <int N, class Loader>
  STREW_INLINE static void load(const Loader& op, Acc* acc, const Value* values, int64_t step) {
    if (N > threshold::narrow_scatter_width && step == 1) {
      STREW_SIMD
      for (int c = 0; c < N; ++c) acc[c] = op.load(values[c]);
    } else {
      for (int c = 0; c < N; ++c) acc[c] = op.load(values[c * step]);
    }
  }

  template <int N, bool UnitStride>
  STREW_INLINE static void load_own(const R& op, Acc* acc, const Value* row, int64_t step) {
    if (!UnitStride || N <= threshold::narrow_scatter_width || step == 1)
      return load<N>(op, acc, row, step);
    Value values[static_cast<unsigned>(N)];
    copy_strided<N>(values, 1, row, step);
    load<N>(op, acc, values, 1);
  }

  /// Not unrolled fully: the compiler would then compute all `N` offsets for every run, even for
  /// rows that are contiguous.
  template <int N>
  STREW_INLINE static void copy_strided(Value* to, int64_t to_step, const Value* from,
                                        int64_t from_step) {
    STREW_UNROLL
    for (int c = 0; c < N; ++c, to += to_step, from += from_step) *to = *from;
  }

  template <int N>
  STREW_INLINE static void prefetch_columns(const Value* values, int64_t step) {
    constexpr int per_line = cache_line / sizeof(Value);
    for (int c = 0; c < N; c += per_line) prefetch(values + c * step);
    if (N > 1) prefetch(values + (N - 1) * step);
  }
};

}  // namespace strew::detail
