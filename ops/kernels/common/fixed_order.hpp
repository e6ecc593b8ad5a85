#pragma once

// The fixed order of sums and products (docs/reproducibility.md). Changing this file changes
// results.
//
// A list is cut into consecutive runs of `run_length` items, and each run is folded left to right.
// The results of the runs are the items of the next level, which is folded by the same rule, until
// one item is left.
//
// Kernels fold the runs of the list itself in whatever way suits their memory. For all levels above
// they call this file: `Level` and `fold_run` if the results of the runs are stored, and `OpenRuns`
// if they arrive one by one.

#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

inline constexpr int64_t run_length = 256;

namespace fixed_order {

/// Whether the item at this position of a level is the first of its run.
STREW_INLINE bool starts_run(int64_t position) { return position % run_length == 0; }

/// One level of the reduction tree: the list itself, or the run results of the level below.
struct Level {
  int64_t items;

  [[nodiscard]] STREW_INLINE int64_t runs() const { return divide_up(items, run_length); }
  [[nodiscard]] STREW_INLINE Range run(int64_t number) const {
    return task_range(number, run_length, items);
  }
  /// Whether the level is one run, whose result is that of the whole list.
  [[nodiscard]] STREW_INLINE bool is_last() const { return items <= run_length; }
  [[nodiscard]] STREW_INLINE Level next() const { return {runs()}; }
};

/// Folds load(item) over a non-empty run, left to right. It loads `Batch` items before it combines
/// any, so that on a GPU their memory latencies overlap.
template <int Batch = 1, class Load, class Combine>
STREW_INLINE auto fold_run(Range run, const Load& load, const Combine& combine) {
  const auto count = static_cast<int>(run.size());
  auto result = load(run.first);
  for (int next = 1; next < count; next += Batch) {
    decltype(result) loaded[static_cast<unsigned>(Batch)];
    STREW_UNROLL_FULLY
    for (int i = 0; i < Batch; ++i) loaded[i] = load(run.first + min(next + i, count - 1));
    STREW_UNROLL_FULLY
    for (int i = 0; i < Batch; ++i) {
      if (next + i < count) result = combine(result, loaded[i]);
    }
  }
  return result;
}

/// Folds the levels above a list whose items arrive one by one, keeping the partial result of each
/// level's unfinished ("open") run. The digits of the list's length in base 256 are the item counts
/// of those runs, so they need no initial value and no counter. `Length` is the integer type of
/// that length, and `Op::combine` combines two results.
template <class Op, class Length>
class OpenRuns {
  using Acc = decltype(Op::identity());

 public:
  /// Adds the result of the full run that has just brought the list to `length` items. If that
  /// fills the run of the level above, its result moves up in turn, like the carry of an addition.
  STREW_INLINE void carry(Acc result, Length length) {
    int64_t items = length / run_length;
    for (int level = 0; level < levels; ++level, items /= run_length) {
      if (!starts_run(items - 1)) result = Op::combine(open_[level], result);
      open_[level] = result;
      if (!starts_run(items)) return;
    }
  }

  /// The result of the whole list. `last` is the result of the items after the last full run, and
  /// is ignored if there are none.
  [[nodiscard]] STREW_INLINE Acc total(Acc last, Length length) const {
    bool has_last = !starts_run(length);
    int64_t items = length / run_length;
    for (int level = 0; level < levels && items > 0; ++level, items /= run_length) {
      if (starts_run(items)) continue;
      last = has_last ? Op::combine(open_[level], last) : open_[level];
      has_last = true;
    }
    return last;
  }

 private:
  static_assert(run_length == 256, "each byte of the length counts one level");
  static constexpr int levels = sizeof(Length) - 1;

  Acc open_[sizeof(Length) - 1];
};

/// The result of one list, whose items arrive over several calls.
template <class Op>
class RunningResult {
  using Acc = decltype(Op::identity());

 public:
  /// Adds item(0) to item(count - 1).
  template <class Item>
  STREW_INLINE void add(int64_t count, const Item& item) {
    for (int64_t i = 0; i < count;) {
      const int64_t items = min(count - i, run_length - length_ % run_length);
      Acc run = run_;
      for (const int64_t end = i + items; i < end; ++i) run = Op::combine(run, item(i));
      extend(run, items);
    }
  }

  /// Adds one item or, at the start of a run, the result of up to 256.
  STREW_INLINE void append(Acc result, int64_t items) { extend(Op::combine(run_, result), items); }

  [[nodiscard]] STREW_INLINE int64_t length() const { return length_; }
  [[nodiscard]] STREW_INLINE Acc total() const { return upper_.total(run_, length_); }

 private:
  STREW_INLINE void extend(Acc run, int64_t items) {
    run_ = run;
    length_ += items;
    if (!starts_run(length_)) return;
    upper_.carry(run, length_);
    run_ = Op::identity();
  }

  Acc run_ = Op::identity();
  int64_t length_ = 0;
  OpenRuns<Op, int64_t> upper_;
};

}  // namespace fixed_order
}  // namespace strew::detail
