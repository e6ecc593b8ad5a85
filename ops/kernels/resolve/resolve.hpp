#pragma once

// The resolve primitive: checking indices, and combining several into one key.

#include <optional>

#include "framework/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/problem/keys.hpp"

namespace strew::detail {

/// A key that stands for several dimensions has one digit for each.
struct KeyDigit {
  int64_t extent = 1;
  int64_t weight = 0;
};

/// One index operand of `KeySum`, with its strides over that shape.
struct KeyTerm {
  KeyReader reader{};
  int64_t strides[max_rank]{};
  Range digits{};  ///< its part of the sum's, highest first
};

/// At each point of a shape: origin + the weighted coordinates + the weighted keys of the terms.
struct KeySum {
  int rank = 0;
  int64_t extents[max_rank]{};
  int64_t weights[max_rank]{};
  int64_t origin = 0;
  int terms = 0;
  KeyTerm term[max_rank]{};
  KeyDigit digit[2 * max_rank]{};  ///< a term has at least one, even with no dimension

  [[nodiscard]] int64_t points() const {
    int64_t count = 1;
    for (int dim = 0; dim < rank; ++dim) count *= extents[dim];
    return count;
  }

  /// What a key that is no gap adds to the sum.
  [[nodiscard]] STREW_INLINE int64_t weighted(const KeyTerm& of, int64_t key) const {
    int64_t total = 0;
    for (int64_t d = of.digits.last - 1; d > of.digits.first; --d) {
      total += key % digit[d].extent * digit[d].weight;
      key /= digit[d].extent;
    }
    return total + key * digit[of.digits.first].weight;
  }
};

/// Writes the sums in row-major order. Where any index is skipped or bad, it writes all ones.
void resolve(const Runtime& runtime, const KeySum& sum, const Positions& keys);

/// Raises the reader's flag if an index of the walk is bad, and does not wait.
void flag_bad_index(const Runtime& runtime, const KeyReader& reader, const StridedLoop& loop);

/// The first position of the walk at which the index is bad.
std::optional<int64_t> find_bad_index(Runtime& runtime, const KeyReader& reader,
                                      const StridedLoop& loop);

/// The dense offset of each of `count` positions of the walk.
Positions dense_offsets(Runtime& runtime, const StridedLoop& loop, const Positions& positions,
                        int64_t count);

// For CPUs only. The second finds how many indices there are from the first bad one on.
void resolve_by_tasks(const Runtime& runtime, const KeySum& sum, const Positions& keys);
void find_bad_index_by_tasks(const Runtime& runtime, const KeyReader& reader, StridedLoop loop,
                             int64_t* from_first_bad);

}  // namespace strew::detail
