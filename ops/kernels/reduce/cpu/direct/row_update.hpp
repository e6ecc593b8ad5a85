#pragma once

// The inner loops of the strategy `direct`. They are its only code that depends on the element type
// and the reduction, and are called through a pointer for a segment at a time.

#include "ops/kernels/common/word.hpp"
#include "ops/kernels/problem/problem.hpp"
#include "ops/kernels/reduce/cpu/direct/run_counters.hpp"
#include "ops/kernels/reduce/cpu/direct/segment.hpp"

namespace strew::detail {

/// Contiguous rows, in elements.
struct RowShape {
  int64_t width = 1;
  int64_t table_step = 1;   ///< from one key's row to the next
  int64_t source_step = 1;  ///< from one position's row to the next

  [[nodiscard]] bool are_adjacent() const { return table_step == width && source_step == width; }
};

/// table[key] = combine(table[key], row of the source), for each contribution of a segment.
struct RowUpdate {
  RowShape rows;
  int64_t lookahead;  ///< how many rows ahead to prefetch
  /// `source` is the row of the segment's first position. If there are counters, the loop stops
  /// after a contribution that fills a run. Returns the number of contributions that it took.
  int64_t (*add)(const RowUpdate& update, void* table, const void* source, const Segment& segment,
                 RunCounters counters);
  /// The same for a plan's segment of adjacent rows, without counting. `table` is the row that its
  /// keys count from. It is null where it is not compiled.
  void (*add_packed)(const RowUpdate& update, void* table, const void* source,
                     const PackedSegment& segment);
  /// Divides each of these rows that has contributions by the length of its list.
  void (*divide)(const RowUpdate& update, void* table, Range keys, const std::uint32_t* lengths,
                 int64_t own_items);
  FillPattern identity;  ///< the element that starts a new run, or a list with no own value
  alignas(8) unsigned char reducer[24];
};

RowUpdate row_update(DType dtype, Reduce reduce, RowShape rows, int64_t lookahead);

}  // namespace strew::detail
