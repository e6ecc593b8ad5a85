#pragma once

// Reducing in the contract's order without sorting. Each destination has a cell with the result
// of its current run and the length of its list so far. The length, written in base 256, tells
// how many items wait at each level, so a full run is carried upwards like a digit.

#include "framework/core/memory.hpp"
#include "ops/kernels/intrinsics.hpp"
#include "ops/kernels/problem.hpp"
#include "ops/kernels/reducers.hpp"

namespace strew::detail {

template <class R>
struct Cell {
  typename R::Acc run;
  std::uint32_t length;
};

/// A 32-bit length has three digits above that of the current run.
template <class R>
struct UpperLevels {
  static constexpr int count = 3;
  typename R::Acc run[count];
};

/// The cells of one worker, over `extent` destinations that lie `stride` apart.
template <class R>
class Cells {
  using Value = typename R::Value;
  using Acc = typename R::Acc;

 public:
  STREW_INLINE Cells(const R& reducer, Cell<R>* cells, UpperLevels<R>* upper, Value* table,
                     int64_t stride, int64_t extent, Own own)
      : reducer_(reducer),
        cells_(cells),
        upper_(upper),
        table_(table),
        stride_(stride),
        extent_(extent),
        own_(own) {
    if (own != Own::value) {
      const Cell<R> start =
          own == Own::zero ? Cell<R>{reducer.load(Value{}), 1} : Cell<R>{R::identity(), 0};
      for (int64_t key = 0; key < extent; ++key) cells[key] = start;
    } else {
      for (int64_t key = 0; key < extent; ++key) {
        cells[key].run = reducer_.load(table[key * stride]);
        cells[key].length = 1;
      }
    }
  }

  STREW_INLINE void add(int64_t key, Value value) {
    Cell<R>& cell = cells_[key];
    const bool is_first = !R::has_identity && cell.length % run_length == 0;
    const Acc run = is_first ? reducer_.load(value) : R::combine(cell.run, reducer_.load(value));
    const std::uint32_t length = cell.length + 1;
    cell.run = run;
    cell.length = length;
    if (R::rounds && rarely(length % run_length == 0)) {
      carry(cell, upper_[key]);
      has_carried_ = true;
    }
  }

  /// Adds the result of `items` contributions, which must not reach beyond the current run.
  STREW_INLINE void append(int64_t key, Acc result, int64_t items) {
    Cell<R>& cell = cells_[key];
    cell = {R::combine(cell.run, result), static_cast<std::uint32_t>(cell.length + items)};
    if (is_within_run(key)) return;
    carry(cell, upper_[key]);
    has_carried_ = true;
  }

  [[nodiscard]] STREW_INLINE bool is_within_run(int64_t key) const {
    return cells_[key].length % run_length != 0;
  }

  /// For a caller that appends them itself.
  STREW_INLINE void drop_own_values() {
    for (int64_t key = 0; key < extent_; ++key) cells_[key] = {R::identity(), 0};
  }

  /// Writes the destinations that had a contribution; with Own::zero, all.
  STREW_INLINE void commit() const {
    const R op = reducer_;
    Cell<R>* const cells = cells_;
    Value* const table = table_;
    const int64_t extent = extent_;
    const int64_t stride = stride_;
    for (int64_t key = 0; has_carried_ && key < extent; ++key) {
      if (rarely(cells[key].length >= run_length)) settle(cells[key], upper_[key]);
    }
    const std::uint32_t untouched = own_ == Own::value ? 1 : 0;
    if (stride == 1) {
      STREW_SIMD
      for (int64_t key = 0; key < extent; ++key) {
        const Acc result = cells[key].run;
        const std::uint32_t length = cells[key].length;
        if (length > untouched) table[key] = op.finish(result, length);
      }
    } else {
      for (int64_t key = 0; key < extent; ++key) {
        if (cells[key].length > untouched)
          table[key * stride] = op.finish(cells[key].run, cells[key].length);
      }
    }
  }

 private:
  STREW_INLINE static void carry(Cell<R>& cell, UpperLevels<R>& upper) {
    Acc full = cell.run;
    cell.run = R::identity();
    int64_t items = cell.length / run_length;
    for (int level = 0; level < UpperLevels<R>::count; ++level, items /= run_length) {
      full = items % run_length == 1 ? full : R::combine(upper.run[level], full);
      upper.run[level] = full;
      if (items % run_length != 0) return;
    }
  }

  /// Folds what waits at each level into the cell.
  STREW_INLINE static void settle(Cell<R>& cell, const UpperLevels<R>& upper) {
    bool has_tail = cell.length % run_length != 0;
    int64_t items = cell.length / run_length;
    for (int level = 0; level < UpperLevels<R>::count; ++level, items /= run_length) {
      if (items % run_length == 0) continue;
      cell.run = has_tail ? R::combine(upper.run[level], cell.run) : upper.run[level];
      has_tail = true;
    }
  }

  R reducer_;
  Cell<R>* cells_;
  UpperLevels<R>* upper_;
  Value* table_;
  int64_t stride_;
  int64_t extent_;
  Own own_;
  bool has_carried_ = false;
};

/// Room for the cells of several workers.
template <class R>
struct CellStore {
  R reducer;
  int64_t capacity;
  Cell<R>* cells;
  UpperLevels<R>* upper;

  CellStore(Workspace& workspace, const R& any_reducer, int64_t workers, int64_t extent)
      : reducer(any_reducer),
        capacity(private_stride<Cell<R>>(extent)),
        cells(workspace.take<Cell<R>>(workers * capacity)),
        upper(workspace.take<UpperLevels<R>>(R::rounds ? workers * capacity : 0)) {}

  /// Starts the lists of `extent` destinations that lie `stride` apart.
  [[nodiscard]] STREW_INLINE Cells<R> open(int64_t worker, typename R::Value* table, int64_t stride,
                                           int64_t extent, Own own) const {
    return {reducer,
            cells + worker * capacity,
            upper + (R::rounds ? worker * capacity : 0),
            table,
            stride,
            extent,
            own};
  }

  /// The same for the rows of the problem's table, from `offset` on.
  [[nodiscard]] STREW_INLINE Cells<R> open(int64_t worker, const ScatterProblem& problem,
                                           int64_t offset, int64_t extent) const {
    return open(worker, static_cast<typename R::Value*>(problem.table) + offset, problem.key_stride,
                extent, problem.own);
  }
};

}  // namespace strew::detail
