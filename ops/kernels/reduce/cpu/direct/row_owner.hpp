#pragma once

// Folds segments into the table in the fixed order. A row of the table holds the result of its
// list's current run. When that run is full, the row moves to a log and starts again from the
// identity. The logged rows are the items of the next level, so in the end the log is folded into
// the table in the same way.

#include "ops/kernels/reduce/cpu/direct/row_update.hpp"
#include "ops/kernels/reduce/cpu/direct/run_log.hpp"

namespace strew::detail {

/// Slices that have the same indices, such as the components of a LayoutLeft array. Each segment is
/// applied to all of them while its keys are in cache.
struct JointSlices {
  int64_t count = 0;
  std::byte* table[threshold::joint_slices];
  const std::byte* source[threshold::joint_slices];
};

/// Rows whose elements lie `row_step` and `column_step` elements apart.
struct StridedRows {
  void* first;
  int64_t row_step;
  int64_t column_step;
};

/// An owner with many contributions to few rows works on a copy of them, or it would keep taking
/// the cache lines at its ends from its neighbours. This copies them, either way.
void copy_rows(StridedRows to, StridedRows from, int64_t count, int64_t width,
               int64_t element_bytes);

/// What all owners of a call have in common.
struct OwnerSetup {
  RowUpdate update;
  int64_t element_bytes;
  bool is_cached;            ///< an owner's rows fit in its cache
  PeriodicRows source_rows;  ///< if they are unevenly spaced, `update` has a source step of 1
  LogPool pool{};
};

class RowOwner {
 public:
  RowOwner(const OwnerSetup& setup, const JointSlices& slices, RunCounters counters)
      : setup_(setup), slices_(slices), counters_(counters) {}

  /// Sets each of these rows that has contributions to the identity, before the first segment.
  void drop_own_values(Range keys, const std::uint32_t* lengths) const;

  void add(Segment segment);

  /// Adds a segment whose keys count from `least_key`, if there is a loop that takes it as it is.
  [[nodiscard]] bool try_to_add(PackedSegment segment, NarrowKey least_key);

  /// Folds the log, after the last segment.
  void finish();

  /// Turns the finished sums into means.
  void divide(Range keys, const std::uint32_t* lengths, int64_t own_items) const;

 private:
  void apply(const RowUpdate& update, const std::byte* const* sources, Segment segment);
  void end_run(NarrowKey key);
  template <class Number>
  void choose_prefetches(SegmentOf<Number>& segment) const;

  const OwnerSetup& setup_;
  const JointSlices& slices_;
  RunCounters counters_;
  RunLog log_;
};

}  // namespace strew::detail
