#pragma once

// The inner loops of a gather whose result is an array of short rows, each of whole 4-byte words.
// The row size is a compile-time constant, so rows are copied through registers.

#include "ops/kernels/problem/keys.hpp"

namespace strew::detail {

struct PackedBatch {
  void* result;
  const void* table;
  int64_t step_bytes;  ///< from one row of the table to the next
  const NarrowKey* keys;
  int64_t rows;
  int64_t
      lookahead;  ///< how many rows ahead to prefetch; that many more keys must follow. May be 0
  ReadAhead more_keys;
  ReadAhead more_table;
};

using PackedCopy = void (*)(const PackedBatch& batch);

/// Null if there is no loop for rows of this size. With `bypass_cache`, call `finish_streaming`
/// after the last batch.
PackedCopy packed_copy(int64_t row_bytes, bool bypass_cache);

}  // namespace strew::detail
