#pragma once

// strew's kernels may read an index several times, but check it only once. Another Python thread
// could change it in between, and cause an out-of-bounds access.

#include <cstddef>

#include "strew/context.hpp"
#include "strew/index.hpp"

namespace strew::python {

/// Copies of the indices, masks and keys of one call, in memory that this thread reuses.
class Snapshots {
 public:
  explicit Snapshots(bool has_other_threads) : has_other_threads_(has_other_threads) {}

  /// The operand itself if no other thread could change it, or if it is on a GPU.
  [[nodiscard]] ConstTensor of(Context& context, const ConstTensor& operand);

  /// False if copying `indices` would slow a scatter of `src` noticeably: one of narrow rows does
  /// little more than read its indices.
  static bool are_affordable(const Indices& indices, const ConstTensor& src);

  /// Frees this thread's memory for copies.
  static void release();

 private:
  bool has_other_threads_;
  std::size_t taken_ = 0;
};

}  // namespace strew::python
