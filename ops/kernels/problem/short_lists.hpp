#pragma once

// Many slices of scalars with a few indices each. Taking them one by one would cost more than
// moving the data, so a batch of neighbouring slices is restated as one list of offsets into the
// table.

#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// Element i lies `table[i]` elements after `origin` in the table, and `dense[i]` after it in the
/// dense operand.
struct ShortListBatch {
  static constexpr std::int32_t skipped = INT32_MIN;  ///< in `table`, for a skipped or bad index

  Offsets origin;
  const std::int32_t* table;
  const std::int32_t* dense;
  int64_t count;
  bool is_packed;  ///< dense[i] is i
  bool has_skipped;
  ReadAhead more_keys;
};

bool has_short_lists(const Problem& problem);

/// Reads the batches of a range of slices, for a problem that has short lists.
class ShortListReader {
 public:
  ShortListReader(const Problem& problem, Range slices);

  /// The batch is valid until the next call, and is empty at the end.
  ShortListBatch next();

 private:
  void read_offsets(int64_t first_index, int64_t lines);

  const Problem& problem_;
  Range slices_;  ///< those that are left
  Dim line_;      ///< the innermost dimension of the slices
  int64_t lines_per_batch_;
  Offsets origin_;
  int64_t left_in_line_ = 0;
  bool has_skipped_ = false;
  std::int32_t unindexed_[threshold::key_block];  ///< the table offsets if all keys were 0
  std::int32_t dense_[threshold::key_block];
  std::int32_t table_[threshold::key_block];
};

}  // namespace strew::detail
