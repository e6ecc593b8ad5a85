#pragma once

// Reduces contributions in the fixed order without sorting them. Each element has a *cell*, with
// the result of its list's current run, and each row a counter. When a run is full, its result is
// carried into the list's upper levels (fixed_order.hpp), and the cell starts again.
//
// A sink takes any number of segments between `open` and `close`. They come from an owner's share
// of the indices, a plan, the pages of a bin, a band of slices, or the pieces of a file.
//
// The cells are the table's own elements, or a copy in scratch memory. There is always a copy if
// they have a wider type, or if a result depends on the length of its list. The chooser may ask for
// one in other cases too (`Choice::copies_rows`).

#include <span>

#include "ops/kernels/reduce/cpu/sink/long_lists.hpp"
#include "ops/kernels/reduce/cpu/sink/row_update.hpp"
#include "ops/policy/choice.hpp"

namespace strew::detail {

/// What all sinks of a scatter have in common. The columns of the source must be adjacent, and so
/// must those of the table unless its rows are copied.
struct SinkSetup {
  /// A sink updates up to `slice_count` slices that have the same indices, such as the components
  /// of a LayoutLeft array, while a segment's keys are in cache.
  SinkSetup(const ScatterProblem& scatter, const Choice& choice, int64_t slice_count = 1,
            PeriodicRows rows_of_source = {});

  /// The scratch memory that a sink needs.
  [[nodiscard]] int64_t scratch_bytes(int64_t rows) const {
    return private_stride<std::byte>(rows * scratch_per_row);
  }
  [[nodiscard]] int64_t long_list_bytes() const;
  /// If so many contributions go to so many rows.
  [[nodiscard]] int64_t most_long_lists(int64_t contributions, int64_t rows) const {
    return counter_bytes > 0 ? min(contributions / (run_length - 1), rows) : 0;
  }
  [[nodiscard]] int64_t pool_bytes(int64_t contributions, int64_t rows) const {
    return most_long_lists(contributions, rows) * long_list_bytes();
  }

  const ScatterProblem& problem;
  int64_t slices;
  PeriodicRows source_rows;  ///< if they are unevenly spaced, `update` has a source step of 1
  bool is_cached;            ///< a sink's rows fit in its thread's cache
  RowUpdate update;
  bool converts;          ///< the results must be computed from the cells, and not just copied
  bool copies;            ///< the cells are a copy, and not the table's own elements
  int64_t counter_bytes;  ///< 0 if there are no counters
  int bucket_bits;        ///< as in `LongLists`
  int64_t scratch_per_row;
};

class RowSink {
 public:
  RowSink(const SinkSetup& setup, std::pmr::memory_resource& for_long_lists)
      : setup_(setup), long_lists_(for_long_lists, setup.long_list_bytes(), setup.bucket_bits) {}

  /// Starts the lists of these rows, in the slices that lie at these offsets from `table`.
  void open(void* table, std::span<const Offsets> slices, Range rows, std::byte* scratch);
  void open(void* table, Range rows, std::byte* scratch);

  void add(const void* source, Segment segment);
  /// The keys of this segment count from `least_key`.
  void add(const void* source, PackedSegment segment, NarrowKey least_key);
  /// Adds consecutive rows of the source, which must be packed, to one row of a single slice.
  void add(const void* source, int64_t key, Range positions);

  /// Writes the results. If the rows are copied, the table has not changed before this.
  void close();

 private:
  template <class Number>
  void choose_prefetches(SegmentOf<Number>& segment) const;
  template <class Number, class Loop>
  void apply(Loop loop, const void* source, SegmentOf<Number>& segment, NarrowKey least_key);
  void end_run(int64_t key);

  [[nodiscard]] StridedRows table_rows(int64_t slice, int64_t key) const;
  [[nodiscard]] std::byte* cells_of(int64_t slice, int64_t key) const {
    return cells_[slice] + key * setup_.update.rows.table_step * setup_.update.cell_bytes;
  }
  [[nodiscard]] const std::byte* source_row(const void* source, int64_t slice, int64_t row) const {
    return static_cast<const std::byte*>(source) +
           (slices_[static_cast<std::size_t>(slice)].dense + row * setup_.update.rows.source_step) *
               setup_.update.element_bytes;
  }
  [[nodiscard]] std::byte* open_runs_of(LongList& list, int64_t slice) const {
    return list.open_runs() + slice * setup_.update.rows.width * setup_.update.open_runs_bytes;
  }

  const SinkSetup& setup_;
  std::byte* table_ = nullptr;
  std::span<const Offsets> slices_;  ///< the caller keeps them
  Range rows_;
  std::byte* cells_[threshold::joint_slices]{};  ///< for each slice, where those of row 0 would be
  RunCounters counters_;
  LongLists long_lists_;
};

}  // namespace strew::detail
