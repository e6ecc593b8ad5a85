#pragma once

// A problem as a strided loop over words, for the team kernels in which each word is one item.

#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

struct WordLoop {
  StridedLoop loop{};  ///< its table and dense steps are in words, not elements
  KeyReader keys{};    ///< if it has no data, every key is 0
  int64_t key_stride = 0;
  int64_t word_bytes = 0;

  /// Whether every word's number, and every offset into an operand, fits in 32 bits.
  [[nodiscard]] bool fits_32_bits() const;

  [[nodiscard]] std::string description() const;
};

/// `word_bytes` is the size of one element, or of several if the rows are contiguous and aligned to
/// that size.
WordLoop word_loop_of(const Problem& problem, int64_t word_bytes);

/// The greatest power of two that divides the address and the size in bytes of every row. `list` is
/// the loop over the rows of the dense operand within one slice.
int64_t row_alignment(const Problem& problem, const StridedLoop& list, const void* table,
                      const void* dense);

}  // namespace strew::detail
