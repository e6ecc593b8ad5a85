#pragma once

// The inner loops of a `RowSink`. They are its only code that depends on the element type and the
// reduction, and are called through a pointer for many elements at a time.

#include "ops/kernels/common/word.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/reduce/cpu/sink/run_counters.hpp"
#include "ops/kernels/reduce/cpu/sink/segment.hpp"

namespace strew::detail {

/// Rows whose elements lie `row_step` and `column_step` elements apart.
struct StridedRows {
  void* first;
  int64_t row_step;
  int64_t column_step;
};

void copy_rows(StridedRows to, StridedRows from, int64_t count, int64_t width,
               int64_t element_bytes);

/// Contiguous rows, in cells and elements.
struct RowShape {
  int64_t width = 1;
  int64_t table_step = 1;   ///< from one key's row to the next
  int64_t source_step = 1;  ///< from one position's row to the next

  [[nodiscard]] bool are_adjacent() const { return table_step == width && source_step == width; }
};

struct RowUpdate {
  RowShape rows{};
  int64_t lookahead = 0;  ///< how many rows ahead to prefetch
  int64_t element_bytes = 0;
  int64_t cell_bytes = 0;
  int64_t open_runs_bytes = 0;     ///< of the upper levels of one element's list
  bool has_counted_cells = false;  ///< there are loops for `CountedCell`s
  bool are_counted = false;        ///< and the cells are of that kind

  /// Combines each contribution of a segment into the cells of its key. `source` is the row of the
  /// segment's first position. If there are counters, the loop stops after a contribution that
  /// fills a run. Returns the number of contributions that it took.
  int64_t (*add)(const RowUpdate& update, void* cells, const void* source, const Segment& segment,
                 const RunCounters& counters) = nullptr;
  /// The same for adjacent rows that have no counters or are `CountedCell`s. `cells` is the row
  /// that the keys count from. It is null where it is not compiled.
  int64_t (*add_packed)(const RowUpdate& update, void* cells, const void* source,
                        const PackedSegment& segment, const RunCounters& counters) = nullptr;

  /// Combines `count` packed rows into one row of cells.
  void (*fold_rows)(const RowUpdate& update, void* cells, const void* source,
                    int64_t count) = nullptr;
  /// Writes the cells of `runs_side_by_side` whole runs of adjacent scalars.
  void (*fold_runs)(const RowUpdate& update, void* cells, const void* source) = nullptr;

  /// Sets the copied cells of `count` rows to what their lists start with.
  void (*start)(const RowUpdate& update, void* cells, StridedRows table, int64_t count,
                InitialValue own) = nullptr;
  /// Moves a row's full run, which has brought its lists to `length` items, to their upper levels.
  void (*carry)(const RowUpdate& update, void* open_runs, void* cells, int64_t length) = nullptr;
  /// Writes each of `count` rows whose run has more than `least` items, as if it were the only run.
  void (*finish_short)(const RowUpdate& update, StridedRows table, const void* cells,
                       const std::uint32_t* counters, int64_t count, std::uint32_t least) = nullptr;
  /// Writes one row whose lists have upper levels.
  void (*finish_long)(const RowUpdate& update, StridedRows table, const void* open_runs,
                      const void* cells, int64_t length) = nullptr;

  alignas(8) unsigned char reducer[24]{};
};

/// The sizes and functions that do not depend on the shape of the rows.
RowUpdate cell_functions(DType dtype, Reduce reduce);
/// Sets `add` and `add_packed`, for `update.rows`.
void set_row_loops(RowUpdate& update, DType dtype, Reduce reduce);

/// For adjacent scalars, without a sink.
inline RowUpdate scalar_update(DType dtype, Reduce reduce) {
  RowUpdate update = cell_functions(dtype, reduce);
  set_row_loops(update, dtype, reduce);
  return update;
}

}  // namespace strew::detail
