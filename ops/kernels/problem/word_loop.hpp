#pragma once

// A problem as a plain loop over words, for the kernels that give each word to a lane.

#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

struct WordLoop {
  StridedLoop loop{};  ///< its steps through the table and the dense operand count words
  KeyReader keys{};    ///< without data, every key is 0
  int64_t key_stride = 0;
  int64_t word_bytes = 0;

  /// Whether every word's number, and every offset into an operand, fits in 32 bits.
  [[nodiscard]] bool fits_32_bits() const;

  [[nodiscard]] std::string description() const;
};

/// A word is an element or, if the rows are contiguous and aligned to it, several.
WordLoop word_loop_of(const Problem& problem, int64_t word_bytes);

/// The greatest power of two that divides the address and the size of every row. `list` leads
/// through the rows of the dense operand.
int64_t row_alignment(const Problem& problem, const StridedLoop& list, const void* table,
                      const void* dense);

}  // namespace strew::detail
