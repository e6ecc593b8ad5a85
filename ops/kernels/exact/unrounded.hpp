#pragma once

// An accumulator's sums before rounding, in the form in which they pass between cells and ranks.
// Two doubles hold nearly every sum. What they cannot hold follows in a list.

#include <vector>

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

/// Both are finite, and are multiples of the accumulator's resolution.
struct SumPair {
  double high;
  double low;
};

/// `copies` times `value` is a further part of an element's sum, which may exceed any double.
struct ExtraTerm {
  /// For `copies`: `value` bounds the terms that a GPU's cell has dropped (shared_cells.hpp).
  static constexpr int64_t dropped = 0;

  int64_t element;
  double value;
  int64_t copies;
};

/// A row-major table of sums.
struct UnroundedRows {
  SumPair* pairs;                   ///< in the kernels' memory
  std::vector<ExtraTerm> extras{};  ///< sorted by element
};

/// Rows of an accumulator: row i is its row `first + list[i]`. The loops give cell numbers.
struct CellRows {
  StridedLoop rows;
  StridedLoop columns;
  int64_t count = 0;
  Positions list{};
  int64_t first = 0;

  [[nodiscard]] STREW_INLINE int64_t cell_at(int64_t row, int64_t column) const {
    return rows.locate(first + list[row]).table + columns.locate(column).table;
  }

  /// Whether consecutive elements, in row-major order, have consecutive cells.
  [[nodiscard]] bool are_consecutive() const {
    StridedLoop all = rows;
    for (int dim = 0; dim < columns.rank; ++dim) all.push(columns.dims[dim]);
    return list.data == nullptr && all.rank == 1 && all.dims[0].step.table == 1;
  }

  /// Calls visit(row, column, cell) for a range of the elements. They are numbered in row-major or
  /// column-major order, whichever has the smaller stride between cells.
  template <class Visit>
  STREW_INLINE void for_each_cell(Range elements, const Visit& visit) const {
    const Dim row_line = rows.innermost();
    const Dim column_line = columns.innermost();
    const bool is_column_major = columns.rank == 0 || row_line.step.table < column_line.step.table;
    const int64_t length = is_column_major ? count : columns.size();
    // Copied to locals, or possible aliasing would force a reload after each store.
    const bool is_flat = rows.rank <= 1 && columns.rank <= 1;
    const Positions chosen = list;
    const int64_t base = first;
    const auto offset = [=](const StridedLoop& loop, const Dim& inner,
                            int64_t position) STREW_LAMBDA {
      return is_flat ? position * inner.step.table : loop.locate(position).table;
    };
    for (int64_t line = elements.first / length; line * length < elements.last; ++line) {
      const int64_t last = min(elements.last - line * length, length);
      int64_t at = max(elements.first - line * length, 0);
      if (is_column_major) {
        const int64_t start = columns.locate(line).table;
        for (; at < last; ++at) visit(at, line, start + offset(rows, row_line, base + chosen[at]));
      } else {
        const int64_t start = offset(rows, row_line, base + chosen[line]);
        for (; at < last; ++at) visit(line, at, start + offset(columns, column_line, at));
      }
    }
  }
};

/// What is added to row i of some CellRows: row `list[i]` of a table of sums, times `sign`.
struct SumsToAdd {
  const SumPair* pairs;
  const ExtraTerm* extras;
  int64_t extra_count;
  Positions list;
  double sign;

  /// Calls visit(extra) for those of an element. An infinity, a NaN or a bound cannot be cancelled,
  /// so they are left out of a subtraction.
  template <class Visit>
  STREW_INLINE void for_each_extra(int64_t element, const Visit& visit) const {
    int64_t at = 0;
    for (int64_t end = extra_count; at < end;) {
      const int64_t middle = (at + end) / 2;
      if (extras[middle].element < element) {
        at = middle + 1;
      } else {
        end = middle;
      }
    }
    for (; at < extra_count && extras[at].element == element; ++at) {
      const ExtraTerm& extra = extras[at];
      if (sign > 0 || (extra.copies != ExtraTerm::dropped && extra.value - extra.value == 0))
        visit(ExtraTerm{element, sign * extra.value, extra.copies});
    }
  }
};

/// Has the `add` functions of a LongSum, but accumulates into a `SumPair`. What does not fit goes
/// to `spill`.
template <class Spill>
struct PairMaker {
  Spill spill;
  int64_t element;
  SpillingSum sum{};

  STREW_INLINE void add(double term) {
    if (const double rest = sum.add(term); rest != 0) spill(ExtraTerm{element, rest, 1});
  }

  STREW_INLINE void add(double integer, int scale) {
    constexpr int top = 1023;
    constexpr int margin = 64;  // keeps the power of two normal, and the product finite
    if (scale < 0) return add(integer * power_of_two(scale + margin) * power_of_two(-margin));
    if (scale < top - margin) return add(integer * power_of_two(scale));
    const double units = integer * power_of_two(scale - top);
    const auto whole = static_cast<int64_t>(units);
    if (whole != 0)
      spill(ExtraTerm{element, whole < 0 ? -0x1p1023 : 0x1p1023, whole < 0 ? -whole : whole});
    add((units - static_cast<double>(whole)) * 0x1p1023);
  }

  [[nodiscard]] STREW_INLINE SumPair pair() const { return {sum.high, sum.low}; }
};

/// The cells that `contribute` writes: the first `written` of every `period`. That can exclude the
/// trailing (ghost) rows of a View in any layout.
struct WrittenCells {
  int64_t period = INT64_MAX;
  int64_t written = INT64_MAX;

  [[nodiscard]] STREW_INLINE bool has(int64_t cell) const {
    return written == period || cell % period < written;
  }
};

}  // namespace strew::detail
